"""Expressions written back in the spec's language, so that they can be pasted as queries."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Event,
    Expression,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Parameter,
    Probability,
    Quantile,
    Sum,
    Term,
    Threshold,
    Value,
    operands,
    rewritten,
    terms,
)
from causalbound.problem.variable import Variable

KEYWORDS = frozenset({"and", "or", "not", "for", "in", "do", "sum"})
NAME = r"[^\W\d][\w.]*"
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


# A long formula mentions the same few names many thousands of times.
@lru_cache(maxsize=4096)
def quoted(name: str) -> str:
    """A name or label, in quotes unless it reads as one word or number."""
    if name not in KEYWORDS and re.fullmatch(f"{NAME}|-?{NUMBER}", name):
        return name
    return f"'{name}'" if '"' in name else f'"{name}"'


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def text(
    expression: Expression, variables: Mapping[str, Variable], tight: bool = False, do: bool = False
) -> str:
    return Notation(variables, tight, do).write(expression)


def adds(item: Expression) -> bool:
    return isinstance(item, Arithmetic) and item.operator in "+-"


def _shared_settings(read: Sequence[Term]) -> tuple[tuple[str, Value], ...]:
    """The settings that all the terms have, if they have the same and none is nested."""
    world, *others = {term.settings for term in read} or {()}
    return () if others or any(isinstance(to, Term) for _, to in world) else world


def _unset(item: Expression) -> Expression:
    return Term(item.variable) if isinstance(item, Term) else item


class Notation:
    """The walk that prints an expression, with the spec's signs. `LatexNotation` has others."""

    # The signs that are not written as the language has them.
    signs: Mapping[str, str] = {}
    sets, times = "=", " * "
    word = index = staticmethod(quoted)
    number = staticmethod(number_text)

    def __init__(
        self, variables: Mapping[str, Variable], tight: bool = False, do: bool = False
    ) -> None:
        """`tight` writes `X=1` for `X = 1`, and `do` writes `E[Y | do(X = 1)]` for `E[Y(X=1)]`."""
        self.do = do
        self.variables = variables
        self.gap = "" if tight else " "

    def write(self, item: Expression) -> str:
        match item:
            case Number(number):
                return self.number(number)
            case Index(name):
                return self.index(name)
            case Parameter(name) | Term(name, ()):
                return self.word(name)
            case Term(name, settings):
                inner = (self.word(k) + self.sets + self._value(k, to) for k, to in settings)
                return f"{self.word(name)}({', '.join(inner)})"
            case Compare():
                return self._compare(item)
            case Threshold(term, relation, number, minus):
                side = " - ".join(self.write(part) for part in (term, minus) if part)
                return self.gap.join([side, self.sign(relation), self.number(number)])
            case Not(event):
                return self.negation(event)
            case And(events):
                return ", ".join(map(self._operand, events)) or self.sign("true")
            case Or(events):
                return f" {self.sign('or')} ".join(map(self._operand, events)) or self.sign("false")
            case Probability(event, given):
                return f"P({self._conditional(event, given)})"
            case Mean(body, given):
                return f"E[{self._conditional(body, given)}]"
            case Quantile(term, share, given):
                return f"{self.word('quantile')}({self._conditional(term, given, share)})"
            case Sum():
                return self.summation(item)
            case Arithmetic():
                return self._additions(item) if adds(item) else self.product(item)

    def sign(self, sign: str) -> str:
        return self.signs.get(sign, sign)

    def bracketed(self, words: str) -> str:
        return f"({words})"

    def grouped(self, item: Expression) -> str:
        """An operand, in brackets if it adds or is negative."""
        words = self.write(item)
        return self.bracketed(words) if adds(item) or words.startswith("-") else words

    def negation(self, event: Event) -> str:
        return f"not {self._operand(event)}"

    def summation(self, item: Sum) -> str:
        over = ", ".join(f"{quoted(i.name)} in {quoted(i.variable)}" for i in item.indices)
        return f"sum[{over}]({self.write(item.body)})"

    def product(self, item: Arithmetic) -> str:
        (_, first), *rest = operands(item, "*/")
        words = [self.grouped(first)]
        for sign, factor in rest:
            written = self.write(factor)
            words += [sign, self.bracketed(written) if isinstance(factor, Arithmetic) else written]
        return " ".join(words)

    def _additions(self, item: Arithmetic) -> str:
        (_, first), *rest = operands(item, "+-")
        others = "".join(f" {sign} {self.grouped(term)}" for sign, term in rest)
        is_negated = first == Number(0) and rest[0][0] == "-"
        return "-" + others[3:] if is_negated else self.write(first) + others

    def _conditional(self, inner: Expression, given: Event, *numbers: float) -> str:
        after = []
        if self.do and (world := _shared_settings([*terms(inner), *terms(given)])):
            inner, given = rewritten(inner, _unset), rewritten(given, _unset)
            settings = And(tuple(Compare(Term(name), "=", to) for name, to in world))
            after.append(f"{self.sign('do')}({self.write(settings)})")
        if given != SURE:
            after.append(self.write(given))
        before = ", ".join([self.write(inner), *map(self.number, numbers)])
        return f"{before} {self.sign('|')} {', '.join(after)}" if after else before

    def _operand(self, event: Event) -> str:
        several = isinstance(event, And | Or) and len(event.events) > 1
        return f"({self.write(event)})" if several else self.write(event)

    def _value(self, variable: str, item: Value) -> str:
        if isinstance(item, int):
            return self.word(self.variables[variable].labels[item])
        return self.write(item)

    def _compare(self, item: Compare) -> str:
        name, relation, right = item.left.variable, item.relation, item.right
        cuts = self.variables[name].cuts
        if cuts and isinstance(right, int) and relation not in ("=", "!="):
            # The order of bins is written in the column's units, as it is read.
            edges = (-math.inf, *cuts, math.inf)
            edge = edges[right + (relation in (">", "<="))]
            return self.write(Threshold(item.left, ">" if ">" in relation else "<=", edge))
        return self.gap.join([self.write(item.left), self.sign(relation), self._value(name, right)])
