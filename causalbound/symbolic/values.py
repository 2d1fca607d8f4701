"""Expressions in the data: sums of linear forms, each times or over some other expressions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeAlias

from causalbound.errors import UndefinedError
from causalbound.symbolic.linear import UNIT, Linear, Rational, combine, divided, quotient

# Each factor with its power.
Factors: TypeAlias = frozenset[tuple["Value", int]]
NO_FACTORS: Factors = frozenset()


class Value:
    """An immutable expression. Products are not multiplied out, so they print as they arose."""

    __slots__ = ("_hash", "groups")

    def __init__(self, groups: dict[Factors, Linear]) -> None:
        self.groups = {factors: form for factors, form in groups.items() if form}
        self._hash: int | None = None

    @staticmethod
    def of(form: Linear) -> Value:
        return Value({NO_FACTORS: form})

    @staticmethod
    def number(number: Rational) -> Value:
        return Value.of({UNIT: number} if number else {})

    @staticmethod
    def sum(parts: Iterable[tuple[Rational, Value]]) -> Value:
        groups: dict[Factors, list[tuple[Rational, Linear]]] = {}
        for weight, part in parts:
            for factors, form in part.groups.items():
                groups.setdefault(factors, []).append((weight, form))
        return Value({factors: combine(forms) for factors, forms in groups.items()})

    def __hash__(self) -> int:
        if self._hash is None:
            key: Hashable = frozenset((k, frozenset(f.items())) for k, f in self.groups.items())
            self._hash = hash(key)
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.groups == other.groups

    def __bool__(self) -> bool:
        return bool(self.groups)

    @property
    def linear(self) -> Linear | None:
        return None if any(self.groups) else self.groups.get(NO_FACTORS, {})

    @property
    def constant(self) -> Rational | None:
        form = self.linear
        return None if form is None or form.keys() - {UNIT} else form.get(UNIT, 0)

    def as_product(self) -> tuple[Rational, Factors]:
        """A number and factors whose product this is."""
        if len(self.groups) != 1:
            return int(bool(self)), frozenset([(self, 1)])
        ((factors, form),) = self.groups.items()
        if len(form) > 1:
            return 1, _merged(factors, [(Value.of(form), 1)])
        ((key, weight),) = form.items()
        return weight, factors if key == UNIT else _merged(factors, [(Value.of({key: 1}), 1)])

    def times(self, other: Value) -> Value:
        """The product, in which this value is a factor of each of the other's forms."""
        if (number := other.constant) is not None:
            return Value.sum([(number, self)])
        return other._scaled(*self.as_product())

    def over(self, other: Value) -> Value:
        number, factors = other.as_product()
        if not number:
            raise UndefinedError("it divides by something that is zero in every model")
        return self._scaled(quotient(1, number), frozenset((f, -power) for f, power in factors))

    def _scaled(self, number: Rational, more: Factors) -> Value:
        return Value.sum([(number, Value({_merged(k, more): f for k, f in self.groups.items()}))])


def cancelled(factors: Factors, form: Linear) -> Value:
    """The product, without a denominator that the form is a multiple of."""
    for factor, power in factors:
        below = factor.linear
        if power < 0 and below and below.keys() == form.keys():
            ratio = quotient(form[max(form)], below[max(form)])
            if divided(form, ratio) == below:
                return Value({_merged(factors, [(factor, 1)]): {UNIT: ratio}})
    return Value({factors: form})


def _merged(factors: Factors, more: Iterable[tuple[Value, int]]) -> Factors:
    powers = dict(factors)
    for factor, power in more:
        powers[factor] = powers.get(factor, 0) + power
    return frozenset(pair for pair in powers.items() if pair[1])
