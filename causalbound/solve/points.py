"""A point gives each atom a probability. This is how one is judged against a whole program."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from causalbound.model.entries import Atom
from causalbound.model.polynomial import Polynomial, Ratio, contents
from causalbound.model.program import Program, Row
from causalbound.model.substitution import Substitution
from causalbound.solve.polytope import Optimum, Polytope
from causalbound.tolerances import EPSILON, SHARP_WITHIN, ZERO_MASS

Point: TypeAlias = Mapping[Atom, float]

# How far a model may miss a row that is not linear, relative to the row's denominator.
_MISS = 1e-7


def point_of(polytope: Polytope, optimum: Optimum) -> dict[Atom, float]:
    return dict(zip(polytope.position, optimum.point.tolist(), strict=True))


class ValueAt:
    """The values of polynomials at a point; NaN where one is undefined."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self._put_in = Substitution(lambda atom: Polynomial.number(point[atom]))

    def __call__(self, polynomial: Polynomial) -> float:
        value = self._put_in(polynomial)
        return float("nan" if value is None else value.constant)

    def miss(self, row: Row) -> float:
        """How far the row is from holding."""
        value = self(row.polynomial)
        return abs(value) if row.relation == "=" else value if row.relation == "<=" else -value

    def meets(self, row: Row, precision: float = 1.0) -> bool:
        if row.relation == ">":
            return self(row.polynomial) > ZERO_MASS
        return self.miss(row) <= _MISS * precision * self(row.denominator)


def allowed_miss(divisors: Iterable[float], value: float) -> float:
    """How far a point may miss the rows, if its value is to be that of a true model.

    A miss can stand in for the mass of a rare condition, and then gives a ratio any value at all.
    """
    smallest = min(map(abs, divisors), default=1.0)
    return SHARP_WITHIN * smallest * max(1.0, abs(value)) - EPSILON


def value_if_model(program: Program, point: Point) -> float | None:
    """The objective at a point of some exact flow, if the point meets every row."""
    value_of = ValueAt(point)
    value = value_of(program.objective)
    # Rare events must be met at their own scale.
    sizes = (abs(float(row.polynomial.constant)) for row in program.rows)
    precision = min(1.0, 1e3 * min((size for size in sizes if size > 1e-11), default=1.0))
    allowed = allowed_miss(map(value_of, divisors(program, [program.objective])), value)
    fits = all(
        value_of.meets(row, precision) and (row.relation == ">" or value_of.miss(row) <= allowed)
        for row in program.rows
    )
    return value if fits and not math.isnan(value) else None


def divisors(program: Program, polynomials: Iterable[Polynomial]) -> list[Polynomial]:
    """The unknowns that these polynomials divide by, and those of the program's strict rows."""
    below = (each.right for each in contents(polynomials)[1] if isinstance(each, Ratio))
    found = (*below, *(row.polynomial for row in program.strict_rows))
    return list({each.key: each for each in found if not each.is_constant}.values())
