"""Interval arithmetic on the polynomials of a program."""

import math
from collections.abc import Hashable, Iterable, Mapping

from causalbound.model.fold import Fold
from causalbound.model.polynomial import Compound, Polynomial, Product
from causalbound.model.program import Program
from causalbound.model.scalars import Number
from causalbound.problem.extent import Range, inverse, times

_ANY = (-math.inf, math.inf)


class Ranges:
    """Proven ranges: those that were found, and what interval arithmetic makes of them."""

    def __init__(self, program: Program, found: Mapping[Hashable, Range] | None = None) -> None:
        """`found` has the ranges of some compounds, and of some polynomials by key."""
        self._found = dict(found or {})
        for row in program.nonlinear_rows:
            # A statement such as P(S = 1) >= 0.4 limits a sum that other rows are relative to.
            limit = -float(row.polynomial.constant)
            key = (row.polynomial - Polynomial.number(row.polynomial.constant)).key
            low = -math.inf if row.relation == "<=" else limit
            high = math.inf if row.relation == ">=" else limit
            self._found[key] = _both((low, high), self._found.get(key, _ANY))
        self._fold = Fold(lambda atom: (float(not atom), 1.0), self._of_compound, _of_sum)

    def of(self, polynomial: Polynomial) -> Range:
        return _both(self._fold(polynomial), self._found.get(polynomial.key, _ANY))

    def _of_compound(self, compound: Compound, _: object) -> Range:
        left, right = self.of(compound.left), self.of(compound.right)
        if isinstance(compound, Product):
            ends, most = times(left, right), math.inf
        else:
            ends, most = times(left, inverse(right)), 1.0 if compound.is_probability else math.inf
        ends = _both(ends, self._found.get(compound, _ANY))
        return _both(ends, (0.0 if compound.nonnegative else -math.inf, most))


def _of_sum(terms: Iterable[tuple[Number, Range]]) -> Range:
    parts = [times((float(weight), float(weight)), ends) for weight, ends in terms]
    return sum(low for low, _ in parts), sum(high for _, high in parts)


def _both(first: Range, second: Range) -> Range:
    """The intersection. Ends that cross, by rounding or since no model fits, are put in order."""
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return min(low, high), max(low, high)
