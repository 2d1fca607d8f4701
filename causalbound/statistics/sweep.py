"""Sensitivity: the bounds across the values of one parameter, and where the conclusion breaks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from causalbound.errors import FalsifiedError, InvalidError, Location, UndefinedError
from causalbound.problem.extent import Range
from causalbound.problem.problem import Problem, Query
from causalbound.solve.clock import Clock
from causalbound.statistics.answers import Analyst, Estimate
from causalbound.tolerances import SAME, ZERO_MASS

# A breakdown value is found to this share of a step: exactly, or as far as sampling error warrants.
_EXACT, _ESTIMATED = 1e-7, 1e-2


class SweepStep(NamedTuple):
    """The answer at one value; None where no model fits, or the query is undefined."""

    value: float
    estimate: Estimate | None = None
    # The data had to be moved onto the model.
    fitted: bool | None = None


@dataclass(frozen=True)
class Sweep:
    steps: tuple[SweepStep, ...]
    breakdown: float | None
    # Where the breakdown value was not proven: two values that it lies between, if it is reached.
    bracket: Range | None
    ci_breakdown: float | None


class _Clearance(NamedTuple):
    """How far an interval stays from no effect: as proven, and as reached by a model."""

    proven: float
    reached: float


class _UndecidedError(Exception):
    """Neither a proof nor a model says on which side of the breakdown a value lies."""


class Sweeper:
    """Each value is analysed once for all queries."""

    def __init__(
        self, analyst: Analyst, problem: Problem, name: str, values: Sequence[float]
    ) -> None:
        if name not in problem.parameters:
            raise InvalidError(
                f"there is no parameter {name!r} to sweep; the spec's `parameters` has "
                f"{', '.join(problem.parameters) or 'none'}",
                Location(problem.source),
            )
        if name in problem.row_parameters:
            message = (
                f"{name} chooses rows, in 'where', so it cannot be swept. Use --set {name}=..."
            )
            raise InvalidError(message, Location(problem.source))
        self.name, self.values = name, list(map(float, values))
        self._analyst = cache(lambda value: analyst.at({name: value}))

    def has_model(self, clock: Clock) -> bool:
        """Whether the data fit at any of the values."""
        for value in self.values:
            try:
                self._analyst(value).check(clock)
            except FalsifiedError:
                continue
            return True
        return False

    def sweep(self, query: Query, null: float, clock: Clock) -> Sweep:
        """`null` is the quantity's value under no effect."""
        jobs = len(self.values) + 2
        steps = [self._step(query, v, clock.share(jobs - k)) for k, v in enumerate(self.values)]
        found = [step.estimate for step in steps if step.estimate]
        if not found:
            return Sweep(tuple(steps), None, None, None)
        is_above = found[0].interval.lower.outer > null

        def of_bounds(estimate: Estimate) -> _Clearance:
            end = estimate.interval.lower if is_above else -estimate.interval.upper
            is_settled = estimate.estimator == "cross-fit" or end.is_sharp
            inner = end.outer if is_settled else math.inf if end.inner is None else end.inner
            return _Clearance(*(at - (null if is_above else -null) for at in (end.outer, inner)))

        def of_limits(estimate: Estimate) -> _Clearance:
            assert estimate.confidence
            limits = estimate.confidence
            gap = limits.lower - null if is_above else null - limits.upper
            return _Clearance(gap, gap)

        def at(value: float) -> SweepStep:
            if not clock.left:
                raise _UndecidedError
            return self._step(query, value, clock.share(4))

        precision = _ESTIMATED if found[0].estimator == "cross-fit" else _EXACT
        zero = ZERO_MASS + SAME * abs(null)
        breakdown, bracket = _first_crossing(steps, at, of_bounds, zero, precision)
        ci_breakdown = None
        if all(estimate.confidence for estimate in found):
            ci_breakdown, ends = _first_crossing(steps, at, of_limits, zero, _ESTIMATED)
            # Out of time, the last value at which the limits exclude no effect errs safely.
            ci_breakdown = ends[0] if ends else ci_breakdown
        return Sweep(tuple(steps), breakdown, bracket, ci_breakdown)

    def _step(self, query: Query, value: float, clock: Clock) -> SweepStep:
        analyst = self._analyst(value)
        try:
            fitted = analyst.check(clock).fitted
            return SweepStep(value, analyst.answer(query, clock), fitted)
        except (FalsifiedError, UndefinedError):
            return SweepStep(value)


def _first_crossing(
    steps: Sequence[SweepStep],
    at: Callable[[float], SweepStep],
    measure: Callable[[Estimate], _Clearance],
    zero: float,
    precision: float,
) -> tuple[float | None, Range | None]:
    """The first value at which the margin is gone, or else two values that it lies between."""

    def margin(step: SweepStep) -> _Clearance:
        return measure(step.estimate) if step.estimate else _Clearance(math.inf, math.inf)

    first = next((k for k, step in enumerate(steps) if margin(step).proven <= zero), None)
    if first is None:
        return None, None
    gone = next((step for step in steps[first:] if margin(step).reached <= zero), steps[-1])
    before, after = steps[max(first - 1, 0)], gone
    if gone is not steps[first] or margin(gone).reached > zero:
        return None, (before.value, after.value)
    if first == 0:
        return after.value, None
    known = {step.value: step for step in (before, after)}

    def signed(value: float) -> float:
        nonlocal before, after
        step = known.get(value) or at(value)
        proven, reached = margin(step)
        if proven <= zero < reached:
            raise _UndecidedError
        before, after = (step, after) if proven > zero else (before, step)
        # A margin may stay at zero or be infinite, and Brent's method needs finite signs.
        return min(max(proven - 2 * zero * (proven <= zero), -1 / SAME), 1 / SAME)

    from scipy.optimize import brentq

    try:
        close = precision * abs(after.value - before.value)
        return float(brentq(signed, before.value, after.value, xtol=close, disp=False)), None
    except _UndecidedError:
        return None, (before.value, after.value)
