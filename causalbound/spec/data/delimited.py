"""CSV and its relatives, streamed in blocks.

A regular block is split with numpy. Any other goes through the `csv` module, with the same result.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Ints
from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.spec.data.header import MAX_TITLE_LINES, check_title, header_names, score
from causalbound.spec.data.sheet import MAX_CELL_BYTES, Batch, Cells, Sheet, batch_of
from causalbound.spec.words import shown

MAX_LINE_CHARACTERS = 1 << 20
BLOCK_CHARACTERS = 1 << 19
# Below this, numpy's fixed costs outweigh its speed.
SMALL_BLOCK = 2_000
DELIMITERS = ",;\t|"
NEWLINE, QUOTE, SPACE = b'\n" '


def read_delimited(stream: TextIO, path: str, wanted: Sequence[str]) -> Sheet:
    """The sheet of a text file, whose header is the line with most of the wanted names."""
    lines = _lines(stream, path)
    top = [line.removeprefix("\ufeff") for line in islice(lines, MAX_TITLE_LINES + 1)]
    if any("\0" in line for line in top):
        message = "this is not a text file. Save it as CSV in UTF-8, or give it its own extension."
        raise InvalidError(message, Location(path))
    delimiter, cells, start, end = _find_header(top, wanted, DELIMITERS)
    if len(cells) == 1:
        # Titles and labels hold spaces too, so spaces separate cells only if nothing else does.
        spaced = _find_header(top, wanted, " ")
        if score(spaced[1], wanted) > score(cells, wanted):
            delimiter, cells, start, end = spaced
    if not cells:
        raise InvalidError("the file is empty. It needs a header and rows.", Location(path))
    header = header_names(cells)
    if _has_row_names(top[start:], delimiter, len(header)):
        header.insert(0, "")
    check_title((line.split(delimiter) for line in top[:start]), header, path)
    body = _Body(path, header, delimiter, top[start], end)
    batches = body.batches("".join(top[end:]), stream)
    where = Location(path, start + 1)
    return Sheet(where, header, batches, delimiter, is_hand_made=True, empty_rows=body.empty_rows)


def _lines(stream: TextIO, path: str) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            message = f"a line may have {MAX_LINE_CHARACTERS:,} characters. Is this a table?"
            raise TooLargeError(message, Location(path))
        yield line


def _has_row_names(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether R's `write.table` began each row with a quoted name, which the header leaves out."""
    if len(lines) < 2 or not all(line.startswith('"') for line in lines):
        return False
    rows = list(csv.reader(lines[1:], delimiter=delimiter, skipinitialspace=True))
    is_longer = all(len(row) == width + 1 and row[-1] for row in rows)
    return is_longer and len({row[0] for row in rows}) == len(rows)


