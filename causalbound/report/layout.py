"""Paragraphs and grids that fit any width without cutting a number, and take text as it is.

They are rich renderables. A `rich.table.Table` would shorten or fold a number to fit, and takes
longer to draw than a small spec takes to solve.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style

from causalbound.report.escape import visible

GAP = "  "


@dataclass(frozen=True)
class Paragraph:
    """Text that wraps between words, after a dim label that it hangs from."""

    text: str = ""
    style: str = ""
    indent: int = 2
    label: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        margin = self.indent + len(self.label)
        lines = _wrapped(visible(self.text, options.encoding), options.max_width - margin)
        for position, line in enumerate(lines):
            if line and self.label and not position:
                yield Segment(" " * self.indent + self.label, Style.parse("dim"))
            elif line:
                yield Segment(" " * margin)
            yield Segment(line, Style.parse(self.style))
            yield Segment.line()


@dataclass(frozen=True)
class Cell:
    text: str = ""
    style: str = ""
    right: bool = False
    # Decoration, which a narrow screen goes without.
    optional: bool = False


@dataclass(frozen=True)
class PrintedRow:
    label: str
    cells: Sequence[Cell] = ()
    below: Sequence[Paragraph] = ()


@dataclass(frozen=True)
class Grid:
    """Cells in columns. They stand beside a label that leaves them room, and else under it."""

    rows: Sequence[PrintedRow]
    # Optional cells are left out if they leave labels less room than this.
    label_room: int = 0

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        size = partial(_width, options)
        widths: dict[int, int] = {}
        for row in self.rows:
            for column, cell in enumerate(row.cells):
                widths[column] = max(widths.get(column, 0), size(cell.text))

        def room() -> int:
            return options.max_width - 2 - sum(len(GAP) + width for width in widths.values())

        if room() < self.label_room:
            for row in self.rows:
                for column in (i for i, cell in enumerate(row.cells) if cell.optional):
                    widths.pop(column, None)
        sizes = (size(row.label) for row in self.rows if row.cells)
        longest = max((each for each in sizes if each <= room()), default=0)

        for row in self.rows:
            beside = bool(row.cells) and size(row.label) <= room()
            if not beside:
                yield Paragraph(row.label)
            if row.cells and room() < 0:
                texts = (cell.text for cell in row.cells if cell.text and not cell.optional)
                yield Paragraph(" ".join(texts), indent=4)
            elif row.cells:
                label = visible(row.label, options.encoding) if beside else ""
                yield Segment(GAP + label)
                owed = longest - cell_len(label)
                for column, cell in enumerate(row.cells):
                    if column in widths:
                        spare = widths[column] - size(cell.text)
                        owed += len(GAP) + (spare if cell.right else 0)
                        if cell.text:
                            yield Segment(" " * owed)
                            yield Segment(
                                visible(cell.text, options.encoding), Style.parse(cell.style)
                            )
                            owed = 0
                        owed += 0 if cell.right else spare
                yield Segment.line()
            yield from row.below


@dataclass(frozen=True)
class Folded:
    """Labelled rows of equal length. Columns that do not fit go below, with the labels again."""

    rows: Sequence[tuple[str, Sequence[str]]]
    indent: int = 2

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        def size(texts: Sequence[str]) -> int:
            return len(GAP) + max(_width(options, text) for text in texts)

        labels = [" " * (self.indent - len(GAP)) + label for label, _ in self.rows]
        folds: list[list[Sequence[str]]] = [[]]
        for column in zip(*(cells for _, cells in self.rows), strict=True):
            if folds[-1] and sum(map(size, [labels, *folds[-1], column])) > options.max_width:
                folds.append([])
            folds[-1].append(column)
        for fold in folds:
            lines = zip(labels, *fold, strict=True)
            yield Grid([PrintedRow(label, list(map(Cell, cells))) for label, *cells in lines])


def _width(options: ConsoleOptions, text: str) -> int:
    return cell_len(visible(text, options.encoding))


def _wrapped(text: str, width: int) -> Iterator[str]:
    """The lines of the text. A long word, such as a path, stays whole so that it can be copied."""
    for given in text.split("\n"):
        if cell_len(given) <= width:
            yield given
            continue
        line, *words = given.split(" ")
        for word in words:
            if line.strip() and cell_len(line) + 1 + cell_len(word) > width:
                yield line.rstrip()
                line = word
            else:
                line += " " + word
        yield line
