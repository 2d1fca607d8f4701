"""The bounds across a sweep."""

from collections.abc import Iterator

from rich.console import RenderableType

from causalbound.report import wording
from causalbound.report.bar import bars
from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import interval
from causalbound.report.screen import Screen
from causalbound.results.bound import Bound, BoundResult, Swept


def view(answer: Bound, result: BoundResult, screen: Screen) -> Iterator[RenderableType]:
    points, name, level = answer.sweep or (), result.swept, result.ci_level
    found = {p: (p.lower, p.upper) for p in points if p.lower is not None and p.upper is not None}
    bands = {
        point: [Cell(interval(point.ci_lower, point.ci_upper))]
        for point in points
        if point.ci_lower is not None and point.ci_upper is not None
    }
    pictures = bars(list(found.values()), wording.is_ratio(answer), "utf" not in screen.encoding)
    cells = {
        point: [
            Cell(wording.value(wording.step(answer, point))),
            Cell(picture, "cyan", optional=True),
            *bands.get(point, [Cell()] if bands else []),
            Cell(_caveats(point, answer), "yellow"),
        ]
        for point, picture in zip(found, pictures, strict=True)
    }
    none = [Cell("no answer: falsified or undefined", "red")]
    rows = [PrintedRow(f"  {name} = {point.value:g}", cells.get(point, none)) for point in points]
    heading = [Cell("bounds", "dim"), Cell(optional=True), Cell(wording.confidence(level), "dim")]
    yield Grid([PrintedRow("", heading), *rows] if bands else rows)
    yield from (Paragraph(line, indent=4) for line in wording.breakdowns(answer, result))


def _caveats(point: Swept, answer: Bound) -> str:
    is_unproven = wording.verdict(wording.step(answer, point)) == "not sharp"
    caveats = {"not sharp": is_unproven, "at the best fit": point.fitted}
    return ", ".join(caveat for caveat, applies in caveats.items() if applies)
