"""The allocation step: each unit of an event is given to one of its classes, by their masses."""

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Bools, Floats

# A running sum of millions of shares is right to within this, so no point falls in another event.
_MARGIN = 1e-7


class Allocation:
    def __init__(self, events: Bools, counts: Floats) -> None:
        # Only whole units can be allocated.
        self._counts = np.rint(counts).astype(np.int64)
        # Each row ends with the classes of its event, since the last takes what rounding leaves.
        order = np.argsort(events, axis=1, kind="stable")
        self._members = order[:, order.shape[1] - events.sum(axis=1).max(initial=1) :]
        self._is_member = np.take_along_axis(events, self._members, axis=1)
        self._by_unit = self._counts.sum() < self._members.size / 2

    @property
    def work(self) -> int:
        """The cost of one allocation, in random numbers."""
        size = self._members.size
        return size // 4 + int(self._counts.sum()) if self._by_unit else size

    def __call__(self, mass: Floats, rng: Generator) -> Floats:
        """The units of each class, with a row for each chain."""
        slots = (self._members + mass.shape[1] * np.arange(len(mass))[:, None, None]).ravel()
        odds = mass.take(self._members, axis=1) * self._is_member
        odds /= odds.sum(axis=2, keepdims=True)
        if not self._by_unit:
            units = rng.multinomial(self._counts, odds).ravel()
            return np.bincount(slots, units, mass.size).reshape(mass.shape).astype(float)
        # Each event of each chain takes up one unit of a line, on which points are dropped.
        starts = np.repeat(
            np.arange(len(mass) * len(self._counts)), np.tile(self._counts, len(mass))
        )
        points = starts + rng.uniform(_MARGIN, 1 - _MARGIN, len(starts))
        picked = slots[np.searchsorted(odds.cumsum(), points)]
        return np.bincount(picked, minlength=mass.size).reshape(mass.shape).astype(float)
