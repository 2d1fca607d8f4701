"""A figure that grows downward, measured in inches, and is cut to what was drawn on it."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from matplotlib import font_manager, rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from causalbound.report.escape import visible
from causalbound.report.plots import CREATOR
from causalbound.results.base import Answer, Result

WIDTH = 6.5
# These stay apart in grey, and for readers who are colour-blind.
INK, BLUE, PALE, ORANGE, GREY = "#222222", "#1f5c99", "#b9d3ea", "#c85200", "#7a7a7a"
FAINT = "#e3e3e3"
UNPROVEN = "valid, not proven sharp"
MAX_PANELS = 12
# A word is never split, and one longer than this ends in an ellipsis.
LONGEST_WORD = 60
_FONT = "DejaVu Sans"
_STYLE = {
    "font.family": [_FONT],
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.color": INK,
    # A name with `$` or `_` in it is not mathematics.
    "text.parse_math": False,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
    # With no dates either, the same result gives the same bytes.
    "svg.hashsalt": CREATOR,
}
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": CREATOR},
    "svg": {"Creator": CREATOR, "Date": None},
    "pdf": {"Creator": CREATOR, "CreationDate": None},
}


def picture(command: str, result: Result[Answer], suffix: str) -> bytes:
    kind, file = suffix.lower().removeprefix("."), io.BytesIO()
    with style.context(["default", _STYLE]):
        canvas = Canvas()
        if result.name:
            canvas.line(result.name, 75, size=10.5, weight="bold")
        import_module(f"causalbound.report.plots.{command}").draw(result, canvas)
        canvas.figure.savefig(
            file, format=kind, dpi=300, bbox_inches="tight", metadata=_METADATA[kind]
        )
    return file.getvalue()


class Canvas:
    def __init__(self) -> None:
        # One inch square, so that figure coordinates are inches.
        self.figure = Figure(figsize=(1, 1))
        FigureCanvasAgg(self.figure)
        self._top = 0.0

    def skip(self, height: float) -> None:
        self._top -= height

    def axes(self, height: float, left: float = 0, width: float = WIDTH) -> Axes:
        """New axes that hang from the top of the free space, which only `skip` moves."""
        return self.figure.add_axes((left, self._top - height, width, height))

    def line(self, text: str, characters: int = 110, **font: Any) -> None:
        drawn = self.figure.text(0, self._top, label(text, characters, 12), va="top", **font)
        self.skip(self.size(drawn)[1] + 0.12)

    def legend(self, entries: dict[str, Artist]) -> None:
        drawn = self.figure.legend(
            list(entries.values()),
            list(entries),
            loc="upper center",
            bbox_to_anchor=(WIDTH / 2, self._top),
            ncols=len(entries) if len(entries) < 4 else min(3, (len(entries) + 1) // 2),
        )
        self.skip(self.size(drawn)[1] + 0.15)

    def panels(self, titles: Sequence[str]) -> Iterator[Axes]:
        """One axes for each title, two to a row, up to a limit."""
        columns = 1 if len(titles) == 1 else 2
        width, height = WIDTH / columns, 2.2 if columns == 1 else 1.6
        shown = [label(title, 90 // columns) for title in titles[:MAX_PANELS]]
        for first in range(0, len(shown), columns):
            row = shown[first : first + columns]
            self.skip(0.2 + 0.15 * max(len(title.splitlines()) for title in row))
            for column, title in enumerate(row):
                axes = self.axes(height, column * width + 0.5, width - 0.6)
                axes.set_title(title, pad=15)
                yield axes
            self.skip(height + 0.45)
        self.left_out(len(titles) - len(shown))

    def heading(self, text: str) -> None:
        self.line(text, 95, weight="bold")
        self.skip(-0.08)

    def left_out(self, count: int) -> None:
        if count:
            self.line(f"Queries that are not drawn, for want of room: {count:,}.", color=GREY)

    def measure(self, text: str) -> tuple[float, float]:
        return self.size(Text(text=text, figure=self.figure))

    def size(self, artist: Artist) -> tuple[float, float]:
        box = artist.get_window_extent()
        return box.width / self.figure.dpi, box.height / self.figure.dpi


def label(text: str, characters: int, lines: int = 3) -> str:
    """Users' text, wrapped. A character that no installed font has becomes a backslash escape."""
    shown = ""
    for character in visible(" ".join(text.split())):
        family = _FONT if character.isascii() else _family_with(character)
        shown += character if family else ascii(character)[1:-1]
        if family and family not in rcParams["font.family"]:
            rcParams["font.family"] = [*rcParams["font.family"], family]
    words = (w if len(w) <= LONGEST_WORD else f"{w[:LONGEST_WORD]}…" for w in shown.split(" "))
    rows = textwrap.wrap(
        " ".join(words), characters, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(rows[:lines]) + " …" * (len(rows) > lines)


@cache
def _family_with(character: str) -> str | None:
    # Matplotlib's other fonts are for mathematics, or hold a box for every character.
    fonts = font_manager.fontManager.ttflist
    usable = (f for f in fonts if f.name == _FONT or "mpl-data" not in f.fname)
    for font in sorted(usable, key=lambda font: (font.name != _FONT, font.name)):
        is_plain = (font.weight, font.style) == (400, "normal")
        if is_plain and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None
