"""The estimate and the confidence limit of a lower bound. An upper one is that of the negation."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from causalbound.statistics.estimation.goals import ONE, Combination, GoalRatio, combined
from causalbound.statistics.estimation.laws import Laws
from causalbound.statistics.estimation.moments import Moments
from causalbound.statistics.estimation.scores import Scores
from causalbound.tolerances import SAME

# A search for a ratio's end takes steps that grow by this factor, and gives up after so many.
_GROWTH, _STEPS = 3.0, 16
# Where each step solves LPs anew, a root is found to this share of the last step.
_ROUGHLY = 1e-3


class Bounder(Protocol):
    """Bounds combinations of goals from below."""

    @property
    def laws(self) -> Laws: ...

    def scores(self, combination: Combination) -> Scores:
        """Scores whose mean estimates a valid lower bound."""

    def predicted(self, combination: Combination) -> float:
        """The sharp lower bound, were the laws true."""

    def is_identified(self, combination: Combination) -> bool: ...

    def floor(self, combination: Combination) -> float:
        """The least that it can be before any data."""


class Limit(NamedTuple):
    estimate: float
    limit: float


def lower_end(
    bounder: Bounder, quotient: GoalRatio, floor: float, tail: float, plug_in: float | None = None
) -> Limit:
    """`floor` is the least that the quotient can be, and `tail` the chance that the limit errs.

    The limit also holds `plug_in`, with the same margin. At a kink the plug-in may err inwards
    while cross-fitting does not, or the other way round.
    """
    above, below = quotient
    if below != {ONE: 1.0}:
        return _ratio_end(bounder, quotient, floor, tail, plug_in)
    moments = Moments(bounder.laws, [bounder.scores(above)])
    estimate = float(moments.means[0])
    centre = estimate if plug_in is None else min(estimate, plug_in)
    return Limit(max(estimate, floor), max(centre - moments.reach([1.0], tail), floor))


def _ratio_end(
    bounder: Bounder, quotient: GoalRatio, floor: float, tail: float, plug_in: float | None
) -> Limit:
    """Fieller's method: the largest r at which N - r D >= 0, as estimated and beyond doubt."""
    above, below = quotient
    if not (is_certain := bounder.floor(below) >= 0):
        flipped = combined((-1.0, below))
        if bounder.predicted(flipped) > bounder.predicted(below):
            above, below = combined((-1.0, above)), flipped
        side = lower_end(bounder, GoalRatio(below, {ONE: 1.0}), bounder.floor(below), tail)
        if side.estimate < 0:
            return Limit(floor, floor)
        is_certain = side.limit >= 0
    size = -bounder.predicted(combined((-1.0, below)))
    start = plug_in if plug_in is not None else bounder.predicted(above) / (size or 1.0)
    if not math.isfinite(start):
        return Limit(start, floor)

    def at(ratio: float) -> Scores:
        return bounder.scores(combined((1.0, above), (-ratio, below)))

    is_linear = bounder.is_identified(below)
    # An identified denominator needs no multipliers of its own, so one choice serves every ratio.
    both = Moments(bounder.laws, [at(start), bounder.scores(below)]) if is_linear else None

    def excess(ratio: float) -> tuple[float, float]:
        """The estimate of the least N - r D, and its distance from its lower limit."""
        moments = both or Moments(bounder.laws, [at(ratio)])
        weights = [1.0, start - ratio] if both else [1.0]
        return float(moments.means @ weights), moments.reach(weights, tail)

    mean, reach = excess(start)
    step, close = max(abs(mean) + reach, SAME) / (size or 1.0), SAME if both else _ROUGHLY
    if plug_in is not None:
        estimate, surplus = plug_in, max(mean, 0.0)
    elif both and both.means[1] > 0:
        estimate, surplus = start + mean / float(both.means[1]), 0.0
    else:
        estimate, surplus = _largest(lambda r: excess(r)[0], start, step, floor, close), 0.0
    if not is_certain or estimate <= floor:
        return Limit(max(estimate, floor), floor)

    def margin(ratio: float) -> float:
        mean, reach = excess(ratio)
        return mean - reach - surplus * (mean > 0)

    if both and (slope := float(both.means[1])) > 0:
        # While the denominator is clearly positive, moving by the margin converges from above.
        limit = estimate
        for _ in range(_STEPS):
            limit += (move := margin(limit) / slope)
            if abs(move) <= _ROUGHLY**2 * (estimate - limit):
                return Limit(estimate, max(limit, floor))
    return Limit(estimate, _largest(margin, estimate, step, floor, close, estimate))


def _largest(
    margin: Callable[[float], float],
    start: float,
    step: float,
    floor: float,
    close: float,
    ceiling: float = math.inf,
) -> float:
    """The largest ratio whose margin is not negative, or the floor if none is found."""
    from scipy.optimize import brentq

    known: dict[float, float] = {}

    def signed(ratio: float) -> float:
        # Where the denominator may vanish the margin stays at zero, which counts as holding.
        if ratio not in known:
            known[ratio] = margin(ratio) + SAME * step
        return known[ratio]

    near, holds = start, signed(start) >= 0
    for steps in range(_STEPS):
        far = min(max(start + (1 if holds else -1) * step * _GROWTH**steps, floor), ceiling)
        if far == near:
            break
        if (signed(far) >= 0) != holds:
            return float(brentq(signed, near, far, xtol=close * abs(far - near), disp=False))
        near = far
    return near if holds else floor
