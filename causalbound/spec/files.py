"""Access to a spec and the files that it names, on disk or carried in a bundle."""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO, TextIO

from causalbound.errors import InvalidError, Location, TooLargeError

# How much of a file its encoding is judged by.
ENCODING_SAMPLE_BYTES = 1 << 20
# For files that cannot be streamed, once they are unpacked.
MAX_LOADED_BYTES = 1 << 30


@dataclass(frozen=True)
class Bundle:
    """A spec with its data files, for a process that cannot see them."""

    path: str
    # By path: the bytes, or why they could not be read.
    contents: Mapping[str, bytes | OSError]


@dataclass(frozen=True)
class Files:
    """Opens the files that a spec names: from its folder, or from its bundle."""

    folder: str = ""
    bundle: Bundle | None = None

    def path(self, name: str) -> str:
        """Where a file that the spec names is."""
        return os.path.join(self.folder, name)

    def open(self, path: str, where: Location | None = None) -> BinaryIO:
        try:
            if self.bundle is None:
                return open_regular(path)
            content = self.bundle.contents[path]
            if isinstance(content, OSError):
                raise content
            return io.BytesIO(content)
        except OSError as error:
            mend = " Paths are relative to the spec's folder." if where else ""
            raise InvalidError(f"cannot read {path}: {error.strerror}.{mend}", where) from None


def open_regular(path: str) -> BinaryIO:
    """Pipes and devices are refused, since they may block or never end."""
    if "\0" in path or (os.path.exists(path) and not os.path.isfile(path)):
        raise OSError(0, "it is not a file")
    return open(path, "rb")


def loaded(stream: BinaryIO, path: str) -> io.BytesIO:
    """The whole of a file in memory."""
    check_loadable(stream.seek(0, io.SEEK_END), path)
    stream.seek(0)
    return io.BytesIO(stream.read())


def check_loadable(size: int, path: str) -> None:
    if size > MAX_LOADED_BYTES:
        message = f"this kind of file may unpack to {MAX_LOADED_BYTES:,} bytes. Save it as CSV."
        raise TooLargeError(message, Location(path))


def decoded(stream: BinaryIO) -> TextIO:
    """The text of a file, as a stream. Stray bytes become escapes, so labels stay distinct."""
    from ftfy import guess_bytes

    sample = stream.read(ENCODING_SAMPLE_BYTES) + stream.readline(ENCODING_SAMPLE_BYTES)
    stream.seek(0)
    # The sample ends with a whole line, whose last character a zero completes in UTF-16.
    _, encoding = guess_bytes(sample + bytes(len(sample) % 2))
    return io.TextIOWrapper(stream, encoding, "backslashreplace")
