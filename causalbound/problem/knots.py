"""The levels that stand in for a numeric variable, and how a number is shared among them.

A number between two knots is shared between them in proportion. With one uniform draw for each
unit, that is a monotone garbling that keeps every mean, so any model of the numbers gives a model
of the levels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, Sparse

# Each knot has three places: just below it, at it, and just above it.
BELOW, AT, ABOVE = -1, 0, 1


class Places(NamedTuple):
    """Points of the real line. A side of BELOW or ABOVE is as close to the value as one likes."""

    value: Floats
    side: Ints


@dataclass(frozen=True, eq=False)
class Knots:
    # Ascending. The first and the last are the ends of the range.
    values: Floats
    # Whether the numbers just below each knot, and those just above it, have another level than it.
    cut_below: Bools
    cut_above: Bools
    # If no mean is read, all numbers between two knots have one level: a bin.
    keeps_means: bool
    # Whether each end of the range is open. Its knot then lies far from the data, and stands for
    # a direction.
    is_open: tuple[bool, bool]

    @cached_property
    def places(self) -> Places:
        """The three places of each knot in order, without the two that are outside the range."""
        sides = np.tile([BELOW, AT, ABOVE], len(self.values))
        return Places(np.repeat(self.values, 3)[1:-1], sides[1:-1])

    @cached_property
    def level(self) -> Ints:
        """The level of each place."""
        between = np.full(len(self.values), self.keeps_means)
        steps = np.column_stack([self.cut_above, between, np.roll(self.cut_below, -1)])[:-1]
        return np.concatenate([[0], np.cumsum(steps)])

    @cached_property
    def spans(self) -> tuple[Places, Places]:
        """The least and the greatest number that each level can come from."""
        value, side = self.places
        levels = np.arange(self.level[-1] + 1)
        first, last = (np.searchsorted(self.level, levels, end) for end in ("left", "right"))
        # A place beside a knot takes a share of all numbers up to the next knot.
        first, last = first - (side[first] == BELOW), last - 1 + (side[last - 1] == ABOVE)
        low, high = value[first], value[last]
        if self.is_open[0]:
            low[first <= 1] = -np.inf
        if self.is_open[1]:
            high[last >= len(value) - 2] = np.inf
        return Places(low, side[first]), Places(high, side[last])

    @cached_property
    def scores(self) -> Floats:
        """Each level's knot. A bin, which no mean reads, has the knot below it."""
        return self.places.value[np.flatnonzero(np.diff(self.level, prepend=-1))]

    @property
    def open_levels(self) -> tuple[int, ...]:
        """The levels that stand for an open end. No observed unit can have one."""
        ends = zip((0, int(self.level[-1])), self.is_open, strict=True)
        return tuple(level for level, is_open in ends if is_open and self.keeps_means)

    @property
    def labels(self) -> tuple[str, ...]:
        """Each level's knot, or its bin."""
        if self.keeps_means:
            levels = np.flatnonzero(np.diff(self.level, prepend=-1))
            is_alone = np.bincount(self.level) == 1
            signs = np.array(["<", "", ">"])[self.places.side[levels] * is_alone + 1]
            labels = [f"{sign}{knot:.7g}" for sign, knot in zip(signs, self.scores, strict=True)]
            for level in self.open_levels:
                labels[level] = "inf" if level else "-inf"
            return tuple(labels)
        return tuple(
            f"{a:.7g}" if a == b else f"{'[('[left]}{a:.7g}, {b:.7g}{'])'[right]}"
            for a, left, b, right in zip(*self.spans[0], *self.spans[1], strict=True)
        )

    def shares(self, numbers: Floats) -> Sparse:
        """The share of each number, a row, in each level, a column.

        A number beyond the range counts as its end. None is shared with an open end.
        """
        values, rows = self.values, np.arange(len(numbers))
        shape = len(numbers), int(self.level[-1]) + 1
        low, high = (int(is_open and self.keeps_means) for is_open in self.is_open)
        numbers = np.clip(numbers, values[low], values[-1 - high])
        knot = np.searchsorted(values, numbers, "right") - 1
        inside = np.flatnonzero(numbers > values[knot])
        place = 3 * knot
        place[inside] += 1
        if not self.keeps_means:
            return Sparse.ones(rows, self.level[place], shape)
        left = knot[inside]
        upper = (numbers[inside] - values[left]) / np.diff(values)[left]
        share = np.concatenate([np.ones(len(numbers)), upper])
        share[inside] -= upper
        places = np.concatenate([place, place[inside] + 1])
        return Sparse(np.concatenate([rows, inside]), self.level[places], share, shape)
