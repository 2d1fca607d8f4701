"""Expressions in the data as quantities of the spec's language, which its notations then print."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property, reduce
from itertools import groupby
from typing import TypeAlias

from causalbound.model.facts import Fact, cell_event
from causalbound.problem.expression import (
    Arithmetic,
    Expression,
    Number,
    Probability,
    Quantity,
    operands,
)
from causalbound.problem.latex import LatexNotation
from causalbound.problem.text import Notation
from causalbound.symbolic.linear import UNIT, Linear, Rational
from causalbound.symbolic.refusals import TooManyTermsError
from causalbound.symbolic.symbols import Symbols
from causalbound.symbolic.values import Factors, Value

MAX_CHARACTERS = 200_000
# What a constant multiplies. It is told apart by identity, which is quicker than equality.
ONE: Quantity = Number(1)

# A weight with what it multiplies.
Summand: TypeAlias = tuple[Rational | float, Quantity]


class CachingNotation(Notation):
    """Writes each object once, since thousands of terms may share it."""

    @cached_property
    def _written(self) -> dict[int, tuple[Expression, str]]:
        """By id. Each item is kept, so that no other gets its id."""
        return {}

    def write(self, item: Expression) -> str:
        if id(item) not in self._written:
            if len(words := super().write(item)) > MAX_CHARACTERS:
                raise TooManyTermsError(f"one has more than {MAX_CHARACTERS:,} characters")
            self._written[id(item)] = item, words
        return self._written[id(item)][1]


class CachingLatexNotation(CachingNotation, LatexNotation):
    pass


def signed_sum(summands: Iterable[Summand]) -> Quantity:
    """The sum, with what is added before what is subtracted, and a constant first or last."""
    ordered = sorted(summands, key=lambda pair: (pair[0] < 0, (pair[0] < 0) == (pair[1] is ONE)))
    total: Quantity | None = None
    for weight, item in (pair for pair in ordered if pair[0]):
        size = max(weight, -weight)
        term = item if size == 1 else _times(_number(size), item)
        if weight < 0:
            total = Arithmetic("-", total or Number(0), term)
        else:
            total = Arithmetic("+", total, term) if total else term
    return total or Number(0)


class QuantityBuilder:
    """Turns values into quantities, which share their symbols and factors."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._built: dict[object, Quantity] = {}

    def __call__(self, value: Value) -> Quantity:
        """The value as a sum, with one fraction for each denominator."""
        over: dict[Factors, list[Summand]] = {}
        if (linear := value.linear) is not None:
            return signed_sum(map(self._multiplied, self._summands(linear)))
        for factors, form in sorted(value.groups.items(), key=lambda g: _place(Value(dict([g])))):
            summands = self._summands(form)
            if (above := self._product(factors)) is not ONE:
                weight, item = _as_one(summands)
                summands = [(weight, _times(above, item))]
            below = frozenset((factor, -power) for factor, power in factors if power < 0)
            over.setdefault(below, []).extend(summands)
        for below in filter(None, over):
            weight, item = _as_one(over[below])
            over[below] = [(weight, Arithmetic("/", item, self._product(below)))]
        return signed_sum(summand for summands in over.values() for summand in summands)

    def sides(self, form: Linear) -> tuple[Quantity, Quantity]:
        """The form as left less right, with what is subtracted, and the constant, on the right."""
        summands = self._summands(form)
        return (
            signed_sum((w, item) for w, item in summands if w > 0 and item is not ONE),
            signed_sum((-w, item) for w, item in summands if w < 0 or item is ONE),
        )

    def _multiplied(self, summand: Summand) -> Summand:
        """The summand with a weight of 1 or -1, so that terms share its multiple of a cell."""
        weight, item = summand
        if item is ONE or weight in (1, -1):
            return summand
        if (key := (id(item), size := max(weight, -weight), "times")) not in self._built:
            self._built[key] = _times(_number(size), item)
        return 1 if weight > 0 else -1, self._built[key]

    def _product(self, factors: Factors) -> Quantity:
        """The product of the factors that have a positive power."""
        ordered = sorted(factors, key=lambda pair: _place(pair[0]))
        listed = [factor for factor, power in ordered for _ in range(power)]
        for factor in listed:
            if factor not in self._built:
                self._built[factor] = self.symbols.names.get(factor) or self(factor)
        return reduce(_times, map(self._built.__getitem__, listed), ONE)

    def _summands(self, form: Linear) -> list[Summand]:
        def family(key: int) -> object:
            item = self.symbols.items[key]
            return (item.table, item.blocks) if isinstance(item, Fact) else key

        families = groupby(sorted(form.keys() - {UNIT}), family)
        found = [each for _, keys in families for each in self._margins(form, list(keys))]
        return [*found, (form[UNIT], ONE)] if UNIT in form else found

    def _margins(self, form: Linear, keys: list[int]) -> Iterator[Summand]:
        """Cells of one table, summed over each column that no weight depends on."""
        symbols, first = self.symbols, self.symbols.items[keys[0]]
        if not isinstance(first, Fact) or len(keys) == 1 or keys[0] not in symbols.stratum:
            yield from ((form[key], self._symbol(key)) for key in keys)
            return
        ((own, given),) = first.blocks
        cells = {
            key: fact.cell
            for stratum in {symbols.stratum[key] for key in keys}
            for key in stratum
            if key not in symbols.void and isinstance(fact := symbols.items[key], Fact)
        }

        def suffices(columns: tuple[int, ...]) -> bool:
            seen: dict[tuple[int, ...], Rational] = {}
            return all(
                seen.setdefault(tuple([cell[k] for k in columns]), form.get(key, 0))
                == form.get(key, 0)
                for key, cell in cells.items()
            )

        kept = own
        for column in own[::-1]:
            fewer = tuple(k for k in kept if k != column)
            kept = fewer if fewer and suffices(given + fewer) else kept
        margins = {tuple([cells[key][k] for k in given + kept]): key for key in keys}
        if len(margins) == len(keys):
            yield from ((form[key], self._symbol(key)) for key in keys)
            return
        for key in margins.values():
            if (key, kept) not in self._built:
                events = (cell_event(first.table, cells[key], part) for part in (kept, given))
                self._built[key, kept] = Probability(*events)
            yield form[key], self._built[key, kept]

    def _symbol(self, key: int) -> Quantity:
        if key not in self._built:
            item = self.symbols.items[key]
            plain = item.expression if isinstance(item, Fact) else item
            self._built[key] = self(plain) if isinstance(plain, Value) else plain
        return self._built[key]


def _as_one(summands: list[Summand]) -> Summand:
    return summands[0] if len(summands) == 1 else (1, signed_sum(summands))


def _times(left: Quantity, right: Quantity) -> Quantity:
    """The product as one chain, which needs no brackets."""
    if left is ONE or right is ONE:
        return right if left is ONE else left
    for operator, factor in operands(right, "*/"):
        left = Arithmetic(operator, left, factor)
    return left


def _number(number: Rational | float) -> Quantity:
    """A decimal if a float holds all its digits, and otherwise a fraction."""
    if isinstance(number, Fraction) and Fraction(repr(float(number))) != number:
        return Arithmetic("/", Number(number.numerator), Number(number.denominator))
    return Number(float(number))


def _place(value: Value) -> tuple[list[int], ...]:
    """Orders expressions by the symbols that they read, whatever order their sets are in."""
    read = (
        sorted(key for factor, _ in factors for form in factor.groups.values() for key in form)
        + sorted(form)
        for factors, form in value.groups.items()
    )
    return tuple(sorted(read))
