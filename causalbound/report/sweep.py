"""The bounds across a sweep."""

from collections.abc import Iterator

from rich.console import RenderableType

from causalbound.report import wording
from causalbound.report.bar import bars
from causalbound.report.layout import Cell, Grid, Paragraph, Row
from causalbound.report.numbers import interval, number
from causalbound.report.screen import Screen
from causalbound.results.bound import Bound, Swept


def view(answer: Bound, name: str, level: float | None, screen: Screen) -> Iterator[RenderableType]:
    points = answer.sweep or ()
    found = {p: (p.lower, p.upper) for p in points if p.lower is not None and p.upper is not None}
    bands = {
        point: [Cell(interval(point.ci_lower, point.ci_upper))]
        for point in points
        if point.ci_lower is not None and point.ci_upper is not None
    }
    pictures = bars(list(found.values()), answer.no_effect == 1, "utf" not in screen.encoding)
    cells = {
        point: [
            Cell(interval(*ends)),
            Cell(picture, "cyan", optional=True),
            *bands.get(point, [Cell()] if bands else []),
            Cell(_caveats(point, answer), "yellow"),
        ]
        for (point, ends), picture in zip(found.items(), pictures, strict=True)
    }
    none = [Cell("no answer: falsified or undefined", "red")]
    rows = [Row(f"  {name} = {point.value:g}", cells.get(point, none)) for point in points]
    heading = [Cell("bounds", "dim"), Cell(optional=True), Cell(wording.confidence(level), "dim")]
    yield Grid([Row("", heading), *rows] if bands else rows)
    if found:
        yield Paragraph(_breakdown(answer, name), indent=4)
    if bands:
        yield Paragraph(_ci_breakdown(answer, name, level), indent=4)


def _breakdown(answer: Bound, name: str) -> str:
    includes = f"Breakdown: the interval first includes {answer.no_effect:g}"
    if answer.breakdown is not None:
        return f"{includes} at {name} = {number(answer.breakdown)}."
    if answer.breakdown_bracket:
        ends = interval(*sorted(answer.breakdown_bracket))
        return f"{includes} at a {name} from {ends}; just where is not proven."
    return f"The interval includes {answer.no_effect:g} at none of these values."


def _ci_breakdown(answer: Bound, name: str, level: float | None) -> str:
    subject, null = f"The {wording.confidence(level)}", f"{answer.no_effect:g}"
    if answer.ci_breakdown is None:
        return f"{subject} includes {null} at none of these values."
    return f"{subject} first includes {null} at {name} = {answer.ci_breakdown:.4g}."


def _caveats(point: Swept, answer: Bound) -> str:
    is_unproven = not point.sharp and answer.estimator != "cross-fit"
    caveats = {"not sharp": is_unproven, "at the best fit": point.fitted}
    return ", ".join(caveat for caveat, applies in caveats.items() if applies)
