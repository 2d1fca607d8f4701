"""A point gives each atom a probability. This is how one is judged against a whole program."""

from collections.abc import Mapping
from typing import TypeAlias

from causalbound.model.entries import Atom
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program, Row
from causalbound.model.substitution import Substitution
from causalbound.solve.polytope import Optimum, Polytope
from causalbound.tolerances import ZERO_MASS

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

    def meets(self, row: Row, precision: float = 1.0) -> bool:
        value = self(row.polynomial)
        if row.relation == ">":
            return value > ZERO_MASS
        miss = abs(value) if row.relation == "=" else value if row.relation == "<=" else -value
        return miss <= _MISS * precision * self(row.denominator)


# statistics/numeric still uses this name.
Reading = ValueAt


def value_if_model(program: Program, point: Point) -> float | None:
    """The objective at a point of some exact flow, if the point meets every row."""
    value_of = ValueAt(point)
    # Rare events must be met at their own scale.
    sizes = (abs(float(row.polynomial.constant)) for row in program.rows)
    precision = min(1.0, 1e3 * min((size for size in sizes if size > 1e-11), default=1.0))
    value = value_of(program.objective)
    fits = value == value and all(value_of.meets(row, precision) for row in program.rows)
    return value if fits else None
