"""The plan of a query that an expression in the tables identifies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from causalbound.errors import FalsifiedError
from causalbound.problem.problem import Problem, Query
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import Report

if TYPE_CHECKING:
    from causalbound.identify.point import Point


@dataclass(frozen=True, eq=False)
class Identified:
    problem: Problem
    query: Query
    point: "Point"

    def bounds(self, clock: Clock, report: Report = None) -> Interval:
        """The expression's value at the data as observed."""
        point = self.point
        if (other := point.conflict) is not None:
            raise FalsifiedError(
                f"The graph says that {self.query.text} is the same at every level of the free "
                f"variables of its expression, but {point.joint.table.text} "
                f"({point.joint.table.where}) gives {point.value:.6g} at one and {other:.6g} at "
                "another. Add an edge or a <->."
            )
        return Interval.point(point.value)


def by_expression(problem: Problem, query: Query) -> Identified | None:
    """The plan of a query if identification finds an expression that the data define."""
    from causalbound.identify.point import identified_point

    point = identified_point(problem, query.quantity)
    return Identified(problem, query, point) if point else None
