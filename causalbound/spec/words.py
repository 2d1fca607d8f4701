"""Names, labels and numbers as people type them, and the phrases that messages share."""

import math
import re
import unicodedata
from collections.abc import Iterable

from causalbound.problem.text import NUMBER

SIGNED_NUMBER = re.compile(f"[-+]?(?>{NUMBER})")
MINUS = "\N{MINUS SIGN}"


def number(word: str) -> float | None:
    """The finite number that a word spells, if any."""
    word = word.strip().replace(MINUS, "-")
    if SIGNED_NUMBER.fullmatch(word) and math.isfinite(value := float(word)):
        return value + 0.0
    return None


def fraction(word: str) -> float | None:
    """The value of a number or of a ratio of two, if the word is one."""
    above, slash, below = word.partition("/")
    top, bottom = number(above), number(below) if slash else 1.0
    return top / bottom if top is not None and bottom and math.isfinite(top / bottom) else None


def tidy(word: str) -> str:
    """A word without stray spaces, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", word).split())


def folded(word: str) -> str:
    """A word as it is compared when letter case does not matter."""
    return tidy(unicodedata.normalize("NFKC", word)).casefold()


def as_text(value: object) -> str:
    """A Python value as it would stand in a file."""
    if value is None:
        return ""
    if type(value).__name__ == "bool":  # numpy's too
        return "1" if value else "0"
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def shown(word: str, length: int = 80) -> str:
    """A user's text inside a message: quoted, short and free of control characters."""
    return repr(word if len(word) <= length else word[:length] + "...")


def listed(words: Iterable[str], most: int = 12) -> str:
    """Some words for a message, with commas between them, and at most `most` of them."""
    items = [word if word.isprintable() and len(word) < 40 else shown(word, 40) for word in words]
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def suggestion(word: str, known: Iterable[str], kind: str) -> str:
    """The mend for a word that is not known: the nearest one, or else all of them."""
    import difflib

    options = {option.casefold(): option for option in known}
    if near := difflib.get_close_matches(word.casefold()[:200], options, n=1):
        return f"Did you mean {shown(options[near[0]])}?"
    return f"The {kind} are {listed(options.values())}." if options else f"There are no {kind}."


def rows_text(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
