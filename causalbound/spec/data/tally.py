"""Rows counted into distinct cells, in memory that grows with the cells and not the rows.

Rows that hold a numeric variable are kept as they are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Floats, group_rows, sum_by
from causalbound.errors import Location, TooLargeError

# Distinct rows times columns.
MAX_TABLE_ENTRIES = 50_000_000
# Merging costs a sort, so this many entries may wait for one.
WAITING_ENTRIES = 1 << 23
# What is summed for each row: rows of the file, units, mass, squared survey weights, rounding.
ROWS, UNITS, MASS, SQUARES, ROUNDING = SUMS = range(5)


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table."""

    # Integers are codes of labels or clusters, and floats are the values of a numeric variable.
    columns: Sequence[NDArray[Any]]
    sums: Floats

    @property
    def entries(self) -> int:
        return len(self.sums) * len(self.columns)

    @property
    def has_numbers(self) -> bool:
        return any(column.dtype.kind == "f" for column in self.columns)


@dataclass
class Tally:
    """The rows read so far, merged from time to time."""

    where: Location
    chunks: list[Chunk] = field(default_factory=list)
    # The entries of all chunks together.
    entries: int = 0

    def add(self, columns: Sequence[NDArray[Any]], amounts: Sequence[Floats]) -> None:
        """Takes in some rows. `amounts` holds each row's share of each of the `SUMS`."""
        if all(column.dtype.kind == "i" for column in columns):
            sizes = [int(column.max()) + 2 for column in columns]
            if (grid := math.prod(sizes)) < len(amounts[ROWS]):
                # Few possible cells can be counted without sorting.
                key = np.zeros(len(amounts[ROWS]), np.int64)
                for column, size in zip(columns, sizes, strict=True):
                    key *= size
                    key += column + 1
                totals = [sum_by(key, amount, grid) for amount in amounts]
                present = np.flatnonzero(totals[ROWS])
                columns = [column - 1 for column in np.unravel_index(present, sizes)]
                amounts = [total[present] for total in totals]
        self.chunks.append(Chunk(columns, np.array(amounts).T))
        self.entries += self.chunks[-1].entries
        if self.entries > max(3 * self.chunks[0].entries, WAITING_ENTRIES):
            self.merge()

    def merge(self) -> None:
        """Makes one row of the rows that agree, unless there are numbers among them."""
        if not self.chunks[-1].has_numbers:
            parts = zip(*(chunk.columns for chunk in self.chunks), strict=True)
            columns = np.array([np.concatenate(part) for part in parts])
            group, first = group_rows(columns.T)
            sums = sum_by(group, np.concatenate([chunk.sums for chunk in self.chunks]), len(first))
            self.chunks = [Chunk(list(columns.take(first, axis=1)), sums)]
            self.entries = self.chunks[0].entries
        if self.entries > MAX_TABLE_ENTRIES:
            message = (
                f"a table may have {MAX_TABLE_ENTRIES:,} entries (distinct rows times columns). "
                "Use fewer variables or rows."
            )
            raise TooLargeError(message, self.where)
