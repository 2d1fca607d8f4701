"""A program as functions of a space's weights, which is how a local search sees it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalbound import deadline
from causalbound.arrays import Floats
from causalbound.model.facts import Fact
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program, Row
from causalbound.solve.nonlinear.polynomial_map import PolynomialMap
from causalbound.solve.nonlinear.spaces import WeightSpace
from causalbound.solve.points import Point, allowed_miss, divisors
from causalbound.tolerances import ZERO_MASS

# A search meets the rows this closely if it can, and a model may miss them by ACCEPTED at most.
# Both are totals over the rows, each relative to its size.
MET, ACCEPTED = 1e-12, 2e-9
_SIGN = {"=": 0.0, ">=": 1.0, "<=": -1.0}


class Iterate(NamedTuple):
    """Some weights, and the values there of the atoms and of a landscape's three kinds of row."""

    weights: Floats
    atoms: Floats
    goals: Floats
    excesses: Floats
    divisors: Floats
    # The total by which the rows are missed. It is infinite where something is undefined.
    miss: float
    # The most that it may be in a model.
    allowed: float

    @property
    def is_model(self) -> bool:
        return self.miss <= self.allowed

    @property
    def is_settled(self) -> bool:
        """Whether the rows are met as closely as is worth trying for."""
        return self.miss <= min(MET, self.allowed)


class Landscape:
    """The goals to optimise, each row's excess, and the divisors, which must keep their signs."""

    def __init__(self, program: Program, space: WeightSpace, goals: Sequence[Polynomial]) -> None:
        self.space = space
        rows = [row for row in program.rows if row.relation != ">"]
        excesses = [_relative(row) for row in rows]
        self.functions = PolynomialMap(
            [*goals, *excesses, *divisors(program, [*goals, *excesses])], space.atoms
        )
        # A row holds if its excess is zero or of this sign.
        self.sign = np.array([_SIGN[row.relation] for row in rows])
        self._goals = len(goals)

    def at(self, weights: Floats) -> Iterate:
        weights = self.space.normalized(weights)
        atoms = self.space.probabilities(weights)
        values = self.functions.values(atoms)
        first, last = self._goals, self._goals + len(self.sign)
        excesses, below = values[first:last], values[last:]
        miss = np.inf
        if np.isfinite(values).all() and (np.abs(below) > 10 * ZERO_MASS).all():
            miss = float(np.abs(self.violations(excesses)).sum())
        allowed = min(ACCEPTED, allowed_miss(below.tolist(), float(values[0])))
        return Iterate(weights, atoms, values[:first], excesses, below, miss, allowed)

    def violations(self, excesses: Floats) -> Floats:
        """The excess of each row that does not hold, and zero for the others."""
        return np.where(self.sign * excesses > 0, 0.0, excesses)

    def point(self, iterate: Iterate) -> Point:
        return dict(zip(self.space.atoms, iterate.atoms.tolist(), strict=True))


def _relative(row: Row) -> Polynomial:
    """A row's excess, with a rare event at its own scale, as far as rounding in others allows."""
    deadline.check("setting up the search")
    size = float(row.origin.value) if isinstance(row.origin, Fact) else 0.0
    if row.denominator.is_constant:
        size = abs(float(row.polynomial.constant)) or size
    scaled = row.polynomial.scaled(1 / min(max(1e2 * size, 1e-3), 1.0) if size else 1.0)
    return scaled.over(row.denominator)
