"""Whatever a table's `data` may be, as a sheet."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, BinaryIO, cast

import numpy as np

from causalbound.arrays import Ints
from causalbound.errors import CausalboundError, InvalidError, Location
from causalbound.spec.data.frames import read_frame
from causalbound.spec.data.header import header_names
from causalbound.spec.data.sheet import Batch, Cells, Sheet, as_cells
from causalbound.spec.files import Files, decoded
from causalbound.spec.words import as_text, listed, shown

# In an archive: folders, hidden files such as those that macOS adds, and a README.
NO_DATA = re.compile(r"/$|(^|/)(\.|readme)[^/]*$", re.IGNORECASE)
Place = Callable[..., Location]


@contextmanager
def open_sheet(data: Any, wanted: Sequence[str], files: Files, place: Place) -> Iterator[Sheet]:
    """The sheet of a table's `data`, whose header should hold the `wanted` names.

    `place()` is where `data` stands in the spec, and `place(i)` where its inline row i does.
    """
    if isinstance(data, list | tuple):
        yield _inline(data, place)
    elif not isinstance(data, str | os.PathLike):
        yield read_frame(data, place())
    else:
        # A spec with its rows inline starts faster without the readers of files.
        from causalbound.spec.data.delimited import read_delimited
        from causalbound.spec.data.formats import READERS

        path = files.path(os.fspath(data))
        with ExitStack() as stack:
            stream = stack.enter_context(files.open(path, place()))
            with _library_errors(path):
                stream, name = _unpacked(stream, path)
                stack.enter_context(stream)
                if reader := READERS.get(_extension(name)):
                    sheet = reader(stream, path, wanted)
                else:
                    sheet = read_delimited(stack.enter_context(decoded(stream)), path, wanted)
            yield replace(sheet, batches=_guarded(sheet.batches, path))


def _extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _unpacked(stream: BinaryIO, path: str) -> tuple[BinaryIO, str]:
    """The file inside a .gz or .zip file, and its name. Any other file is returned as it is."""
    if _extension(path) == ".gz":
        import gzip

        return cast(BinaryIO, gzip.open(stream)), os.path.splitext(path)[0]
    if _extension(path) != ".zip":
        return stream, path
    import zipfile

    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not NO_DATA.search(name)]
    if len(names) != 1:
        message = f"the archive holds {listed(names) or 'no file'}. It should hold one data file."
        raise InvalidError(message, Location(path))
    return cast(BinaryIO, archive.open(names[0])), names[0]


@contextmanager
def _library_errors(path: str) -> Iterator[None]:
    """Turns the failures of the library that reads a file into messages about that file."""
    try:
        yield
    except ImportError as error:
        message = f"this kind of file needs {error.name}: pip install 'causalbound[files]'"
        raise InvalidError(message, Location(path)) from None
    except (CausalboundError, MemoryError):
        raise
    except Exception as error:  # The libraries share no narrower base class.
        message = f"cannot read the file: {shown(str(error), 200)}. Is its extension right?"
        raise InvalidError(message, Location(path)) from None


def _guarded(batches: Iterator[Batch], path: str) -> Iterator[Batch]:
    with _library_errors(path):
        yield from batches


def _inline(rows: Sequence[Any], place: Place) -> Sheet:
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            message = "each row of 'data' should be a mapping, such as {X: 0, Y: 1, count: 14}."
            raise InvalidError(message, place(index))
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines = [place(index).line or index + 1 for index in range(len(rows))]

    def read(index: int, which: Ints) -> Cells:
        key = keys[index]
        for number in which.tolist():
            if isinstance(rows[number].get(key, []), list | dict):
                message = (
                    f"row {number + 1} has no single value for {shown(str(key))}. Give every row "
                    "the same keys, with NA where a value is missing."
                )
                raise InvalidError(message, place(number))
        return as_cells(as_text(rows[number][key]) for number in which.tolist())

    if not rows:
        raise InvalidError("'data' has no rows. Add some, or leave the key out.", place())
    header = [name for key in keys for name in header_names([str(key)])]
    batch = Batch(np.array(lines), np.arange(len(rows)), read)
    return Sheet(place(), header, iter([batch]), has_lines=place().line is not None)
