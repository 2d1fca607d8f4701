"""Users' text, made safe to show."""

import re

# Controls, marks that reorder text, lone surrogates, and the non-characters that XML forbids.
UNSAFE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str, encoding: str = "utf-8") -> str:
    """The text, with backslash escapes for what could steer a terminal or cannot be encoded."""
    escaped = UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
    return escaped.encode(encoding, "backslashreplace").decode(encoding)
