"""Answers the queries of a problem whose outcomes are discrete: at its table, or by cross-fitting.

The plug-in takes the table as the population. With thin cells noise then picks the terms of a
bound and moves it inwards, so `auto` keeps the plug-in only where that bias is small.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from causalbound.errors import InvalidError
from causalbound.plan import Identified, Nonlinear, plan
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.conditioning import Conditioned
from causalbound.reductions.projection import without_bystanders
from causalbound.results.bound import Fit
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import Report
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.fit import Fitted, fitted
from causalbound.statistics.thinness import has_many_strata, is_ample
from causalbound.tolerances import SHARP_WITHIN

if TYPE_CHECKING:
    from causalbound.statistics.estimation.estimator import SampleEstimator
    from causalbound.statistics.stratified import StratifiedTable


class Analysis:
    def __init__(self, problem: Problem, options: Options, like: "Analysis | None" = None) -> None:
        """`like` differs only in its parameters, and lends its folds and regressions."""
        self.problem = problem if like else without_bystanders(problem)
        self.options, self._like = options, like
        self._model: Fitted | None = None
        self._fit: Fit | None = None

    def at(self, parameters: Mapping[str, float]) -> "Analysis":
        values = {**self.problem.parameters, **parameters}
        return Analysis(replace(self.problem, parameters=values), self.options, self._like or self)

    def check(self, clock: Clock) -> Fit:
        if self._fit is None and not self._takes_table:
            self._fit = self._estimator.test()
        elif self._fit is None:
            self._fit = (self._strata and self._strata.fit) or self._fitted(clock).fit
        return self._fit

    def answer(self, query: Query, clock: Clock, report: Report = None) -> Estimate:
        if self.would_cross_fit(query, clock):
            return self._estimator.cross_fitted(query)
        if self._strata and (found := self._strata.bounds(query)):
            estimate = replace(_plug_in(found), for_proofs=partial(self._at_fit, query))
        else:
            estimate = self._at_fit(query, clock.share(1 + bool(self.options.level)), report)
        if self.options.level is None or estimate.confidence:
            return estimate
        return self._estimator.with_limits(estimate, query)

    def _at_fit(self, query: Query, clock: Clock, report: Report = None) -> Estimate:
        """The plug-in, unless it would owe its answer to the fit."""
        model = self._fitted(clock)
        if model.is_moved and not self._takes_table:
            return self._estimator.cross_fitted(query)
        route = plan(model, query)
        found = route.bounds(clock, report)
        estimate = replace(_plug_in(found), solved=(model, query))
        if isinstance(route, Nonlinear) and found.is_sharp and _is_as_narrow_as_search(found):
            estimate = replace(estimate, identified=True)
        is_suspect = model.is_moved and self._is_sample and not isinstance(route, Identified)
        if is_suspect and estimate.identified:
            return self._estimator.without_noise(estimate, query)
        return estimate

    def would_cross_fit(self, query: Query, clock: Clock) -> bool:
        if self._takes_table:
            return False
        is_forced = self.options.estimator == "cross-fit" or self._has_numeric_causes
        return is_forced or not self._estimator.is_plug_in_unbiased(query)

    @property
    def conditioned(self) -> Conditioned:
        """The problem within a stratum of the covariates that an estimate conditions on."""
        return self._estimator.conditioned

    @property
    def uses_regressions(self) -> bool:
        return not self._takes_table and self._estimator.uses_regressions

    @cached_property
    def _takes_table(self) -> bool:
        """Whether the plug-in is used for every query, without a look at its bias."""
        estimator = self.options.estimator
        if self._has_numeric_causes:
            if estimator == "plug-in" or not self._is_sample:
                name = next(n for n, v in self.problem.variables.items() if v.numeric)
                raise InvalidError(
                    f"{name} is numeric, and adjusting for it takes rows of units and regressions, "
                    f"not a table. Use --estimator auto, or cut {name} into bins."
                )
            return False
        if estimator != "auto" or not self._is_sample:
            return estimator != "cross-fit"
        has_learner = self.options.learner != "auto" and self.problem.covariates
        return is_ample(self.problem) and not has_learner

    @cached_property
    def _has_numeric_causes(self) -> bool:
        graph = self.problem.graph
        return any(v.numeric and graph.children[n] for n, v in self.problem.variables.items())

    @cached_property
    def _is_sample(self) -> bool:
        tables = [table for table in self.problem.tables if table.has_numbers]
        return bool(tables) and all(table.is_sample for table in tables)

    @cached_property
    def _strata(self) -> "StratifiedTable | None":
        if not has_many_strata(self.problem) or self.options.method != "diagram":
            return None
        from causalbound.statistics.stratified import StratifiedTable

        return StratifiedTable(self.problem)

    @cached_property
    def _estimator(self) -> "SampleEstimator":
        from causalbound.statistics.estimation.estimator import SampleEstimator

        like = self._like._estimator if self._like else None
        return SampleEstimator(self.problem, self.options, like)

    def _fitted(self, clock: Clock) -> Fitted:
        """Thin tables have had their test by cross-fitting."""
        if self._model is None:
            own = self.options
            significance = own.significance if self._takes_table else 0.0
            self._model = fitted(self.problem, own.method, clock, significance, own.seed)
        return self._model


def _is_as_narrow_as_search(found: Interval) -> bool:
    """Whether only a search's tolerance parts the ends, and they are not those of a rare event."""
    low, high = found.lower.outer, found.upper.outer
    reached = abs((found.upper.inner or 0.0) - (found.lower.inner or 0.0))
    return high - low < SHARP_WITHIN and reached <= SHARP_WITHIN * max(-low, high)


def _plug_in(found: Interval) -> Estimate:
    return Estimate(interval=found, estimator="plug-in", identified=found.is_point)
