"""The files of Arrow, Stata, SPSS, SAS and R, through the libraries of the `files` extra."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.spec.data.frames import read_frame, slices
from causalbound.spec.data.sheet import BATCH_ROWS, Batch, Sheet
from causalbound.spec.data.workbooks import read_workbook
from causalbound.spec.files import loaded
from causalbound.spec.levels import meaning
from causalbound.spec.words import as_text

# Rows times columns of a file that is loaded whole, where a value takes about 32 bytes.
MAX_LOADED_VALUES = 100_000_000


def _parquet(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    return _arrow(file.schema_arrow, file.iter_batches(BATCH_ROWS), path)


def _feather(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    from pyarrow.ipc import open_file

    file = open_file(stream)
    return _arrow(file.schema, map(file.get_batch, range(file.num_record_batches)), path)


def _arrow(schema: Any, parts: Iterator[Any], path: str) -> Sheet:
    """The sheet of some record batches. The first gives the names, and the order of categories."""
    first = next(parts, None) or schema.empty_table()

    def batches() -> Iterator[Batch]:
        before = 0
        for part in chain([first], parts):
            yield from slices(part.columns, len(part), before)
            before += len(part)

    return replace(read_frame(first, Location(path)), batches=batches())


def _statistical(kind: str, stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    import pyreadstat

    content = loaded(stream, path)

    def read(**options: Any) -> Any:
        content.seek(0)
        # Dates stay numbers, so that an impossible one in a column that is not used does no harm.
        options |= {"output_format": "dict", "disable_datetime_conversion": True}
        return getattr(pyreadstat, f"read_{kind}")(content, **options)

    _, about = read(metadataonly=True)
    if (about.number_rows or 0) * about.number_columns > MAX_LOADED_VALUES:
        message = (
            f"this kind of file may have {MAX_LOADED_VALUES:,} values (rows times columns). Save "
            "only the columns that the spec uses, or save it as CSV."
        )
        raise TooLargeError(message, Location(path))
    columns, about = read()
    labels = {
        index: _labels_in_use(about.variable_value_labels[name], columns[name])
        for index, name in enumerate(columns)
        if name in about.variable_value_labels
    }
    for name, stored in about.readstat_variable_types.items():
        if stored == "float":
            # The library widens Stata's float, which turns 3.2 into 3.2000000477.
            columns[name] = np.array(columns[name], np.float32)
    return replace(read_frame(columns, Location(path)), labels=labels)


def _labels_in_use(labels: dict[Any, str], column: Iterable[Any]) -> dict[float | str, str]:
    used = set(column)
    return {meaning(as_text(code)): label for code, label in labels.items() if code in used}


def _rds(stream: BinaryIO, path: str, wanted: Sequence[str]) -> Sheet:
    import rdata

    # The library warns of each R class that it does not know, such as that of a tibble.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        frame = rdata.read_rds(loaded(stream, path))
    if not hasattr(frame, "columns"):
        raise InvalidError("the file holds no data frame. Save one with saveRDS.", Location(path))
    return read_frame(frame, Location(path))


READERS: dict[str, Callable[[BinaryIO, str, Sequence[str]], Sheet]] = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".feather", ".arrow"), _feather),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".sav", ".zsav"), partial(_statistical, "sav")),
    ".dta": partial(_statistical, "dta"),
    ".sas7bdat": partial(_statistical, "sas7bdat"),
    ".xpt": partial(_statistical, "xport"),
    ".rds": _rds,
}
