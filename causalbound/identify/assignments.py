"""Lists of assignments to the indices of sums. They stand in for dense tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Ints, group_rows, ranges
from causalbound.errors import TooLargeError
from causalbound.identify.tables import stacked
from causalbound.problem.expression import Index

# The most entries (assignments times indices) that a sum may hold at once.
MAX_ENTRIES = 20_000_000


@dataclass(frozen=True, eq=False)
class Assignments:
    rows: int
    levels: Mapping[Index, Ints]

    def at(self, row: int) -> dict[Index, int]:
        return {index: int(column[row]) for index, column in self.levels.items()}

    def take(self, rows: Ints, indices: Iterable[Index] | None = None) -> "Assignments":
        kept = self.levels if indices is None else indices
        return Assignments(len(rows), {index: self.levels[index][rows] for index in kept})

    def groups(self, indices: Iterable[Index]) -> tuple[Ints, Ints]:
        """The group of each row by these indices, and one row of each group."""
        return group_rows(stacked([self.levels[index] for index in indices], self.rows))

    def match(self, other: "Assignments") -> tuple[Ints, Ints, int]:
        """Group numbers for the rows of both lists by the indices they share, and their count."""
        shared = [index for index in other.levels if index in self.levels]
        if not shared:
            return np.zeros(self.rows, np.int64), np.zeros(other.rows, np.int64), 1
        both = {
            index: np.concatenate([self.levels[index], other.levels[index]]) for index in shared
        }
        group, first = Assignments(self.rows + other.rows, both).groups(shared)
        return group[: self.rows], group[self.rows :], len(first)

    def join(self, other: "Assignments") -> tuple["Assignments", Ints]:
        """Every pair of rows that agree, and the row of this list that each comes from."""
        mine, theirs, size = self.match(other)
        counts = np.bincount(theirs, minlength=size)
        fresh = [index for index in other.levels if index not in self.levels]
        if int(counts[mine].sum()) * (len(self.levels) + len(fresh)) > MAX_ENTRIES:
            raise TooLargeError(
                f"a sum in the expression needs more than {MAX_ENTRIES:,} entries at once: "
                "use fewer variables or fewer levels"
            )
        origin = np.repeat(np.arange(self.rows), counts[mine])
        starts = np.cumsum(counts) - counts
        partner = np.argsort(theirs, kind="stable")[ranges(starts[mine], counts[mine])]
        levels = {**self.take(origin).levels, **other.take(partner, fresh).levels}
        return Assignments(len(origin), levels), origin


SCALAR = Assignments(1, {})
