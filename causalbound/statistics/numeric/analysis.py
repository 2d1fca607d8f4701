"""Answers the queries of a problem that has numeric outcomes or quantiles."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.problem.expression import Mean, Quantile, Sum, Term, walk
from causalbound.problem.problem import Problem, Query, Statement
from causalbound.reductions.knots import KnotReduction
from causalbound.reductions.knots.means import degree
from causalbound.reductions.knots.outcomes import focused, lines_of, outcomes_in
from causalbound.results.bound import Fit
from causalbound.solve.clock import Clock
from causalbound.solve.linear import Report
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.numeric.grids import Grids, KnotCache
from causalbound.statistics.numeric.levels import LevelAnalysis, without_proof
from causalbound.statistics.numeric.on_knots import answer_on_knots
from causalbound.statistics.numeric.open_ranges import infinite_ends, missing_range

# The test of fit sees each outcome at so many knots: enough to show a change in spread.
# It sees fewer, down to two, if there would be more cells than this, too thin to tell much.
_TESTED_KNOTS, _TESTED_CELLS = 5, 40


class NumericAnalysis:
    def __init__(self, problem: Problem, options: Options, shared: KnotCache | None = None) -> None:
        self.problem, self.options = problem, options
        self.shared = shared or KnotCache()
        self._fit: Fit | None = None
        self._discrete: LevelAnalysis | None = None

    def at(self, parameters: Mapping[str, float]) -> "NumericAnalysis":
        problem = replace(self.problem, parameters={**self.problem.parameters, **parameters})
        return NumericAnalysis(problem, self.options, self.shared)

    def check(self, clock: Clock) -> Fit:
        """The worst fit of any one numeric outcome, with the rest of the data."""
        if self._fit is None:
            names = outcomes_in(lines_of(self.problem), self.problem)
            fits = [self._test(name, clock) for name in names]
            fits = fits or [self._plain.analysis.check(clock)]
            self._fit = min(fits, key=lambda f: (1 if f.p_value is None else f.p_value, -f.fitted))
        return self._fit

    def _test(self, name: str, clock: Clock) -> Fit:
        cells = sum(len(table.cells) for table in self.problem.tables)
        count = min(max(_TESTED_CELLS // cells, 2), _TESTED_KNOTS)
        grids = self.grids(replace(self.problem.queries[0], quantity=Mean(Term(name))))
        try:
            return grids.levels(count, self.options).analysis.check(clock)
        except FalsifiedError as error:
            raise FalsifiedError(
                f"{error} The levels of {name} here are knots: a value between two of them is "
                "shared between them in proportion."
            ) from None

    def answer(self, query: Query, clock: Clock, report: Report = None) -> Estimate:
        if query in self._plain.problem.queries:
            return self._plain.analysis.answer(query, clock, report)
        if not self.is_composite(query, clock):
            found = answer_on_knots(self.grids(query), clock, report)
        else:
            from causalbound.statistics.numeric.arithmetic import combined

            found = without_proof(combined(self, query, clock), "This query is bounded in steps")
        # Out of time, an end may be infinite for no other reason.
        notes = self._missing_ranges(query, found) if clock.left else []
        return replace(found, notes=(*found.notes, *notes))

    def grids(self, query: Query) -> Grids:
        return Grids(self.problem, query, self.options, self.shared)

    def has_model(self, statements: tuple[Statement, ...], clock: Clock) -> bool:
        """Whether a model of the numbers is found that also meets some statements."""
        problem = replace(self.problem, statements=(*self.problem.statements, *statements))
        query = replace(problem.queries[0], quantity=statements[0].left)
        reduction = KnotReduction(problem, query, self.shared.values)
        if (reduction.outcomes and not reduction.can_restrict) or not reduction.is_whole:
            return False
        knots = reduction.knots(2)
        discrete = reduction.restricted(knots, np.zeros(0)) if knots else reduction.problem
        try:
            found = LevelAnalysis(discrete, self.options).as_observed(clock)[0]
        except (FalsifiedError, TooLargeError):
            return False
        return found.interval.lower.inner is not None

    def is_composite(self, query: Query, clock: Clock) -> bool:
        """Whether it has a quantile, or multiplies or divides means that may need a range."""
        if _has_quantile(query):
            return True
        if degree(query.quantity, self._open) <= 1:
            return False
        parts, reduction = list(walk(query.quantity)), self.grids(query).reduction
        if any(map(reduction.degree, reduction.problem.statements)) or Sum in map(type, parts):
            return True
        means = (replace(query, quantity=part) for part in parts if isinstance(part, Mean))
        return any(infinite_ends(self.grids(mean), clock) for mean in means)

    @property
    def _open(self) -> list[str]:
        variables = self.problem.variables.values()
        return [
            v.name for v in variables if v.numeric and math.isinf(v.numeric.high - v.numeric.low)
        ]

    @property
    def _plain(self) -> LevelAnalysis:
        """The analysis of the queries that need neither knots nor inversion."""
        problem = self.problem

        def is_plain(query: Query) -> bool:
            return not _has_quantile(query) and not focused(problem, query)[1]

        def make() -> LevelAnalysis:
            queries = tuple(filter(is_plain, problem.queries))
            return LevelAnalysis(replace(problem, queries=queries), self.options)

        self._discrete = self._discrete or self.shared.levels("plain", problem.parameters, make)
        return self._discrete

    def _missing_ranges(self, query: Query, found: Estimate) -> list[str]:
        if math.isfinite(found.interval.upper.outer - found.interval.lower.outer):
            return []
        names = (name for name in outcomes_in([query], self.problem) if name in self._open)
        return [missing_range(self.problem.variables[name]) for name in names]


def _has_quantile(query: Query) -> bool:
    return any(isinstance(part, Quantile) for part in walk(query.quantity))
