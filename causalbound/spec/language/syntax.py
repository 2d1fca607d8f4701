"""Tokens and grammar. Events and quantities share one grammar; resolving tells them apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.problem.text import KEYWORDS, NAME, NUMBER
from causalbound.spec.words import MINUS, shown, tidy

MAX_NESTING = 60
MAX_TOKENS = 500_000

TOKEN = re.compile(
    rf"""(?P<number>(?>{NUMBER})(?![\w.]))
      |(?P<name>{NAME}|\d[\w.]*)
      |(?P<quoted>"[^"]*"|'[^']*'|“[^“”]*”|\u2018[^\u2018\u2019]*\u2019)
      |(?P<sign><=|>=|!=|==|:=|\S)""",
    re.VERBOSE,
)
SYNONYMS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!=", MINUS: "-"}
Kind = Literal[
    "number", "name", "call", "mean", "do", "sum", "minus", "not", "rule",
    "or", "and", "compare", "add", "multiply",
]  # fmt: skip
NOT, PRODUCT = 3, 6
BINARY: dict[str, tuple[int, Kind]] = {
    "or": (1, "or"),
    "and": (2, "and"),
    **dict.fromkeys(("=", "!=", "<", "<=", ">", ">="), (4, "compare")),
    **dict.fromkeys("+-", (5, "add")),
    **dict.fromkeys("*/", (PRODUCT, "multiply")),
}


class Token(NamedTuple):
    # "number", "name", "end", or the sign or keyword itself.
    kind: str
    word: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Phrase:
    """A node of the syntax tree, with its place in the text."""

    kind: Kind
    start: int
    end: int
    word: str = ""
    parts: tuple["Phrase", ...] = ()
    # The operators between the parts of a chain.
    signs: tuple[str, ...] = ()
    # What follows the bar of a call or a mean.
    given: tuple["Phrase", ...] = ()
    # The `z in Z` of a sum.
    ranges: tuple[tuple[str, "Phrase"], ...] = ()


@dataclass(frozen=True)
class Sentence:
    """A parsed line of a spec."""

    text: str
    where: Location
    root: Phrase
    # The `c in C` after `for`.
    ranges: tuple[tuple[str, Phrase], ...]
    size: int
    # What follows `if`: the condition on those indices.
    only: Phrase | None = None

    def source(self, node: Phrase) -> str:
        return self.text[node.start : node.end]

    def error(self, node: Phrase, message: str) -> InvalidError:
        return _error(self.text, node.start, message, self.where)


def is_probability(node: Phrase) -> bool:
    return node.kind == "call" and node.word == "P"


def descendants(node: Phrase) -> Iterator[Phrase]:
    """The node and all the nodes inside it."""
    stack = [node]
    while stack:
        yield (top := stack.pop())
        stack += reversed((*top.parts, *top.given))


def _error(text: str, position: int, message: str, where: Location) -> InvalidError:
    excerpt = text if len(text) <= 80 or position < 40 else "..." + text[position - 30 :]
    return InvalidError(f"in {shown(excerpt)}: {message}", where)


def parse(text: str, where: Location) -> Sentence:
    text = tidy(text)
    parser = _Parser(text, where)
    root = parser.conjunction()
    ranges = parser.ranges() if parser.accept("for") else ()
    # `if` is no keyword, so that it stays free as a name. No name could stand here.
    has_condition = bool(ranges) and parser.next.word == "if" and parser.accept("name")
    only = parser.conjunction() if has_condition else None
    parser.expect("end", "an operator or the end")
    return Sentence(text, where, root, ranges, len(parser.tokens), only)


def _tokens(text: str, where: Location) -> list[Token]:
    tokens = []
    for match in TOKEN.finditer(text):
        kind, word = str(match.lastgroup), match[0]
        if kind == "quoted":
            kind, word = "name", word[1:-1].strip()
        elif kind == "sign" or word in KEYWORDS:
            kind = SYNONYMS.get(word, word)
        tokens.append(Token(kind, word, *match.span()))
        if len(tokens) > MAX_TOKENS:
            raise TooLargeError(f"an expression may have {MAX_TOKENS:,} words and signs.", where)
    return [*tokens, Token("end", "", len(text), len(text))]


class _Parser:
    def __init__(self, text: str, where: Location) -> None:
        self.text = text
        self.where = where
        self.tokens = _tokens(text, where)
        self.position = 0
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    @property
    def end(self) -> int:
        return self.tokens[self.position - 1].end

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        self.position += found
        return found

    def expect(self, kind: str, wanted: str = "") -> Token:
        token = self.next
        if not self.accept(kind):
            found = "the end" if token.kind == "end" else shown(token.word)
            message = f"expected {wanted or shown(kind)}, but found {found}."
            if token.kind == "name" or token.kind in KEYWORDS:
                message += " Put quotes round a name or label that has spaces or is a keyword."
            raise _error(self.text, token.start, message, self.where)
        return token

    def items(self) -> tuple[Phrase, ...]:
        found: list[Phrase] = []
        while not found or self.accept(","):
            item = self.expression()
            if self.accept(":="):
                rule = self.expression()
                item = Phrase("rule", item.start, self.end, parts=(item, rule))
            found.append(item)
        return tuple(found)

    def conjunction(self) -> Phrase:
        parts = self.items()
        return parts[0] if len(parts) == 1 else Phrase("and", parts[0].start, self.end, parts=parts)

    def ranges(self) -> tuple[tuple[str, Phrase], ...]:
        found: list[tuple[str, Phrase]] = []
        while not found or self.accept(","):
            index = self.expect("name", "a name, as in 'z in Z'")
            self.expect("in")
            over = self.expect("name", "a variable")
            found.append((index.word, Phrase("name", over.start, over.end, over.word)))
        return tuple(found)

    def expression(self, loosest: int = 1) -> Phrase:
        """Operators of one precedence make one flat chain, however long it is."""
        left = self.operand(loosest)
        while (binary := BINARY.get(self.next.kind)) and binary[0] >= loosest:
            parts, signs = [left], []
            while BINARY.get(self.next.kind) == binary:
                signs.append(self.next.kind)
                self.position += 1
                parts.append(self.expression(binary[0] + 1))
            left = Phrase(binary[1], left.start, self.end, parts=tuple(parts), signs=tuple(signs))
        return left

    def operand(self, loosest: int) -> Phrase:
        self.depth += 1
        if self.depth > MAX_NESTING:
            message = f"brackets are nested more than {MAX_NESTING} deep. Remove some."
            raise _error(self.text, 0, message, self.where)
        start = self.next.start
        if self.accept("("):
            node = self.conjunction()
            self.expect(")")
        elif self.accept("+"):
            node = self.expression(max(loosest, PRODUCT))
        elif self.accept("-"):
            # -a * b is -(a * b), as it is printed, but a / -b * c is (a / -b) * c.
            inner = self.expression(max(loosest, PRODUCT))
            node = Phrase("minus", start, self.end, parts=(inner,))
        elif self.accept("not"):
            inner = self.expression(NOT)
            node = Phrase("not", start, self.end, parts=(inner,))
        elif self.accept("sum"):
            node = self.sum(start)
        elif self.accept("do"):
            self.expect("(")
            parts = self.items()
            node = Phrase("do", start, self.expect(")").end, parts=parts)
        elif self.next.kind == "number":
            token = self.expect("number")
            node = Phrase("number", start, token.end, token.word)
        else:
            node = self.name()
        self.depth -= 1
        return node

    def sum(self, start: int) -> Phrase:
        self.expect("[")
        ranges = self.ranges()
        self.expect("]")
        self.expect("(")
        body = self.expression()
        return Phrase("sum", start, self.expect(")").end, parts=(body,), ranges=ranges)

    def name(self) -> Phrase:
        token = self.expect("name", "a name, a number or '('")
        is_mean = token.word == "E" and self.accept("[")
        if not is_mean and not self.accept("("):
            return Phrase("name", token.start, token.end, token.word)
        parts = self.items()
        given = self.items() if self.accept("|") else ()
        end = self.expect("]" if is_mean else ")").end
        return Phrase(
            "mean" if is_mean else "call", token.start, end, token.word, parts, given=given
        )
