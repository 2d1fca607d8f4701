"""The plug-in of a table with many strata, from one program that is compiled once for all."""

from functools import cached_property, reduce

import numpy as np

from causalbound.arrays import Floats, group_rows
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.model.dependence import dependences
from causalbound.model.evidence import outline
from causalbound.model.program import Program
from causalbound.plan import Nonlinear
from causalbound.problem.expression import Arithmetic, Number, Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.reductions.conditioning import on_covariates
from causalbound.results.bound import Fit
from causalbound.solve.bulk import Bulk
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.estimation.folds import whole
from causalbound.statistics.estimation.goals import (
    Combination,
    Goal,
    NotSeparableError,
    as_quotient,
)
from causalbound.statistics.estimation.laws import Scoring, counts_by_law
from causalbound.statistics.estimation.population import Population
from causalbound.statistics.estimation.programs import GoalPrograms
from causalbound.statistics.estimation.subgroups import Subgroups
from causalbound.statistics.fit.notes import describe
from causalbound.tolerances import SAME


class StratifiedTable:
    """Each method gives None where strata need more than one LP each: a fit, or an empty arm."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._conditioned = problem, on_covariates(problem)
        self._ends: dict[frozenset[tuple[Goal, float]], Floats] = {}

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

    def bounds(self, query: Query) -> Interval | None:
        """The mean of the strata's sharp bounds, over that of a denominator that they identify."""
        try:
            quotient = self.fit and as_quotient(query.quantity, self.problem.parameters)
            if not quotient:
                return None
            (low, high), (least, most) = (self._mean_bounds(side) for side in quotient)
        except (NotSeparableError, TooLargeError, UndefinedError):
            return None
        if not (np.isfinite(high - low) and least > SAME and most - least <= SAME * most):
            return None
        return Interval(End(low / least, low / least), End(high / least, high / least))

    def _mean_bounds(self, combination: Combination) -> Floats:
        """Both ends of a combination; NaN unless every stratum is bounded."""
        total, mass = np.zeros(2), self._scoring.mass
        for rows, own in self._subgroups.of(combination):
            key = frozenset(own.items())
            if key not in self._ends:
                self._ends[key] = self._by_stratum(own)[:, self._scoring.law]
            total += self._ends[key] @ (mass if rows is None else mass * rows)
        return total

    def _by_stratum(self, combination: Combination) -> Floats:
        parts: list[Quantity] = [
            Arithmetic("*", Number(weight), goal.quantity) for goal, weight in combination.items()
        ]
        route = self._programs.plan(reduce(lambda a, b: Arithmetic("+", a, b), parts))
        if isinstance(route, Nonlinear):
            return np.full((2, int(self._scoring.law.max()) + 1), np.nan)
        return np.array(route.at(self._weights, Clock()))

    @cached_property
    def _subgroups(self) -> Subgroups:
        assert self._conditioned
        return Subgroups(self._conditioned)

    @cached_property
    def _population(self) -> Population:
        assert self._conditioned
        return Population(self._conditioned.problem)

    @cached_property
    def _programs(self) -> GoalPrograms:
        return GoalPrograms(self._population, self.problem.parameters)

    @cached_property
    def _scoring(self) -> Scoring:
        """The rows, with the stratum of each."""
        assert self._conditioned
        (grid,), columns = self._population.grids, self._conditioned.columns.values()
        stratum = group_rows(np.column_stack(list(columns)).astype(np.int64))[0]
        return Scoring(grid, whole(grid.rows), stratum)

    @cached_property
    def _weights(self) -> dict[Table, Floats]:
        """The weight of each cell, with a column for each stratum."""
        counts = counts_by_law(self._scoring, int(self._scoring.law.max()) + 1)
        return {self._scoring.grid.table: counts.reshape(len(counts), -1).T}
