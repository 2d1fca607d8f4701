"""The analysis of a problem on levels, whose two ends may come from two queries."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace

import numpy as np

from causalbound.errors import FalsifiedError
from causalbound.model.evidence import gather
from causalbound.plan import plan
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.projection import needed
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.analysis import Analysis
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.fit.compilation import Fitted, attempt
from causalbound.tolerances import SAME, SHARP_WITHIN

# The share of an interval's width past which the solver's tolerance would show in it.
_BLURRED = 1e-4
NO_PROOF = "so no one program gives a proof, a condition number or a comparison of methods."


class LevelAnalysis:
    """The problem's first query is for the lower end, and its last for the upper."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options, self.analysis = problem, options, Analysis(problem, options)

    def at(self, parameters: Mapping[str, float]) -> "LevelAnalysis":
        other = copy(self)
        other.problem = replace(self.problem, parameters=parameters)
        other.analysis = self.analysis.at(parameters)
        return other

    def would_cross_fit(self, clock: Clock) -> bool:
        return any(self.analysis.would_cross_fit(query, clock) for query in self.problem.queries)

    def answer(self, clock: Clock) -> Estimate:
        return joined(*self._each(self.analysis.answer, clock))

    def as_observed(self, clock: Clock) -> tuple[Estimate, Estimate]:
        """Each end's answer at the data as they are. Raises FalsifiedError if no model has them."""
        model = attempt(gather(self.analysis.problem), self.options.method, clock)
        if not isinstance(model, Fitted):
            raise FalsifiedError("No model has the data as they are.")

        def answer(query: Query, clock: Clock) -> Estimate:
            found, solved = plan(model, query).bounds(clock), (model, query)
            return Estimate(
                interval=found, estimator="plug-in", identified=found.is_point, solved=solved
            )

        return self._each(answer, clock)

    def pooled(self, clock: Clock, may_fit: bool = True) -> Estimate | None:
        """The plug-in at the data or their fit, without the covariates that need regressions.

        None if a sentence names one of those, or if the data need a fit and `may_fit` is false.
        """
        problem, analysis = self.problem, self.analysis
        if has_numeric_cause(analysis.problem) or analysis.uses_regressions:
            if analysis.conditioned.shared and not may_fit:
                return None
            problem = replace(analysis.conditioned.problem, parameters=problem.parameters)
        if not needed(problem) <= problem.variables.keys():
            return None
        if not may_fit:
            # Counts that tie by chance would lie on a face of the model too.
            random = np.random.default_rng(0)
            shaken = (t.weights * random.uniform(1, 1.001, len(t.weights)) for t in problem.tables)
            tables = (replace(t, weights=w) for t, w in zip(problem.tables, shaken, strict=True))
            problem = replace(problem, tables=tuple(tables))
        options = replace(self.options, estimator="plug-in", level=None)
        try:
            return joined(*LevelAnalysis(problem, options).as_observed(clock))
        except FalsifiedError:
            return LevelAnalysis(problem, options).answer(clock) if may_fit else None

    def _each(
        self, answer: Callable[[Query, Clock], Estimate], clock: Clock
    ) -> tuple[Estimate, Estimate]:
        queries = self.problem.queries
        found = [answer(query, clock.share(len(queries) - k)) for k, query in enumerate(queries)]
        return found[0], found[-1]


def has_numeric_cause(problem: Problem) -> bool:
    return any(v.numeric and problem.graph.children[name] for name, v in problem.variables.items())


def signed(found: Estimate, sign: int) -> End:
    """The lower end of the query, or for a sign of -1 that of its negation."""
    return found.interval.lower if sign > 0 else -found.interval.upper


def with_end(found: Estimate, sign: int, end: End, limit: float) -> Estimate:
    """With another `signed` end, and another confidence limit of the same sign."""
    interval, limits = found.interval, found.confidence
    if sign > 0:
        interval, limits = replace(interval, lower=end), limits and replace(limits, lower=limit)
    else:
        interval, limits = replace(interval, upper=-end), limits and replace(limits, upper=-limit)
    return replace(found, interval=interval, identified=False, confidence=limits)


def without_proof(found: Estimate, cause: str) -> Estimate:
    """The same answer, which tells the options that need one solved program why there is none."""
    bare = replace(found, solved=None, notes=(f"{cause}, {NO_PROOF}",))
    return replace(found, for_proofs=lambda _: bare)


def joined(low: Estimate, high: Estimate) -> Estimate:
    """The lower end of one answer with the upper end of another."""
    if low is high:
        return low
    reasons = tuple(dict.fromkeys((*low.interval.reasons, *high.interval.reasons)))
    interval = Interval(low.interval.lower, high.interval.upper, low.interval.columns, reasons)
    first, second = low.confidence, high.confidence
    return replace(
        low,
        interval=interval,
        estimator="plug-in" if low.estimator == high.estimator == "plug-in" else "cross-fit",
        identified=low.identified and high.identified and interval.is_point,
        confidence=replace(first, upper=second.upper) if first and second else None,
        notes=tuple(dict.fromkeys((*low.notes, *high.notes))),
        solved=None,
    )


def scaled(found: Estimate, unit: float) -> Estimate:
    """The answer to the query times a positive number."""

    width = found.interval.upper.outer - found.interval.lower.outer

    def end(own: End) -> End:
        if not found.identified and SAME * max(1.0, abs(own.outer)) > _BLURRED * width > 0:
            # A wild value or a large offset made the units so coarse that "reached" says little.
            return End(own.outer * unit)
        if own.inner is None or own.inner == own.outer:
            return End(own.outer * unit, own.inner and own.inner * unit)
        # A gap that is small only because the units are must not pass for sharp.
        is_hidden = not own.is_sharp and abs(own.inner - own.outer) * unit <= SHARP_WITHIN
        return End(own.outer * unit, None if is_hidden else own.inner * unit)

    lower, upper = end(found.interval.lower), end(found.interval.upper)
    interval = replace(found.interval, lower=lower, upper=lower if found.identified else upper)
    limits = found.confidence
    limits = limits and replace(limits, lower=limits.lower * unit, upper=limits.upper * unit)
    return replace(found, interval=interval, confidence=limits, solved=None)
