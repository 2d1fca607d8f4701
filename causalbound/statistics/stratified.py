"""The plug-in of a table with many strata, from one program that is compiled once for all."""

from functools import cached_property, reduce

import numpy as np

from causalbound.arrays import Floats, group_rows, sum_by
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.model.dependence import dependences
from causalbound.model.evidence import outline
from causalbound.model.program import Program
from causalbound.plan import Nonlinear
from causalbound.problem.expression import Arithmetic, Number, Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.reductions.conditioning import on_covariates
from causalbound.reductions.projection import names_in
from causalbound.results.bound import Fit
from causalbound.solve.bulk import Bulk
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.estimation.goals import ONE, Combination, NotSeparableError, as_quotient
from causalbound.statistics.estimation.population import Population
from causalbound.statistics.estimation.programs import GoalPrograms
from causalbound.statistics.fit.notes import describe
from causalbound.tolerances import SAME


class StratifiedTable:
    """Each method gives None where strata need more than one LP each: a fit, or an empty arm."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._conditioned = problem, on_covariates(problem)

    @cached_property
    def fit(self) -> Fit | None:
        """The fit of a table that meets the model in every stratum, as it is."""
        evidence = outline(self.problem)
        if self._conditioned is None or any(any(dependences(f)) for f in evidence.factorizations):
            return None
        try:
            constraints = self._programs.compiled.solver.constraints
            rows = constraints.apart_from(Program(constraints.entries))
            if not rows.is_exact_lp or rows.strict_rows:
                return None
            ends = Bulk(rows).ranges(self._weights)
        except TooLargeError:
            return None
        return describe(evidence, {}, 1.0, complete=True) if np.isfinite(ends).all() else None

    def bounds(self, query: Query, clock: Clock) -> Interval | None:
        """The mean of the strata's sharp bounds, over that of a denominator that they identify."""
        if (
            not self._conditioned
            or names_in([query.quantity])[0] & self._conditioned.columns.keys()
        ):
            return None
        if not self.fit:
            return None
        try:
            quotient = as_quotient(query.quantity, self.problem.parameters)
            if quotient is None:
                return None
            (low, high), (least, most) = (self._mean_bounds(side, clock) for side in quotient)
        except (NotSeparableError, TooLargeError, UndefinedError):
            return None
        if not (np.isfinite(high - low) and least > SAME and most - least <= SAME * most):
            return None
        return Interval(End(low / least, low / least), End(high / least, high / least))

    def _mean_bounds(self, combination: Combination, clock: Clock) -> tuple[float, float]:
        """NaN unless every stratum is bounded."""
        if combination.keys() <= {ONE}:
            return (combination.get(ONE, 0.0),) * 2
        parts: list[Quantity] = [
            Arithmetic("*", Number(weight), goal.quantity) for goal, weight in combination.items()
        ]
        route = self._programs.plan(reduce(lambda a, b: Arithmetic("+", a, b), parts))
        if isinstance(route, Nonlinear):
            return np.nan, np.nan
        (counts,) = self._weights.values()
        low, high = (
            float(np.average(e, weights=counts.sum(0))) for e in route.at(self._weights, clock)
        )
        return low, high

    @cached_property
    def _population(self) -> Population:
        assert self._conditioned
        return Population(self._conditioned.problem)

    @cached_property
    def _programs(self) -> GoalPrograms:
        return GoalPrograms(self._population, self.problem.parameters, may_relax=False)

    @cached_property
    def _weights(self) -> dict[Table, Floats]:
        """The weight of each cell, with a column for each stratum."""
        assert self._conditioned
        (grid,), columns = self._population.grids, self._conditioned.columns.values()
        stratum, first = group_rows(np.column_stack(list(columns)).astype(np.int64))
        cells = grid.rows.cells
        place = cells.column * len(first) + stratum[cells.row]
        counts = sum_by(place, cells.value * grid.rows.mass[cells.row], cells.shape[1] * len(first))
        return {grid.table: counts.reshape(-1, len(first))}
