"""Numbers and missing values as they are written in a column."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.spec.data.sheet import (
    MAX_CELL_BYTES,
    Batch,
    Cells,
    Sheet,
    as_cells,
    distinct,
    texts,
)
from causalbound.spec.levels import Scale, meaning
from causalbound.spec.words import MINUS, as_text, fraction, number, shown

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "~"})
# 1,234 and 1.234 each have two readings.
EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
SAME_DIGITS = bytes.maketrans(b"23456789", b"11111111")
GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019\xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019\xa0\u202f]\d{3})+(,\d*)?"),
}


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING_WORDS


def _with_point(text: str, mark: str) -> str | None:
    """The number in plain form, if `mark` is the decimal mark."""
    text = text.replace(MINUS, "-")
    if GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    elif mark == "," and "." in text:
        return None
    text = text.replace(mark, ".")
    return text if number(text) is not None else None


def looks_numeric(text: str) -> bool:
    """Whether the text is a number or a percentage, with either decimal mark."""
    return any(_with_point(text.removesuffix("%").strip(), mark) for mark in GROUPED)


def _prefers_labels(labels: Mapping[float | str, str], levels: Scale | None) -> bool:
    """Whether a column is read by its value labels. Choosing cell by cell would mix the two."""
    if levels is None or levels.variable.cuts:
        # R saves a factor of 0 and 1 as the codes 1 and 2, labelled "0" and "1".
        return all(number(label) is not None for label in labels.values())
    by_label = sum(levels.find(label) is not None for label in labels.values())
    by_code = sum(levels.find(str(code)) is not None for code in labels)
    return by_label >= max(by_code, 1)


def decimal_marks(sample: Iterable[bytes], delimiter: str) -> str:
    """The decimal marks that a column could be using."""
    # Cells that differ only in their digits show the same marks, so each shape is judged once.
    shapes = set(b"\0".join(sample).translate(SAME_DIGITS).split(b"\0"))
    shown_marks = {
        mark
        for text in (as_text(shape).strip() for shape in shapes)
        if ("." in text or "," in text) and not EITHER.fullmatch(text)
        for mark in GROUPED
        if _with_point(text.removesuffix("%").strip(), mark)
    }
    if len(shown_marks) == 1:
        return shown_marks.pop()
    return "." if delimiter == "," and not shown_marks else ".,"


@dataclass(frozen=True)
class Column:
    """One column of a sheet, with the notation that was chosen for it."""

    sheet: Sheet
    index: int
    # The decimal marks that it could be using.
    marks: str
    # The value labels of Stata or SPSS, if they are read in place of the codes.
    labels: Mapping[float | str, str]
    # The cause and the mend for text where a number is needed.
    no_number: str = "is not a number. Mend it, or delete the row if it is no data."

    @classmethod
    def of(cls, sheet: Sheet, index: int, head: Batch, levels: Scale | None = None) -> "Column":
        """The column as its first rows show it. `levels` are those declared for its variable."""
        marks = decimal_marks(
            head.column(index).tolist() if sheet.is_hand_made else (), sheet.delimiter
        )
        labels = sheet.labels.get(index, {})
        return cls(sheet, index, marks, labels if _prefers_labels(labels, levels) else {})

    def cells(self, batch: Batch) -> Cells:
        """The column's cells in a batch, with value labels in place of codes if it uses them."""
        if not self.labels:
            return batch.column(self.index)
        words, codes = distinct(batch.column(self.index))
        return as_cells(self.labels.get(meaning(word), word) for word in words)[codes]

    @property
    def name(self) -> str:
        return shown(self.sheet.header[self.index])

    def plain(self, text: str) -> str:
        """A number in plain form, or other text as it is. Raises ValueError if it is ambiguous."""
        if len(text.encode()) > MAX_CELL_BYTES:
            raise ValueError(f"is longer than {MAX_CELL_BYTES} bytes. Is a quote left open?")
        if text.isdecimal():
            return text
        if len(self.marks) == 1:
            other = "," if self.marks == "." else "."
            return _with_point(text, self.marks) or _with_point(text, other) or text
        # Points group digits only where commas are decimal marks, which semicolons suggest.
        if EITHER.fullmatch(text) and ("," in text or self.sheet.delimiter == ";"):
            whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".") + "0"
            raise ValueError(f"could mean {whole} or {decimal}. Write it in one of those ways.")
        return _with_point(text, ".") or _with_point(text, ",") or text

    def error(self, batch: Batch, row: int, cause: str) -> Exception:
        """The error for one cell, with its line, its text and its column."""
        (text,) = texts(self.cells(batch.take(slice(row, row + 1))))
        return self.sheet.error(batch.lines[row], f"{shown(text)} in column {self.name} {cause}")

    def refuse(self, batch: Batch, is_bad: Bools, cause: str) -> None:
        """Reports the first bad cell, if there is one."""
        if is_bad.any():
            raise self.error(batch, int(np.argmax(is_bad)), cause)

    def numbers(self, batch: Batch) -> Floats:
        """The number in each row, or NaN where the cell is missing."""
        if (quick := self._ordinary(self.cells(batch))) is not None:
            return quick
        return self.with_rounding(batch, shares=False)[0]

    def _ordinary(self, cells: Cells) -> Floats | None:
        """The numbers at numpy's speed, if none needs a closer look."""
        if cells.dtype.kind == "S":
            raw = cells.tobytes()
            other = {".": b",", ",": b"."}.get(self.marks)
            if cells.itemsize <= 2 or b"_" in raw or (other or b".") in raw:
                return None
            if self.marks == ",":
                cells = np.frombuffer(raw.replace(b",", b"."), cells.dtype)
            if (absent := (cells == b"") | (cells == b"NA")).any():
                cells = np.where(absent, b"nan", cells)
        try:
            values = cells.astype(np.float64)
        except ValueError:
            return None
        return None if np.isinf(values).any() else values

    def with_rounding(self, batch: Batch, shares: bool = True) -> tuple[Floats, Floats]:
        """The numbers and half a unit of each one's last digit. Shares may be 25% or 1/4."""
        words, codes = distinct(self.cells(batch))
        values = np.full((len(words), 2), np.nan)
        for code, word in enumerate(words):
            try:
                if not is_missing(word):
                    values[code] = self._share(word) if shares else (self._number(word), 0)
            except ValueError as cause:
                raise self.error(batch, int(np.argmax(codes == code)), str(cause)) from None
        return values[codes, 0], values[codes, 1]

    def _number(self, word: str) -> float:
        if (value := number(self.plain(word))) is None:
            raise ValueError(self.no_number)
        return value

    def _share(self, word: str) -> tuple[float, float]:
        if "/" in word and (exact := fraction(word)) is not None:
            return exact, 0.0
        shift = 2 if word.endswith("%") else 0
        word = word.removesuffix("%").strip()
        if not (value := self._number(word)):
            return 0.0, 0.0
        last = int(Decimal(self.plain(word)).as_tuple().exponent) - shift
        return value / 10**shift, 0.5 * 10.0 ** min(last, -2)
