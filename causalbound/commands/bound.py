"""`bound`: the narrowest interval that the graph, the data and the assumptions allow."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_args

from causalbound import deadline
from causalbound.commands import extras, frame
from causalbound.domains import Method
from causalbound.errors import CausalboundError, FalsifiedError, InvalidError, UndefinedError
from causalbound.identify.null import no_effect
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.results.base import Progress
from causalbound.results.bound import Bound, BoundResult, Swept
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.spec import Source
from causalbound.statistics.answers import DEFAULT_LEVEL, Analyst, Estimate, Estimator, Options
from causalbound.statistics.numeric import analyst

if TYPE_CHECKING:
    from causalbound.statistics.sweep import Sweeper, SweepStep

_UNREACHED = "no model was found that reaches both ends"
_INTERRUPTED = "the search was interrupted"


def bound(
    source: Source,
    *,
    method: Method = "diagram",
    time_limit: float = 60,
    significance: float = 0.01,
    seed: int = 0,
    estimator: Estimator = "auto",
    learner: Any = "auto",
    ci: float | None = None,
    sweep: tuple[str, Sequence[float]] | None = None,
    kappa: bool = False,
    compare: bool = False,
    explain: bool = False,
    parameters: Mapping[str, float] | None = None,
    progress: Callable[[Bound | Progress], None] | None = None,
) -> BoundResult:
    """Bounds each query of a spec, given as a path or as a mapping.

    When `time_limit` seconds are up, or on Ctrl-C, the bounds are valid but may not be sharp.
    A sample is refused if its test of fit gives a p-value below `significance`. `learner` is
    "auto", "linear", "boosting", a scikit-learn estimator or a list of them. `ci` is a confidence
    level, and `sweep` a parameter with the values to try. `progress` is called with the best
    answer so far, each time that it improves, and with the stages of a long regression.
    """
    shared = Options(
        method, significance, seed, estimator, learner, ci, progress or (lambda _: None)
    )

    def solve(problem: Problem, clock: Clock) -> BoundResult:
        frame.require_significance(significance)
        _require_among("method", method, get_args(Method))
        _require_among("estimator", estimator, get_args(Estimator))
        if isinstance(learner, str):
            _require_among("learner", learner, ("auto", "linear", "boosting"))
        if estimator == "cross-fit":
            extras.require_samples(problem, "cross-fitting")
        wanted = extras.Wanted(ci, kappa, compare, explain).with_checks_of(problem)
        answering = analyst(problem, replace(shared, level=wanted.ci))
        job = _Job(problem, answering, method, wanted, progress or (lambda _: None))
        return job.run(sweep, clock)

    with deadline.time_limit(time_limit):
        return frame.run_within(time_limit, BoundResult, source, solve, parameters=parameters)


def _require_among(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InvalidError(f"there is no {option} {value!r}; use one of {', '.join(choices)}")


def _is_narrower(new: Bound, old: Bound) -> bool:
    if new.lower is None or new.upper is None or old.lower is None or old.upper is None:
        return False
    return bool(new.sharp) or (new.lower >= old.lower and new.upper <= old.upper)


@dataclass
class _Job:
    problem: Problem
    analyst: Analyst
    method: Method
    wanted: extras.Wanted
    progress: Callable[[Bound], None]
    interrupted: bool = False
    # The seconds that each query had whose search they cut short.
    cut_short: dict[str, float] = field(default_factory=dict)

    @cached_property
    def _nulls(self) -> dict[str, float]:
        return {q.name: no_effect(q.quantity, self.problem) for q in self.problem.queries}

    def run(self, sweep: tuple[str, Sequence[float]] | None, clock: Clock) -> BoundResult:
        queries, sweeper, fit, refusal = self.problem.queries, None, None, None
        if sweep:
            from causalbound.statistics.sweep import Sweeper

            sweeper = Sweeper(self.analyst, self.problem, *sweep)
        try:
            for query in queries:
                self.progress(self._unfinished(query, Interval(), "the data are not yet taken in"))
            fit = self.analyst.check(clock)
        except KeyboardInterrupt:
            self.interrupted = True
        except deadline.OutOfTimeError:
            pass  # Each query will say so, with the bounds that hold whatever the data are.
        except FalsifiedError as error:
            # A sweep overrides the parameter, so the spec's own value need not fit.
            if sweeper is None or not sweeper.has_model(clock):
                raise
            refusal = error
        answers = {query.name: Bound(name=query.name, query=query.text) for query in queries}
        for again in (False, True):
            # A search that ran out of its share gets what the quick queries left.
            waiting = [q for q in queries if not again or self._is_worth_more(q, clock)]
            for done, query in enumerate(waiting):
                share = clock.share(len(waiting) - done)
                found = frame.answer(Bound, query, partial(self._answer, refusal, sweeper, share))
                if not again or _is_narrower(found, answers[query.name]):
                    answers[query.name] = found
                self.progress(answers[query.name])
            self.progress = lambda _: None
        has_limits = any(answer.ci_method for answer in answers.values())
        return BoundResult(
            queries=tuple(answers.values()),
            fit=fit,
            ci_level=self.wanted.ci or (DEFAULT_LEVEL if has_limits else None),
            swept=sweep[0] if sweep else None,
            interrupted=self.interrupted,
        )

    def _is_worth_more(self, query: Query, clock: Clock) -> bool:
        had = self.cut_short.get(query.name, math.inf)
        return not self.interrupted and clock.left / (len(self.cut_short) or 1) > 1.5 * had

    def _answer(
        self,
        refusal: CausalboundError | None,
        sweeper: "Sweeper | None",
        clock: Clock,
        query: Query,
    ) -> Bound:
        """`refusal` is why the spec's own parameters give no answer; it does not stop a sweep."""
        answer = self._unfinished(query, Interval(), _INTERRUPTED)

        def report(found: Interval) -> None:
            nonlocal answer
            answer = self._unfinished(query, found, _INTERRUPTED)
            self.progress(self._unfinished(query, found, "the search had not ended"))

        if self.interrupted:
            return answer
        try:
            if not refusal:
                share = clock.share(1 + self.wanted.count + 2 * bool(sweeper))
                seconds = clock.left
                try:
                    estimate = self.analyst.answer(query, share, report)
                except UndefinedError as error:
                    if sweeper is None:
                        raise
                    refusal = error
                else:
                    stop = _UNREACHED if share.left else "time ran out"
                    answer = self._bound(query, estimate, stop)
                    if not (
                        answer.sharp or share.left or sweeper or estimate.estimator != "plug-in"
                    ):
                        self.cut_short[query.name] = seconds
                    self.progress(answer)
                    own = clock.share(1 + bool(sweeper))
                    answer = extras.add(answer, self.wanted, estimate, own)
            if refusal:
                note = f"There is no answer at the spec's own parameters: {refusal}"
                answer = Bound(
                    name=query.name, query=query.text, no_effect=answer.no_effect, notes=(note,)
                )
            if sweeper:
                swept = sweeper.sweep(query, self._nulls[query.name], clock)
                if isinstance(refusal, UndefinedError) and not any(s.estimate for s in swept.steps):
                    raise refusal
                answer = replace(
                    answer,
                    sweep=tuple(self._swept(query, sweeper.name, step) for step in swept.steps),
                    breakdown=swept.breakdown,
                    breakdown_bracket=swept.bracket,
                    ci_breakdown=swept.ci_breakdown,
                )
        except KeyboardInterrupt:
            self.interrupted = True
        except deadline.OutOfTimeError as error:
            notes = (note for note in answer.notes if _INTERRUPTED not in note)
            answer = replace(answer, notes=(*notes, f"Valid, but not complete: {error}."))
        return answer

    def _swept(self, query: Query, name: str, step: "SweepStep") -> Swept:
        if step.estimate is None:
            return Swept(value=step.value)
        found = self._bound(query, step.estimate, _UNREACHED, {name: step.value})
        return Swept(
            value=step.value,
            lower=found.lower,
            upper=found.upper,
            sharp=found.sharp,
            fitted=step.fitted,
            ci_lower=found.ci_lower,
            ci_upper=found.ci_upper,
        )

    def _unfinished(self, query: Query, found: Interval, stop: str) -> Bound:
        estimate = Estimate(interval=found, estimator="plug-in", identified=False)
        return self._bound(query, estimate, stop)

    def _bound(
        self, query: Query, estimate: Estimate, stop: str, swept: Mapping[str, float] | None = None
    ) -> Bound:
        """`stop` says why the bounds are not sharp, if the search gave no reason."""
        problem = replace(self.problem, parameters={**self.problem.parameters, **(swept or {})})
        found = estimate.interval.within(*extent(query.quantity, problem))
        reached = sorted(end.inner for end in (found.lower, found.upper) if end.inner is not None)
        is_plug_in, limits = estimate.estimator == "plug-in", estimate.confidence
        reasons = (found.reasons or (stop,)) if is_plug_in and not found.is_sharp else ()
        shown = query.transformed
        if query.transform == "log" and found.upper.outer < 0:
            raise UndefinedError(f"{query.text} takes the logarithm of a negative number")
        return Bound(
            name=query.name,
            query=query.text,
            lower=shown(found.lower.outer),
            upper=shown(found.upper.outer),
            sharp=found.is_sharp if is_plug_in else estimate.identified,
            identified=estimate.identified,
            estimator=estimate.estimator,
            adjustment=estimate.adjustment,
            resolution=estimate.resolution,
            inner=(shown(reached[0]), shown(reached[-1])) if reached else None,
            no_effect=shown(self._nulls[query.name]),
            method=self.method,
            columns=found.columns,
            ci_lower=shown(limits.lower) if limits else None,
            ci_upper=shown(limits.upper) if limits else None,
            ci_method=limits.method if limits else None,
            notes=(*(f"Valid, but not proven sharp: {why}." for why in reasons), *estimate.notes),
        )
