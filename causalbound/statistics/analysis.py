"""Answers the queries of a problem whose outcomes are discrete."""

from collections.abc import Mapping
from dataclasses import replace

from causalbound.plan import plan
from causalbound.problem.problem import Problem, Query
from causalbound.results.bound import Fit
from causalbound.solve.clock import Clock
from causalbound.solve.linear import Report
from causalbound.statistics.answers import Confidence, Estimate, Options
from causalbound.statistics.fit import Fitted, fitted


class Analysis:
    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options = problem, options
        self._model: Fitted | None = None

    def at(self, parameters: Mapping[str, float]) -> "Analysis":
        values = {**self.problem.parameters, **parameters}
        return Analysis(replace(self.problem, parameters=values), self.options)

    def check(self, clock: Clock) -> Fit:
        return self._fitted(clock).fit

    def answer(self, query: Query, clock: Clock, report: Report = None) -> Estimate:
        model, level = self._fitted(clock), self.options.level
        found = plan(model, query).bounds(clock.share(1 + bool(level)), report)
        estimate = Estimate(
            interval=found, estimator="plug-in", identified=found.is_point, solved=(model, query)
        )
        if level is None:
            return estimate
        from causalbound.statistics.confidence import confidence

        ci = confidence(model, query, found, level, self.options.seed, clock)
        return replace(
            estimate, confidence=Confidence(ci.lower, ci.upper, ci.method), notes=ci.notes
        )

    def _fitted(self, clock: Clock) -> Fitted:
        if self._model is None:
            own = self.options
            self._model = fitted(self.problem, own.method, clock, own.significance, own.seed)
        return self._model
