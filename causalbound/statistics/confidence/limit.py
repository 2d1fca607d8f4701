"""One confidence limit: a low quantile, over the splits, of a lower bound.

An upper limit is the lower limit of the negated query.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from causalbound.arrays import Floats
from causalbound.solve.clock import Clock
from causalbound.statistics.confidence.splits import FALLBACK, Halves, Splitter, Weights, at_draws

# The splits over which the slopes are averaged.
_PILOT = 16
# A quantile is read directly only with so many splits beyond it.
_BEYOND = 5
# Beyond this many times the bound, a limit owes its size to FALLBACK and stands for infinity.
FAR = 0.01 / FALLBACK
_ZERO = 1e-12


class Bounder(Protocol):
    """Bounds a mix of goals from below: the query, or a numerator and a denominator."""

    # The numbers that one split takes.
    size: int

    def bounds(self, halves: Halves, clock: Clock) -> Callable[[Sequence[float]], Floats]:
        """For each split; NaN where there is none."""

    def slopes(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Weights:
        """What one more unit in each cell adds to the bound."""


class Limit(NamedTuple):
    value: float
    # The estimating half that gives it.
    data: Weights


@dataclass(frozen=True)
class Study:
    splitter: Splitter
    halves: Halves
    # The probability with which a limit may be wrong.
    tail: float
    clock: Clock

    def limit(self, bounder: Bounder, mix: Sequence[float], bound: float = math.inf) -> Limit:
        """`bound` is the estimate, if there is one."""
        data, bounds = self._bounds(bounder, mix, bound)
        return self._at_quantile(data, bounds(mix))

    def ratio_limit(
        self, bounder: Bounder, signs: Sequence[float], bound: float, floor: float
    ) -> Limit:
        """Fieller's method: the largest r, up to `bound`, that leaves N - r D >= 0 beyond doubt.

        `signs` are those to give N and D, so that D is not negative.
        """
        data, bounds = self._bounds(bounder, [signs[0], -bound * signs[1]], 0.0)

        def excess(ratio: float) -> Limit:
            return self._at_quantile(data, bounds([signs[0], -ratio * signs[1]]))

        good, at_good = bad, at_bad = bound, excess(bound)
        step = 0.1 * (abs(bound) or 1.0)
        while at_good.value < -_ZERO:
            if good <= floor or step > FAR * max(1.0, abs(bound)):
                return at_good._replace(value=floor)
            bad, at_bad, good, step = good, at_good, max(bound - step, floor), 4 * step
            at_good = excess(good)
        while bad - good > 0.01 * (bound - good) + _ZERO * max(1.0, abs(bound)):
            # False position, kept off the ends. Where D may vanish the excess stays at zero.
            share = at_good.value / (at_good.value - at_bad.value)
            share = min(max(share, 0.05), 0.95) if share > 1e-6 else 0.5
            middle = good + share * (bad - good)
            if (found := excess(middle)).value < -_ZERO:
                bad, at_bad = middle, found
            else:
                good, at_good = middle, found
        return at_good._replace(value=good)

    def _bounds(
        self, bounder: Bounder, mix: Sequence[float], estimate: float
    ) -> tuple[Weights, Callable[[Sequence[float]], Floats]]:
        choosing, estimating = self.halves
        pilot = Halves(at_draws(choosing, slice(_PILOT)), self.splitter.nearby(_PILOT))
        slopes = bounder.slopes(pilot, mix, self.clock)
        data = self.splitter.with_adverse_units(estimating, slopes)
        solved = bounder.bounds(Halves(choosing, data), self.clock)
        first = solved(mix)
        noise = self.splitter.lone_noise(slopes, next(iter(data.values())).shape[1])
        # The estimate has the bias of its curvature once, and the splits have it again.
        adverse = sum(slopes[table] @ (data[table] - estimating[table]) for table in slopes)
        noise -= 2 * _bias(first - adverse, estimate)
        return data, lambda other: (first if other == mix else solved(other)) + noise

    def _at_quantile(self, data: Weights, bounds: Floats) -> Limit:
        """With too few splits, the tail is taken to be exponential, which errs outwards."""
        bounds = np.where(np.isnan(bounds), -np.inf, bounds)
        order = np.argsort(bounds, kind="stable")
        rank = math.floor(self.tail * (len(bounds) + 1))
        split = order[max(rank, _BEYOND) - 1]
        value = float(bounds[split])
        if rank < _BEYOND and math.isfinite(value):
            stretch = math.log(2 * self.tail) / math.log(2 * _BEYOND / (len(bounds) + 1))
            value -= (stretch - 1) * (float(bounds[order[len(order) // 2]]) - value)
        return Limit(value, at_draws(data, slice(split, split + 1)))


def _bias(bounds: Floats, estimate: float) -> float:
    """How far the splits lie above the estimate. Within a split and its mirror, noise cancels."""
    pairs = len(bounds) // 2
    means = (bounds[:pairs] + bounds[-pairs:]) / 2
    means = means[np.isfinite(means)]
    return max(float(np.median(means)) - estimate, 0.0) if len(means) else 0.0
