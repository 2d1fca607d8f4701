"""`bound`: the narrowest interval that the graph, the data and the assumptions allow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from causalbound.commands import extras, frame
from causalbound.domains import Method
from causalbound.errors import CausalboundError, FalsifiedError, InvalidError, UndefinedError
from causalbound.identify.null import no_effect
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.results.bound import Bound, BoundResult
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.spec import Source
from causalbound.statistics.fit import Fitted, fitted

if TYPE_CHECKING:
    from causalbound.statistics.sweep import Sweeper

_UNREACHED = "no model was found that reaches both ends"


def bound(
    source: Source,
    *,
    method: Method = "diagram",
    time_limit: float = 60,
    significance: float = 0.01,
    seed: int = 0,
    ci: float | None = None,
    sweep: tuple[str, Sequence[float]] | None = None,
    kappa: bool = False,
    compare: bool = False,
    explain: bool = False,
    parameters: Mapping[str, float] | None = None,
    progress: Callable[[Bound], None] | None = None,
) -> BoundResult:
    """Bounds each query of a spec, given as a path or as a mapping.

    When `time_limit` seconds are up, or on Ctrl-C, the bounds are valid but may not be sharp.
    A sample is refused if its test of fit gives a p-value below `significance`. `ci` is a
    confidence level, and `sweep` a parameter with the values to try. `progress` is called with
    the best answer so far, each time that it improves.
    """

    def solve(problem: Problem) -> BoundResult:
        frame.require_significance(significance)
        if method not in ("full", "quotient", "diagram"):
            raise InvalidError(f"there is no method {method!r}; use diagram, quotient or full")
        wanted = extras.Wanted(ci, kappa, compare, explain, seed).with_checks_of(problem)
        fit = partial(fitted, method=method, significance=significance, seed=seed)
        job = _Job(problem, method, wanted, progress or (lambda _: None))
        return job.run(fit, sweep, Clock.after(time_limit))

    return frame.run(BoundResult, source, solve, parameters=parameters)


@dataclass
class _Job:
    problem: Problem
    method: Method
    wanted: extras.Wanted
    progress: Callable[[Bound], None]
    interrupted: bool = False

    @cached_property
    def _nulls(self) -> dict[str, float]:
        return {q.name: no_effect(q.quantity, self.problem) for q in self.problem.queries}

    def run(
        self, fit: Callable[..., Fitted], sweep: tuple[str, Sequence[float]] | None, clock: Clock
    ) -> BoundResult:
        queries, sweeper = self.problem.queries, None
        if sweep:
            from causalbound.statistics.sweep import Sweeper

            sweeper = Sweeper(self.problem, *sweep, fit)
        model: Fitted | FalsifiedError | None = None
        try:
            for query in queries:
                self.progress(self._bound(query, Interval(), "the data are not yet taken in"))
            model = fit(self.problem, clock=clock)
        except KeyboardInterrupt:
            self.interrupted = True
        except FalsifiedError as error:
            # A sweep overrides the parameter, so the spec's own value need not fit.
            if sweeper is None or not sweeper.has_model(clock):
                raise
            model = error
        answers = []
        for done, query in enumerate(queries):
            share = clock.share(len(queries) - done)
            answers.append(frame.answer(Bound, query, partial(self._answer, model, sweeper, share)))
            self.progress(answers[-1])
        return BoundResult(
            queries=tuple(answers),
            fit=model.fit if isinstance(model, Fitted) else None,
            ci_level=self.wanted.ci,
            swept=sweep[0] if sweep else None,
            interrupted=self.interrupted,
        )

    def _answer(
        self,
        model: Fitted | FalsifiedError | None,
        sweeper: "Sweeper | None",
        clock: Clock,
        query: Query,
    ) -> Bound:
        answer = self._bound(query, Interval(), "the search was interrupted")

        def report(found: Interval) -> None:
            nonlocal answer
            answer = self._bound(query, found, "the search was interrupted")
            self.progress(self._bound(query, found, "the search is still running"))

        # Why the spec's own parameters give no answer, which does not stop a sweep.
        refusal: CausalboundError | None = None if isinstance(model, Fitted) else model
        try:
            if isinstance(model, Fitted):
                jobs = 1 + self.wanted.count + 2 * bool(sweeper)
                share = Clock.after(0) if self.interrupted else clock.share(jobs)
                try:
                    found = plan(model, query).bounds(share, report)
                except UndefinedError as error:
                    if sweeper is None:
                        raise
                    refusal = error
                else:
                    answer = self._bound(query, found, _UNREACHED if share.left else "time ran out")
                    if not self.interrupted:
                        own = clock.share(1 + bool(sweeper))
                        answer = extras.add(answer, self.wanted, model, query, found, own)
            if refusal:
                note = f"There is no answer at the spec's own parameters: {refusal}"
                answer = Bound(
                    name=query.name, query=query.text, no_effect=answer.no_effect, notes=(note,)
                )
            if sweeper and not self.interrupted:
                swept = sweeper.sweep(query, answer.no_effect, clock)
                is_empty = all(point.lower is None for point in swept.points)
                if is_empty and isinstance(refusal, UndefinedError):
                    raise refusal
                answer = replace(answer, sweep=swept.points, breakdown=swept.breakdown)
        except KeyboardInterrupt:
            self.interrupted = True
        return answer

    def _bound(self, query: Query, found: Interval, stop: str) -> Bound:
        found = found.within(*extent(query.quantity, self.problem))
        reached = sorted(end.inner for end in (found.lower, found.upper) if end.inner is not None)
        reasons = () if found.is_sharp else found.reasons or (stop,)
        return Bound(
            name=query.name,
            query=query.text,
            lower=found.lower.outer,
            upper=found.upper.outer,
            sharp=found.is_sharp,
            identified=found.is_point,
            inner=(reached[0], reached[-1]) if reached else None,
            no_effect=self._nulls[query.name],
            method=self.method,
            columns=found.columns,
            notes=tuple(f"Valid, but not proven sharp: {reason}." for reason in reasons),
        )
