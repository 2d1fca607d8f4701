"""Data frames, read through what their libraries have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Floats, Ints
from causalbound.errors import InvalidError, Location
from causalbound.spec.data.header import header_names
from causalbound.spec.data.sheet import BATCH_ROWS, Batch, Cells, Sheet, as_cells
from causalbound.spec.words import as_text


def read_frame(frame: Any, where: Location) -> Sheet:
    """The sheet of a pandas, polars or pyarrow table, a record array, or a mapping of columns."""
    keys = getattr(frame, "column_names", None) or getattr(frame, "columns", frame)
    if isinstance(frame, np.ndarray):
        keys = frame.dtype.names
    try:
        columns = [frame[key] for key in keys]
        (size,) = {len(column) for column in columns}
        is_table = not any(isinstance(column, str | Mapping) for column in columns)
    except (TypeError, ValueError, IndexError, KeyError):
        is_table = False
    if not is_table:
        message = (
            "'data' should be a file, a list of rows, or a data frame with columns of one length. "
            "Keys such as 'count' stand beside it."
        )
        raise InvalidError(message, where)
    header = [name for key in keys for name in header_names([str(key)])]
    orders = {index: order for index, it in enumerate(columns) if (order := _order(it))}
    return Sheet(where, header, slices(columns, size, 0), has_lines=False, orders=orders)


def slices(columns: Sequence[Any], size: int, before: int) -> Iterator[Batch]:
    """The batches of some columns that have `size` rows, and `before` rows above them."""

    def read(index: int, rows: Ints) -> Cells:
        start, stop = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        cells = _cells(getattr(columns[index], "iloc", columns[index])[start:stop])
        return cells if len(cells) == len(rows) else cells[rows - start]

    for first in range(0, size, BATCH_ROWS):
        rows = np.arange(first, min(first + BATCH_ROWS, size))
        yield Batch(before + rows + 1, rows, read)


def _order(column: Any) -> list[str]:
    """The categories of a column, lowest first, if they are ordered."""
    kind = getattr(column, "dtype", None)
    if type(kind).__name__ == "Enum" or getattr(kind, "ordered", False):  # polars or pandas
        return list(map(as_text, column.dtype.categories))
    if getattr(getattr(column, "type", None), "ordered", False):  # Arrow
        chunks = getattr(column, "chunks", [column])
        return [as_text(item) for chunk in chunks[:1] for item in chunk.dictionary.to_pylist()]
    return []


def _cells(column: Any) -> Cells:
    if hasattr(getattr(column, "type", None), "index_type"):
        # Arrow would hand numpy a category in place of each null.
        column = column.cast(column.type.value_type)
    if isinstance(column, np.ma.MaskedArray):
        cells = _cells(column.data)
        return np.where(
            np.ma.getmaskarray(column), b"" if cells.dtype.kind == "S" else np.nan, cells
        )
    values = np.asarray(column, object if isinstance(column, list | tuple) else None)
    if values.dtype.kind == "b":
        return values.astype(np.int8)
    if values.dtype.kind in "iu":
        return values
    if values.dtype.kind == "f":
        return _widened(values) if values.itemsize < 8 else values.astype(np.float64, copy=False)
    items = values.tolist()
    if float in (kinds := set(map(type, items))) and kinds <= {float, int, type(None)}:
        return np.array(items, np.float64)
    try:
        codes = {item: code for code, item in enumerate(set(items))}
    except TypeError:  # Lists and the like, which no level will match.
        return as_cells(map(as_text, items))
    return as_cells(map(as_text, codes))[[codes[item] for item in items]]


def _widened(narrow: NDArray[np.floating[Any]]) -> Floats:
    """The shortest decimals that round to these short floats: 3.2, and not 3.2000000477."""
    exact = narrow.astype(np.float64)
    result, precision = exact, np.finfo(narrow.dtype).precision
    with np.errstate(all="ignore"):
        magnitude = np.floor(np.log10(np.abs(exact)))
        for digits in range(precision + 3, precision - 1, -1):
            # Dividing by a power of ten is exact to the last bit, unlike multiplying by 0.1.
            places = digits - 1 - magnitude
            up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
            rounded = np.rint(exact * up / down) * down / up
            result = np.where(rounded.astype(narrow.dtype) == narrow, rounded, result)
    # A whole number is its own label, even where a shorter one would round to it.
    return np.where(exact == np.rint(exact), exact, result)
