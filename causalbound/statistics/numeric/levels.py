"""The analysis of a problem on levels, whose two ends may come from two queries."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace

from causalbound.errors import FalsifiedError
from causalbound.problem.problem import Problem, Query
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.analysis import Analysis
from causalbound.statistics.answers import Estimate, Options


class Levels:
    """Its first query is for the lower end, and its last for the upper."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.analysis = problem, Analysis(problem, options)

    def at(self, parameters: Mapping[str, float]) -> "Levels":
        other = copy(self)
        other.analysis = self.analysis.at(parameters)
        return other

    uses_regressions = False

    def pooled(self) -> "Levels":
        return self

    def would_cross_fit(self, clock: Clock) -> bool:
        return False

    def answer(self, clock: Clock) -> Estimate:
        return joined(*self._each(self.analysis.answer, clock))

    def as_observed(self, clock: Clock) -> tuple[Estimate, Estimate]:
        """Each end's answer at the data as they are. Raises FalsifiedError if no model has them."""
        from causalbound.model.evidence import gather
        from causalbound.plan import plan
        from causalbound.statistics.fit.compilation import Fitted, attempt

        model = attempt(gather(self.analysis.problem), "diagram", clock)
        if not isinstance(model, Fitted):
            raise FalsifiedError("no")

        def answer(query: Query, clock: Clock) -> Estimate:
            found = plan(model, query).bounds(clock)
            return Estimate(
                interval=found,
                estimator="plug-in",
                identified=found.is_point,
                solved=(model, query),
            )

        return self._each(answer, clock)

    def _each(
        self, answer: Callable[[Query, Clock], Estimate], clock: Clock
    ) -> tuple[Estimate, Estimate]:
        queries = self.problem.queries
        found = [answer(query, clock.share(len(queries) - k)) for k, query in enumerate(queries)]
        return found[0], found[-1]


def joined(low: Estimate, high: Estimate) -> Estimate:
    """The lower end of one answer with the upper end of another."""
    if low is high:
        return low
    reasons = tuple(dict.fromkeys((*low.interval.reasons, *high.interval.reasons)))
    interval = Interval(low.interval.lower, high.interval.upper, low.interval.columns, reasons)
    limits = (
        low.confidence and high.confidence and replace(low.confidence, upper=high.confidence.upper)
    )
    return replace(
        low,
        interval=interval,
        estimator=min(low.estimator, high.estimator),
        identified=low.identified and high.identified and interval.is_point,
        confidence=limits,
        notes=tuple(dict.fromkeys((*low.notes, *high.notes))),
        solved=None,
    )


def with_end(found: Estimate, sign: int, end: End, limit: float) -> Estimate:
    """With another lower end and limit of the query, or for a sign of -1 of its negation."""
    interval = (
        replace(found.interval, lower=end) if sign > 0 else replace(found.interval, upper=-end)
    )
    limits = found.confidence
    if limits:
        limits = replace(limits, lower=limit) if sign > 0 else replace(limits, upper=-limit)
    return replace(found, interval=interval, identified=False, confidence=limits, solved=None)


def scaled(found: Estimate, unit: float) -> Estimate:
    """The answer to the query times a positive number."""
    if unit == 1:
        return found

    def end(own: End) -> End:
        # A gap that is small only because the units are must not pass for sharp.
        is_kept = own.inner is not None and (
            own.is_sharp or not End(0, unit * (own.inner - own.outer)).is_sharp
        )
        return End(
            own.outer * unit, own.inner * unit if own.inner is not None and is_kept else None
        )

    lower, upper = end(found.interval.lower), end(found.interval.upper)
    interval = replace(found.interval, lower=lower, upper=lower if found.identified else upper)
    limits = found.confidence
    limits = limits and replace(limits, lower=limits.lower * unit, upper=limits.upper * unit)
    return replace(found, interval=interval, confidence=limits, solved=None)
