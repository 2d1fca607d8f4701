"""Array types, grouping, and the little sparse algebra that saves importing SciPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
# From this many columns, adding whole rows in a loop beats one pass over all entries.
_WIDE = 250


def group_rows(columns: Ints) -> tuple[Ints, Ints]:
    """The group of each row, and one row of each group; groups are in lexicographic order.

    Values are at least -1. With no columns, all rows are one group.
    """
    key = np.zeros(len(columns), dtype=np.int64)
    span = 1
    for column in columns.T:
        size = int(column.max(initial=0)) + 2
        if span * size >= 2**62:
            distinct, key = np.unique(key, return_inverse=True)
            span = len(distinct)
        key = key * size + (column + 1)
        span *= size
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    return group, first


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of `range(start, start + length)` for each pair."""
    offsets = np.cumsum(lengths) - lengths
    joined: Ints = np.repeat(starts - offsets, lengths)
    joined += np.arange(len(joined))
    return joined


def sum_by(group: Ints, values: Floats, size: int) -> Floats:
    """The sum of `values` within each of `size` groups. A second axis, of draws, is kept."""
    if values.ndim == 1:
        return np.bincount(group, values, size).astype(np.float64, copy=False)
    draws = values.shape[1]
    if draws > _WIDE:
        totals = np.zeros((size, draws))
        for number, row in zip(group.tolist(), values, strict=True):
            totals[number] += row
        return totals
    slots = (group[:, None] * draws + np.arange(draws)).ravel()
    return sum_by(slots, values.ravel(), size * draws).reshape(size, draws)


def renumber(keys: Ints) -> tuple[Ints, Ints]:
    """The rank of each non-negative key among the distinct ones, and those in order."""
    if keys.max(initial=0) > 8 * len(keys) + 1000:
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks, distinct
    is_present = np.bincount(keys) > 0
    return (np.cumsum(is_present) - 1)[keys], np.flatnonzero(is_present)


def scattered(values: Ints | Hashes) -> Hashes:
    """The finaliser of SplitMix64: a bijection that scatters nearby integers."""
    mixed: Hashes = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


class Partition:
    """Items sorted into parts, and numbered from zero within each in their old order."""

    def __init__(self, part: Ints, parts: int) -> None:
        self.part = part
        order = np.argsort(part, kind="stable")
        starts = np.searchsorted(part[order], np.arange(parts))
        self.members: list[Ints] = np.split(order, starts[1:])
        self.rank = np.empty_like(order)
        self.rank[order] = np.arange(len(order)) - starts[part[order]]


def components(item: Ints, items: int, lengths: Ints) -> Ints:
    """For each item, the least one that rows connect it to. Rows are runs of `item`, not empty."""
    label, starts = np.arange(items), np.cumsum(lengths) - lengths
    while True:
        own = label[item]
        least = np.repeat(np.minimum.reduceat(own, starts), lengths)
        if np.array_equal(own, least):
            return label
        np.minimum.at(label, own, least)
        while not np.array_equal(label, jumped := label[label]):
            label = jumped


@dataclass(frozen=True, eq=False)
class Sparse:
    """A matrix as a list of entries, in any order. Entries at one place add up."""

    row: Ints
    column: Ints
    value: Floats
    shape: tuple[int, int]

    @staticmethod
    def ones(row: Ints, column: Ints, shape: tuple[int, int]) -> "Sparse":
        return Sparse(row, column, np.ones(len(row)), shape)

    @staticmethod
    def stack(blocks: Sequence["Sparse"]) -> "Sparse":
        """One below another, as wide as the widest."""
        tops = np.cumsum([0, *(block.shape[0] for block in blocks)])
        return Sparse(
            np.concatenate([block.row + top for block, top in zip(blocks, tops, strict=False)]),
            np.concatenate([block.column for block in blocks]),
            np.concatenate([block.value for block in blocks]),
            (int(tops[-1]), max(block.shape[1] for block in blocks)),
        )

    @property
    def T(self) -> "Sparse":
        return Sparse(self.column, self.row, self.value, self.shape[::-1])

    def __abs__(self) -> "Sparse":
        return Sparse(self.row, self.column, np.abs(self.value), self.shape)

    def __matmul__(self, vector: Floats) -> Floats:
        """With a second axis, `vector` is many vectors."""
        return sum_by(self.row, (vector.take(self.column, axis=0).T * self.value).T, self.shape[0])

    @cached_property
    def _by_row(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.row, kind="stable")
        return order, np.searchsorted(self.row[order], np.arange(self.shape[0] + 1))

    def times(self, other: "Sparse") -> "Sparse":
        order, starts = other._by_row
        counts = starts[self.column + 1] - starts[self.column]
        picked = order[ranges(starts[self.column], counts)]
        value = np.repeat(self.value, counts) * other.value[picked]
        shape = (self.shape[0], other.shape[1])
        return Sparse(np.repeat(self.row, counts), other.column[picked], value, shape)

    def take(self, rows: Ints) -> "Sparse":
        return Sparse.ones(np.arange(len(rows)), rows, (len(rows), self.shape[0])).times(self)

    def blocks(self, rows: Partition, columns: Partition) -> list["Sparse"]:
        """The block of each part, if no entry joins two parts."""
        entries = Partition(rows.part[self.row], len(rows.members)).members
        row, column = rows.rank[self.row], columns.rank[self.column]
        return [
            Sparse(row[own], column[own], self.value[own], (len(down), len(across)))
            for own, down, across in zip(entries, rows.members, columns.members, strict=True)
        ]

    def merged(self) -> "Sparse":
        """With one entry at each place, sorted by row and then by column."""
        width = max(self.shape[1], 1)
        rank, places = renumber(self.row * width + self.column)
        value = sum_by(rank, self.value, len(places))
        row, column = np.divmod(places[value != 0], width)
        return Sparse(row, column, value[value != 0], self.shape)

    def row_sum(self, weights: Mapping[int, float]) -> tuple[Ints, Floats]:
        """The columns and values that are not zero in a weighted sum of a few rows."""
        rows, values = np.array(list(weights), np.int64), np.array(list(weights.values()))
        total = Sparse(np.zeros_like(rows), rows, values, (1, self.shape[0])).times(self).merged()
        return total.column, total.value
