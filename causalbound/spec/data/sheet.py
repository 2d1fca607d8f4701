"""A table's rows, wherever they come from: a header, and batches of cells read by column."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Bools, Ints
from causalbound.errors import InvalidError, Location
from causalbound.spec.words import as_text

# The cells of one column: numbers, or UTF-8 bytes.
Cells = NDArray[Any]
# Longer cells are cut short, and refused if their column is used.
MAX_CELL_BYTES = 250
BATCH_ROWS = 50_000
# The rows by which number formats and the kind of table are judged.
HEAD_ROWS = 5_000


@dataclass(frozen=True)
class Batch:
    """Some rows of a sheet, in order. A column costs nothing until it is asked for."""

    # The line of each row in its file or, where there are no lines, its number from 1.
    lines: Ints
    # `read(column, rows)` gives the cells, so `rows` are positions in whatever holds them.
    rows: Ints
    read: Callable[[int, Ints], Cells]

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, which: slice | Bools) -> "Batch":
        return Batch(self.lines[which], self.rows[which], self.read)

    def column(self, index: int) -> Cells:
        return self.read(index, self.rows)

    def row(self, row: int, columns: Iterable[int]) -> list[str]:
        """The text of one row in some columns."""
        return [texts(self.read(column, self.rows[[row]]))[0] for column in columns]


@dataclass(frozen=True)
class Sheet:
    """A header and the rows below it, which can be read once."""

    # The place of the header.
    where: Location
    header: Sequence[str]
    batches: Iterator[Batch]
    delimiter: str = ","
    # False for a data frame, and for rows given in Python.
    has_lines: bool = True
    # Whether people lay such a file out by hand, with units, totals and empty rows.
    is_hand_made: bool = False
    # The value labels of Stata and SPSS, by column.
    labels: Mapping[int, Mapping[float | str, str]] = field(default_factory=dict)
    # The categories of each ordered column of a frame, lowest first.
    orders: Mapping[int, Sequence[str]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    # The lines that held delimiters and nothing else, noted as they are met.
    empty_rows: list[int] = field(default_factory=list)

    def at(self, line: int) -> Location:
        """The place of a row, from its item in `Batch.lines`."""
        if self.has_lines:
            return Location(self.where.file, int(line))
        return Location(f"{self.where.file}, row {line}")

    def error(self, line: int, message: str) -> InvalidError:
        return InvalidError(message, self.at(line))


def as_cells(words: Iterable[str]) -> Cells:
    """Some words as UTF-8 bytes, cut off just past the limit."""
    return np.array([word.encode(errors="replace")[: MAX_CELL_BYTES + 1] for word in words], "S")


def texts(cells: Cells) -> list[str]:
    """Some cells as text, without the spaces round them."""
    return [as_text(cell).strip() for cell in cells.tolist()]


def batch_of(lines: Sequence[int], rows: Sequence[Sequence[str]]) -> Batch:
    """The batch of some rows of text, which stand on these lines."""

    def read(index: int, which: Ints) -> Cells:
        return as_cells([rows[row][index] for row in which.tolist()])

    return Batch(np.array(lines, np.int64), np.arange(len(rows)), read)


def distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The distinct cells as text, and each cell's position among them."""
    if len(cells) < 200 and cells.dtype.kind == "S":
        seen: dict[bytes, int] = {}
        codes = [seen.setdefault(cell, len(seen)) for cell in cells.tolist()]
        return [as_text(cell).strip() for cell in seen], np.array(codes, np.int64)
    if cells.dtype.kind != "S" or cells.itemsize > 8:
        values = np.unique(cells)
        return texts(values), np.searchsorted(values, cells)
    if cells.itemsize > 2:
        # Short text sorts much faster as integers.
        keys = cells.astype("S8").view(np.uint64)
        values = np.unique(keys)
        return texts(values.view("S8")), np.searchsorted(values, keys)
    keys = cells.view(f"u{cells.itemsize}")
    present = np.bincount(keys) > 0
    values = np.flatnonzero(present).astype(keys.dtype)
    return texts(values.view(cells.dtype)), (np.cumsum(present) - 1).take(keys)
