"""One query by each exact method, and by the two shortcuts of the domain-reduction paper."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import permutations
from typing import Any, get_args

from causalbound.domains import Method
from causalbound.errors import CausalboundError, FailedError, TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.entries import entries_of
from causalbound.model.polynomial import Polynomial, contents
from causalbound.model.quantities import Translator
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Query
from causalbound.results.comparison import Comparison, Run, Shortcut
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.solver import Solver
from causalbound.statistics.fit import Fitted, fitted
from causalbound.tolerances import SHARP_WITHIN


def compare(model: Fitted, query: Query, clock: Clock) -> Comparison:
    """Raises FailedError if the exact methods contradict each other."""
    exact = get_args(Method)[::-1]
    jobs: dict[str, Callable[[Fitted, Query, Clock], Interval]] = {
        "joint": _joint,
        "query_only": _query_only,
        # The largest come last, and get the time that the others leave.
        **{method: partial(_exact, method) for method in exact},
    }
    if model.observed.has_open_range:
        # A shortcut would take the knot that stands for an open end as the end of a range.
        del jobs["joint"], jobs["query_only"]
    limits = extent(query.quantity, model.solver.constraints.evidence.problem)
    found: dict[str, Interval] = {}
    runs: dict[str, Any] = {}
    skipped = {}
    for done, (name, job) in enumerate(jobs.items()):
        start = time.perf_counter()
        try:
            found[name] = ends = job(model, query, clock.share(len(jobs) - done)).within(*limits)
        except CausalboundError as error:
            if name in exact and not isinstance(error, TooLargeError):
                raise FailedError(f"the {name} method gave no bounds: {error}") from None
            skipped[name] = str(error)
            continue
        runs[name] = Run(
            lower=ends.lower.outer,
            upper=ends.upper.outer,
            sharp=ends.is_sharp,
            columns=ends.columns,
            seconds=time.perf_counter() - start,
        )
    _require_agreement({name: found[name] for name in exact if name in found})
    best = min((runs[name] for name in exact if name in runs), key=_width, default=None)
    for name in runs.keys() - exact:
        runs[name] = Shortcut(**asdict(runs[name]), widening=_widening(runs[name], best))
    return Comparison(**runs, skipped=skipped)


def _exact(method: Method, model: Fitted, query: Query, clock: Clock) -> Interval:
    """With a solver of its own, so that its time includes building the LP."""
    solver = Solver(model.solver.constraints, method)
    solver.is_complete, solver.doubt = model.solver.is_complete, model.solver.doubt
    return plan(replace(model, solver=solver), query).bounds(clock)


def _joint(model: Fitted, query: Query, clock: Clock) -> Interval:
    problem = replace(model.solver.constraints.evidence.problem, model="joint", queries=(query,))
    joint = fitted(problem, "diagram", clock.share(2), significance=0)
    return plan(joint, query).bounds(clock)


def _query_only(model: Fitted, query: Query, clock: Clock) -> Interval:
    """Appendix G: the states are those of the query's own entries, and other constraints go."""
    evidence = model.solver.constraints.evidence
    read = _entries(Translator(evidence.vocabulary).quantity(query.quantity, {}))

    def fits(*polynomials: Polynomial) -> bool:
        return _entries(*polynomials) <= read

    kept = replace(
        evidence,
        # The facts that implied one may be gone.
        facts=tuple(replace(f, is_implied=False) for f in evidence.facts if fits(f.event, f.given)),
        imputed=tuple(cell for cell in evidence.imputed if fits(cell.event, cell.given)),
        strata=tuple(stratum for stratum in evidence.strata if fits(stratum.probability)),
        statements=tuple(pair for pair in evidence.statements if fits(pair[1])),
        violations=tuple(pair for pair in evidence.violations if fits(pair[1])),
    )
    constraints = Constraints(kept)
    return Solver(constraints).interval(constraints.program(query), clock)


def _entries(*polynomials: Polynomial) -> set[int]:
    return set(entries_of(contents(polynomials)[0]))


def _require_agreement(found: Mapping[str, Interval]) -> None:
    """No method's model may lie outside another's bounds, whether or not either is sharp."""
    for (one, first), (other, second) in permutations(found.items(), 2):
        low, high = second.lower.outer, second.upper.outer
        for value in (first.lower.inner, first.upper.inner):
            if value is None:
                continue
            slack = SHARP_WITHIN * max(1.0, abs(value)) if math.isfinite(value) else 0.0
            if not low - slack <= value <= high + slack:
                raise FailedError(
                    f"the exact methods disagree: {one} found a model in which the query is "
                    f"{value:.9g}, and {other} bounds it by {low:.9g} and {high:.9g}. "
                    "Please report it, with the spec."
                )


def _width(run: Run) -> float:
    return run.upper - run.lower


def _widening(run: Run, exact: Run | None) -> float:
    """End by end, so that an infinite end which both have costs nothing."""
    if exact is None:
        return math.nan
    gaps = (exact.lower - run.lower, run.upper - exact.upper)
    return sum((gap for gap in gaps if gap > SHARP_WITHIN), start=0.0)
