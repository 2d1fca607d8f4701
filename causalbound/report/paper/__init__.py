"""The result of `bound` as a table for a paper: `content` says what, and `markup` says how."""

import re
import zlib

from causalbound.report.paper import content, markup
from causalbound.results.bound import BoundResult

# For each format: its writer, and how it spells a comment.
_FORMATS = {
    ".tex": (markup.latex, "% {}"),
    ".md": (markup.markdown, "<!-- {} -->"),
    ".html": (markup.html, "<!-- {} -->"),
}
FORMATS = tuple(_FORMATS)
_STAMP = "Written by causalbound, checksum "


def table(result: BoundResult, format: str = "md") -> str:
    """The text of a table of the bounds, with intervals, sample sizes and assumptions.

    `format` is "tex" (for the booktabs package), "md" or "html". No file is written.
    """
    if not isinstance(result, BoundResult):
        raise TypeError("a table is made of the result of causalbound.bound")
    if (suffix := f".{format.lower().removeprefix('.')}") not in _FORMATS:
        raise ValueError(f"there is no format {format!r}; use tex, md or html")
    write, comment = _FORMATS[suffix]
    text = write(content.of(result))
    return f"{comment.format(f'{_STAMP}{zlib.crc32(text.encode())}')}\n{text}"


def is_unedited(file: bytes) -> bool:
    """Whether `table` wrote this. One that was edited, or has grown into a paper, is the user's."""
    first, _, rest = file.partition(b"\n")
    return re.search(rf"{_STAMP}{zlib.crc32(rest)}\b".encode(), first) is not None
