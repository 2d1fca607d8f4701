"""Dinkelbach's method (1967) for the least value of a ratio N / D, where D is never negative.

Start from the ratio r of any model, and minimise `N - r D`. If that is not negative, no model has a
lower ratio. Otherwise the minimiser has one, and is the next start. Only costs change from step to
step, and no floor is put under D.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from causalbound.arrays import Bools, Floats, Ints

# The method is Newton's, and seldom takes ten steps.
_MAX_STEPS = 100


class Dinkelbach:
    """The search for one least ratio, or for one at each of many draws.

    Each step of iterating gives the draws that are still open. The caller minimises
    `N - ratios[draws] * D` and `offer`s what it found. Without an offer, the search ends.
    """

    def __init__(self, ratios: ArrayLike) -> None:
        # The least found so far: minus infinity if there is no least, and NaN if a step failed.
        self.ratios: Floats = np.array(ratios, dtype=float, ndmin=1)
        # The draws that the next step is for.
        self._open = self._current = np.arange(len(self.ratios))

    def __iter__(self) -> Iterator[Ints]:
        for _ in range(_MAX_STEPS):
            if not len(self._open):
                return
            self._current, self._open = self._open, self._open[:0]
            yield self._current

    def offer(self, above: ArrayLike, below: ArrayLike, tolerance: ArrayLike) -> Bools:
        """Takes N and D at a model of each draw of this step. Returns which lowered the ratio.

        One does if `N - r D` is below `-tolerance`. Give a D that is only rounding as zero: models
        near one with a negative N and no D have ratios without a lower limit.
        """
        draws, (above, below) = self._current, np.atleast_1d(above, below)
        excess = above - self.ratios[draws] * below
        is_lower = excess < np.negative(tolerance)
        goes_on: Bools = is_lower & (below > 0)
        self.ratios[draws[np.isnan(excess)]] = np.nan
        self.ratios[draws[is_lower]] = -np.inf
        self._open = draws[goes_on]
        self.ratios[self._open] = above[goes_on] / below[goes_on]
        return goes_on
