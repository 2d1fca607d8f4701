"""The plan of a query that an expression in the tables identifies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.errors import FalsifiedError
from causalbound.model.scalars import Circuit, Margin, Number, Scalar
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import Report

if TYPE_CHECKING:
    from causalbound.identify.point import ExpressionValue


@dataclass(frozen=True, eq=False)
class Identified:
    problem: Problem
    query: Query
    found: "ExpressionValue"

    def bounds(self, clock: Clock, report: Report = None) -> Interval:
        """The expression's value at the data as observed."""
        found = self.found
        if (other := found.conflict) is not None:
            tables = " with ".join(f"{t.table.text} ({t.table.where})" for t in found.tables)
            raise FalsifiedError(
                f"The graph says that {self.query.text} is the same at every level of the free "
                f"variables of its expression, but {tables} gives {found.value:.6g} at one and "
                f"{other:.6g} at another. Add an edge or a <->."
            )
        return Interval.point(found.value)

    @property
    def expression(self) -> Quantity:
        """The expression in the tables' probabilities, at one level of any free variables."""
        return self.found.choices[0][0].expression

    def gradient(self) -> dict[Table, Floats]:
        """The derivative of the value by each cell's weight, for the tables that it reads."""
        slopes: dict[Table, Floats] = {}
        for share, each in self.found.mixture:
            for read, gradient in each.gradients.items():
                slopes[read.table] = slopes.get(read.table, 0.0) + share * read.by_weight(gradient)
        return {table: slopes[table] for table in self.problem.tables if table in slopes}

    def number(self) -> Number:
        """The value as a function of the tables' weights. Parameters are constants in it."""

        def totals(table: Table, group: Ints, size: int) -> list[Scalar]:
            return Margin(table, group, size).scalars()

        value: Number = sum(share * each.replay(totals) for share, each in self.found.mixture)
        return value

    def at(self, weights: Mapping[Table, Floats], clock: Clock) -> tuple[Floats, Floats]:
        """Both bounds, which are equal, at many draws of the tables' weights; NaN if undefined."""
        values = self._circuit.evaluate(weights)[0]
        values[np.isinf(values)] = np.nan
        return values, values.copy()

    @cached_property
    def _circuit(self) -> Circuit:
        return Circuit([self.number()])


def by_expression(problem: Problem, query: Query) -> Identified | None:
    """The plan of a query if identification finds an expression that the data define."""
    from causalbound.identify.point import expression_value

    found = expression_value(problem, query.quantity)
    return Identified(problem, query, found) if found else None
