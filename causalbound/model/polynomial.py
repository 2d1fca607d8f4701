"""Polynomials, and ratios of them, in the probabilities of atoms.

Products are never multiplied out. A polynomial is a linear combination of symbols, and a symbol is
an atom, or the product or ratio of two polynomials. So a chain of n districts takes space in
proportion to n, and a program is linear exactly when all its symbols are atoms.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias
from weakref import WeakValueDictionary

from causalbound import deadline
from causalbound.model.entries import EVERYONE, Atom
from causalbound.model.scalars import CANCELLED, Number, is_nonnegative, is_zero

_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Product:
    left: Polynomial
    right: Polynomial
    nonnegative: bool
    # Whether a ratio lies inside, at any depth.
    divides: bool
    serial: int = field(default_factory=_serials.__next__)

    @property
    def operands(self) -> tuple[Polynomial, ...]:
        return self.left, self.right


@dataclass(frozen=True, eq=False)
class Ratio:
    """`left / right`. It is defined only where `right` and each guard are not zero."""

    left: Polynomial
    right: Polynomial
    nonnegative: bool
    # A conditional probability lies in [0, 1], and its denominator is not negative.
    is_probability: bool
    # Factors that were cancelled above and below the line.
    guards: tuple[Polynomial, ...]
    divides: bool = True
    serial: int = field(default_factory=_serials.__next__)

    @property
    def operands(self) -> tuple[Polynomial, ...]:
        return self.left, self.right, *self.guards


Compound: TypeAlias = Product | Ratio
Symbol: TypeAlias = Atom | Compound

# Equal compounds are one object, so comparing two never descends into them.
_interned: WeakValueDictionary[Hashable, Compound] = WeakValueDictionary()


class Polynomial:
    """Immutable. The constant is the coefficient of the empty atom."""

    __slots__ = ("_key", "terms")

    def __init__(self, terms: dict[Symbol, Number]) -> None:
        self.terms = terms
        self._key: Hashable = None

    @staticmethod
    def number(value: Number) -> Polynomial:
        return Polynomial({} if value == 0 else {EVERYONE: value})

    @staticmethod
    def of(symbol: Symbol) -> Polynomial:
        return Polynomial({symbol: 1.0})

    @staticmethod
    def combine(parts: Iterable[tuple[Number, Polynomial]]) -> Polynomial:
        """A weighted sum."""
        terms: dict[Symbol, Number] = {}
        sizes: dict[Symbol, float] = {}
        for weight, part in parts:
            for symbol, coefficient in part.terms.items():
                term = weight * coefficient
                if (before := terms.get(symbol)) is not None:
                    sizes[symbol] = (sizes.get(symbol) or abs(float(before))) + abs(float(term))
                    term = before + term
                terms[symbol] = term
        # A Scalar clears its own rounding.
        for symbol, size in sizes.items():
            if isinstance(total := terms[symbol], float) and abs(total) <= 2 * CANCELLED * size:
                del terms[symbol]
        return Polynomial({symbol: value for symbol, value in terms.items() if value != 0})

    @property
    def key(self) -> Hashable:
        """Equal for polynomials that are written alike."""
        if self._key is None:
            self._key = frozenset(self.terms.items())
        return self._key

    @property
    def constant(self) -> Number:
        return self.terms.get(EVERYONE, 0.0)

    @property
    def is_constant(self) -> bool:
        return len(self.terms) == (EVERYONE in self.terms)

    @property
    def is_zero(self) -> bool:
        """At the spec's own data."""
        return all(map(is_zero, self.terms.values()))

    @property
    def is_linear(self) -> bool:
        return all(type(symbol) is frozenset for symbol in self.terms)

    @property
    def divides(self) -> bool:
        """Whether it holds a ratio, and so may be undefined."""
        return any(not isinstance(symbol, frozenset) and symbol.divides for symbol in self.terms)

    @property
    def is_nonnegative(self) -> bool:
        """Whether the way it is written shows that it is never negative."""
        return all(
            is_nonnegative(value) and (isinstance(symbol, frozenset) or symbol.nonnegative)
            for symbol, value in self.terms.items()
        )

    def scaled(self, weight: Number) -> Polynomial:
        return self if weight == 1 else Polynomial.combine([(weight, self)])

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(1.0, self), (1.0, other)])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(1.0, self), (-1.0, other)])

    def __mul__(self, other: Polynomial) -> Polynomial:
        if self.is_constant:
            return other.scaled(self.constant)
        if other.is_constant:
            return self.scaled(other.constant)
        key = frozenset((self.key, other.key))
        if (symbol := _interned.get(key)) is None:
            nonnegative = self.is_nonnegative and other.is_nonnegative
            symbol = _interned[key] = Product(
                self, other, nonnegative, self.divides or other.divides
            )
        return Polynomial.of(symbol)

    def over(
        self, other: Polynomial, is_probability: bool = False, guards: tuple[Polynomial, ...] = ()
    ) -> Polynomial:
        if other.key == ONE.key and not guards:
            return self
        key = (self.key, other.key, is_probability, *(guard.key for guard in guards))
        if (symbol := _interned.get(key)) is None:
            nonnegative = is_probability or (self.is_nonnegative and other.is_nonnegative)
            symbol = _interned[key] = Ratio(self, other, nonnegative, is_probability, guards)
        return Polynomial.of(symbol)

    def as_fraction(self) -> Fraction | None:
        """The polynomial as one ratio, if it is a constant plus ratios with one denominator."""
        ratios = [symbol for symbol in self.terms if isinstance(symbol, Ratio)]
        if not ratios or len(ratios) + (EVERYONE in self.terms) < len(self.terms):
            return None
        below = ratios[0].right
        if any(ratio.right.key != below.key or ratio.guards for ratio in ratios):
            return None
        parts = [(self.terms[ratio], ratio.left) for ratio in ratios]
        signed = not (ratios[0].is_probability or below.is_nonnegative)
        return Fraction(Polynomial.combine([*parts, (self.constant, below)]), below, signed)


@dataclass(frozen=True)
class Fraction:
    numerator: Polynomial
    denominator: Polynomial
    # The denominator might be negative.
    signed: bool


ZERO = Polynomial.number(0.0)
ONE = Polynomial.number(1.0)


def contents(polynomials: Iterable[Polynomial]) -> tuple[list[Atom], list[Compound]]:
    """The atoms and compounds at any depth. Each compound comes after those inside it."""
    atoms: dict[Atom, None] = {}
    compounds: set[Compound] = set()
    stack = list(polynomials)[::-1]
    while stack:
        for symbol in stack.pop().terms:
            if isinstance(symbol, frozenset):
                atoms[symbol] = None
            elif symbol not in compounds:
                deadline.check("working through the polynomials")
                compounds.add(symbol)
                stack += symbol.operands
    atoms.pop(EVERYONE, None)
    return list(atoms), sorted(compounds, key=lambda compound: compound.serial)
