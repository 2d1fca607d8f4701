"""What it costs to move each cell: convex functions, cut into straight pieces for an LP."""

from typing import Protocol

import numpy as np

from causalbound.arrays import Floats
from causalbound.solve.nonlinear.descent import PiecewiseCost
from causalbound.tolerances import SAME

# Where the pieces end on each side of their centre, in standard errors at a width of one.
_STEPS = np.array([0.25, 0.5, 1.0, 1.75, 3.0, 6.0])
_GRID = np.concatenate([-_STEPS[::-1], [0.0], _STEPS])
# The steepest slope, which is that of a cell with units and no probability.
STEEPEST = 1e5


class Loss(Protocol):
    observed: Floats

    def pieces(self, centre: Floats, width: float) -> PiecewiseCost:
        """For each cell, the ends of its pieces, from 0 to 1, and their slopes."""

    def distance(self, shares: Floats, other: Floats) -> float:
        """The largest move of a cell, on the scale of `width`."""

    def misfit(self, shares: Floats) -> Floats:
        """The loss of each cell at these shares, which is never negative."""


class Deviance:
    """Twice the log-likelihood that is lost, given each cell's count and its multinomial's."""

    def __init__(self, counts: Floats, sizes: Floats) -> None:
        self.counts, self.sizes, self.observed = counts, sizes, counts / sizes
        # The standard error of the square root of a share, whatever the share.
        self._error = 0.5 / np.sqrt(sizes)
        self._weight = sizes / np.sqrt(sizes.min() * sizes.max())

    def pieces(self, centre: Floats, width: float) -> PiecewiseCost:
        roots = np.sqrt(centre.clip(0, 1))[:, None] + width * self._error[:, None] * _GRID
        # With an end at the observed share, a cell that need not move stays exactly there.
        ends = np.column_stack([0 * centre, roots.clip(0, 1) ** 2, self.observed, 1 + 0 * centre])
        ends.sort(axis=1)
        middles = np.maximum(ends[:, 1:] + ends[:, :-1], 1e-200) / 2
        slopes = self._weight[:, None] * (1 - self.observed[:, None] / middles)
        return PiecewiseCost(ends, np.maximum(slopes, -STEEPEST))

    def distance(self, shares: Floats, other: Floats) -> float:
        return float((abs(np.sqrt(shares.clip(0)) - np.sqrt(other.clip(0))) / self._error).max())

    def misfit(self, shares: Floats) -> Floats:
        expected, seen = self.sizes * shares.clip(0), self.counts > 0
        lost = expected - self.counts
        with np.errstate(divide="ignore"):
            lost[seen] += self.counts[seen] * np.log(self.counts[seen] / expected[seen])
        return np.asarray(np.maximum(2 * lost, 0.0))


class Rounding:
    """Slight within the range that a cell's digits allow, and steep outside it."""

    def __init__(self, weights: Floats, totals: Floats, own: Floats, total: Floats) -> None:
        """`own` and `total` are the roundings of the weights and of the totals."""
        self.observed = weights / totals
        least, most = np.maximum(weights - own, 0.0), weights + own
        rest, spare = totals - weights, total - own
        self.low = least / np.maximum(least + rest + spare, 1e-300) * (1 - SAME)
        high = most / np.maximum(most + np.maximum(rest - spare, 0.0), 1e-300)
        self.high = np.minimum(high * (1 + SAME), 1.0)

    def pieces(self, centre: Floats, width: float) -> PiecewiseCost:
        low, at, high = self.low, self.observed, self.high
        ends = np.column_stack([0 * at, low, (low + at) / 2, at, (at + high) / 2, high, 1 + 0 * at])
        return PiecewiseCost(ends, np.tile([-1e3, -0.3, -0.1, 0.1, 0.3, 1e3], (len(at), 1)))

    def distance(self, shares: Floats, other: Floats) -> float:
        return 0.0

    def misfit(self, shares: Floats) -> Floats:
        return np.maximum(np.maximum(self.low - shares, shares - self.high) - 1e-12, 0.0)
