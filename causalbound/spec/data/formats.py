"""Parquet, Stata, SPSS and workbooks, through the libraries of the `files` extra."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from causalbound.errors import InvalidError, Location
from causalbound.spec.data.frames import read_frame, slices
from causalbound.spec.data.header import MAX_TITLE_LINES, check_title, header_names, score
from causalbound.spec.data.sheet import BATCH_ROWS, Batch, Sheet, batch_of
from causalbound.spec.words import listed


def _parquet(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)

    def batches() -> Iterator[Batch]:
        before = 0
        for part in file.iter_batches(BATCH_ROWS):
            yield from slices(part.columns, len(part), before)
            before += len(part)

    return Sheet(Location(path), header_names(file.schema_arrow.names), batches())


def _statistical(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    import pyreadstat

    read = pyreadstat.read_dta if path.lower().endswith(".dta") else pyreadstat.read_sav
    columns, about = read(io.BytesIO(stream.read()), output_format="dict")
    labels: list[Any] = [about.variable_value_labels.get(name, {}) for name in columns]
    return replace(read_frame(columns, Location(path)), labels=dict(enumerate(labels)))


def _workbook(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(stream)
    found = []
    for name in book.sheet_names:
        rows = _sheet_rows(book, name, has_merges=not path.lower().endswith(".ods"))
        if merits := [score(row, wanted) for row in rows[: MAX_TITLE_LINES + 1]]:
            found.append((max(merits), merits.index(max(merits)), name, rows))
    if not found:
        raise InvalidError("the workbook is empty.", Location(path))
    merit, start, _, rows = max(found, key=lambda sheet: sheet[0])
    rivals = [sheet[2] for sheet in found if sheet[0] == merit == len(wanted) > 0]
    if len(rivals) > 1:
        message = (
            f"the sheets {listed(rivals)} all have the columns. Save one as a file of its own."
        )
        raise InvalidError(message, Location(path))
    below = range(start + 2, len(rows) + 1)
    empty = {line for line in below if not "".join(rows[line - 1]).strip()}
    lines = [line for line in below if line not in empty and rows[line - 1] != rows[start]]
    batches = iter([batch_of(lines, [rows[line - 1] for line in lines])])
    where, header = Location(path, start + 1), header_names(rows[start])
    check_title(rows[:start], header, path)
    return Sheet(where, header, batches, is_typed=True, empty_rows=sorted(empty))


def _sheet_rows(book: Any, name: str, has_merges: bool) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = [list(map(_spreadsheet_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A label merged down over several rows belongs to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows


def _spreadsheet_text(cell: object) -> str:
    """As the cell would be saved in a CSV file."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


READERS = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".dta", ".sav", ".zsav"), _statistical),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
}
