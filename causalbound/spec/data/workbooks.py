"""Excel and OpenDocument workbooks: the one visible sheet that has the columns."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from typing import Any, BinaryIO

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.spec.data.header import MAX_TITLE_LINES, check_title, header_names, score
from causalbound.spec.data.sheet import Sheet, batch_of
from causalbound.spec.files import check_loadable, loaded
from causalbound.spec.words import listed, shown

# The library allocates the rectangle around a sheet's cells, at 32 bytes a cell.
MAX_SHEET_CELLS = 25_000_000
# A rectangle this small costs less than clearing it of stray cells.
SMALL_SHEET_CELLS = 1_000_000
ADDRESS = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"')
CELL = re.compile(ADDRESS.pattern + rb"[^<>]*?(?:/>|>(?:[^<]++|<(?!/?c[ >]))*+</c>)")


def read_workbook(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    """The visible sheet that has most of the wanted names in a row near its top."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content = loaded(stream, path)
    has_merges = True
    if zipfile.is_zipfile(content):
        archive = zipfile.ZipFile(content)
        check_loadable(sum(member.file_size for member in archive.infolist()), path)
        has_merges = "content.xml" not in archive.namelist()
        content = _without_strays(archive, path) or content
    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    found = []
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            if merits := [score(row, wanted) for row in _rows(sheet, MAX_TITLE_LINES + 1)]:
                found.append((max(merits), merits.index(max(merits)), sheet))
    if not found:
        raise InvalidError("the workbook's visible sheets are empty.", Location(path))
    merit, start, sheet = max(found, key=lambda each: each[0])
    if len(rivals := [each[2].name for each in found if each[0] == merit == len(wanted) > 0]) > 1:
        message = f"the sheets {listed(rivals)} all have the columns. Hide all but one."
        raise InvalidError(message, Location(path))
    notes = []
    if len(book.sheet_names) > 1:
        notes.append(f"{path}: the sheet {shown(sheet.name)} was read")
        path = f"{path}, sheet {shown(sheet.name)}"

    rows = _rows(sheet)
    # A label merged down over several rows belongs to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    header = header_names(rows[start])
    check_title(rows[:start], header, path)
    named = [index for index, name in enumerate(header) if name]
    lines, empty = [], []
    for line, row in enumerate(rows[start + 1 :], start + 2):
        # A remark beside the table makes no row of data, but a row number does.
        if not any(row[index].strip() for index in (0, *named)):
            empty.append(line)
        elif row != rows[start]:
            lines.append(line)
    batches = iter([batch_of(lines, [rows[line - 1] for line in lines])])
    empty = [line for line in empty if lines and line < lines[-1]]
    where = Location(path, start + 1)
    return Sheet(where, header, batches, is_hand_made=True, empty_rows=empty, notes=notes)


def _rows(sheet: Any, count: int | None = None) -> list[list[str]]:
    """The cells of a sheet as they would be saved in a CSV file."""
    return [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, nrows=count)
    ]


def _without_strays(archive: zipfile.ZipFile, path: str) -> io.BytesIO | None:
    """A copy of an xlsx file without the far cells that make its sheets huge, if it has any."""
    cleared = {}
    for name in archive.namelist():
        if name.endswith(".xml") and (xml := _cleared(archive.read(name), path)):
            cleared[name] = xml
    if not cleared:
        return None
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for name in archive.namelist():
            target.writestr(name, cleared.get(name) or archive.read(name))
    return copy


def _cleared(xml: bytes, path: str) -> bytes | None:
    """A huge sheet without its columns that lack a heading or have nothing below one."""
    addresses = [(column, int(row)) for column, row in ADDRESS.findall(xml)]
    if _area(addresses) <= max(SMALL_SHEET_CELLS, 2 * len(addresses)):
        return None
    sizes = Counter(column for column, _ in addresses)
    kept = {column for column, row in addresses if row <= MAX_TITLE_LINES + 1 and sizes[column] > 1}
    addresses = [(column, row) for column, row in addresses if column in kept]
    if _area(addresses) > MAX_SHEET_CELLS:
        column, row = max(addresses, key=lambda address: address[1])
        message = (
            f"a sheet may span {MAX_SHEET_CELLS:,} cells, and one reaches {column.decode()}{row}. "
            "Clear the cells that hold no data, or save the sheet as CSV."
        )
        raise TooLargeError(message, Location(path))
    return CELL.sub(lambda cell: cell[0] if cell[1] in kept else b"", xml)


def _area(addresses: Sequence[tuple[bytes, int]]) -> int:
    """How many cells the rectangle from A1 to these addresses has."""
    width = 0
    for letter in max({column for column, _ in addresses}, key=lambda c: (len(c), c), default=b""):
        width = 26 * width + letter - ord("A") + 1
    return width * max((row for _, row in addresses), default=0)