def _find_header(
    top: Sequence[str], wanted: Sequence[str], delimiters: str
) -> tuple[str, list[str], int, int]:
    """The delimiter, cells and lines of the first row that holds the most of the wanted names."""
    best, most = (",", list[str](), 0, 0), (-1, 0)
    for start, line in enumerate(top):
        for delimiter in [mark for mark in delimiters if mark in line] or ",":
            reader = csv.reader(top[start : start + 5], delimiter=delimiter, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error:
                continue
            if not "".join(cells).strip():
                continue
            # With none of the names anywhere, the first row of several cells is the header.
            if (merit := (score(cells, wanted), min(len(cells), 2))) > most:
                best, most = (delimiter, cells, start, start + reader.line_num), merit
        if wanted and most[0] == len(wanted):
            break
    return best


def _gather(data: NDArray[np.uint8], starts: Ints, ends: Ints) -> Cells:
    """The cells between some offsets. `data` has room for the longest cell after its last."""
    lengths = ends - starts
    size = min(max(int(lengths.max(initial=0)), 1), MAX_CELL_BYTES + 1)
    if size == 1:
        return np.asarray(data.take(starts) * lengths.astype(np.uint8)).view("S1")
    windows = np.ndarray(len(data) - size, f"S{size}", data, strides=1)
    cells = windows[starts]
    if lengths.min(initial=size) < size:
        # Row k of the mask keeps the first k bytes.
        mask = np.tri(size + 1, size, -1, np.uint8).take(lengths, axis=0, mode="clip")
        cells.view(np.uint8)[:] *= mask.ravel()
    return cells


class _Body:
    """The lines below a header."""

    def __init__(self, path: str, header: list[str], delimiter: str, text: str, line: int) -> None:
        self.path = path
        self.header = header
        self.delimiter = delimiter
        self.header_text = text
        # The number of lines read so far.
        self.line = line
        self.empty_rows: list[int] = []

    def batches(self, block: str, stream: TextIO) -> Iterator[Batch]:
        lines = _lines(stream, self.path)
        while block := block + stream.read(BLOCK_CHARACTERS) + next(lines, ""):
            block = block.removesuffix("\n") + "\n"
            yield self.split(block) or self.parse(block, lines)
            block = ""

    def split(self, block: str) -> Batch | None:
        """The rows of a block, or None unless each line is one full row with regular quotes."""
        if len(block) < SMALL_BLOCK or "\0" in block or self.header_text in block:
            return None
        if self.delimiter == " " and any(gap in f"\n{block}" for gap in ("  ", "\n ", " \n")):
            return None
        padded = np.frombuffer(block.encode() + bytes(MAX_CELL_BYTES + 1), np.uint8)
        data = padded[: -MAX_CELL_BYTES - 1]
        is_newline = data == NEWLINE
        is_end = is_newline | (data == ord(self.delimiter))
        has_ink = (data > SPACE) & (data < 128) & ~is_end
        if has_quotes := '"' in block:
            is_quote = data == QUOTE
            has_ink &= ~is_quote
            inside = np.logical_xor.accumulate(is_quote)
            # A quote opens after the end of a cell and closes before one, unless it is doubled.
            is_text = ~(is_end | is_quote | inside)
            if (is_quote[1:] & is_text[:-1]).any() or (is_quote[:-1] & is_text[1:]).any():
                return None
            is_end &= ~inside
        ends, width = np.flatnonzero(is_end), len(self.header)
        rows = int(np.count_nonzero(is_newline))
        if len(ends) != rows * width or not is_newline[ends[width - 1 :: width]].all():
            return None
        starts = np.concatenate(([0], ends[:-1] + 1))
        if not np.logical_or.reduceat(has_ink, starts[::width]).all():
            return None

        def read(index: int, which: Ints) -> Cells:
            first, last = starts[index::width][which], ends[index::width][which]
            if not has_quotes:
                return _gather(padded, first, last)
            quoted = data[first] == QUOTE
            cells = _gather(padded, first + quoted, last - quoted)
            return np.strings.replace(cells, b'""', b'"') if b'"' in cells.tobytes() else cells

        self.line += rows
        return Batch(np.arange(self.line - rows + 1, self.line + 1), np.arange(rows), read)

    def parse(self, block: str, rest: Iterable[str]) -> Batch:
        """The rows that start in the block. The last may run on into the rest of the file."""
        # The closing line shows a quote that was left open, by ending up inside a cell.
        source = chain(io.StringIO(block), rest, ["\0"])
        reader = csv.reader(source, delimiter=self.delimiter, skipinitialspace=True)
        size, done = block.count("\n"), 0
        lines, rows = [], []
        try:
            while done < size:
                row = next(reader)
                if self.is_data(row, line := self.line + done + 1):
                    lines.append(line)
                    rows.append(row)
                done = reader.line_num
        except csv.Error as error:
            message = f"cannot read this row ({error}). Look for a quote that is not closed."
            raise InvalidError(message, Location(self.path, self.line + done + 1)) from None
        self.line += done
        return batch_of(lines, rows)

    def is_data(self, row: list[str], line: int) -> bool:
        """Whether a row is neither empty nor a repeated header. A short one is padded."""
        text, width = "".join(row), len(self.header)
        if not text.strip():
            self.empty_rows += [line] * (len(row) > 1)
            return False
        if "\0" in text:
            message = "a quote opens here and is never closed, or the row holds a zero byte."
        elif len(row) == width or not (
            "".join(row[width:]).strip() or any(self.header[len(row) :])
        ):
            row += [""] * (width - len(row))
            # Files that were joined repeat their header.
            return row[-1] != self.header[-1] or header_names(row) != self.header
        else:
            message = (
                f"the header has {width} cells, but {shown(self.delimiter.join(row))} has "
                f"{len(row)}. Give it one for each column, with NA where a value is missing and "
                "quotes round one that holds the delimiter, or delete it if it is no data."
            )
        raise InvalidError(message, Location(self.path, line))
