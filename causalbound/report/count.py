"""The table of `count`."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import RenderableType

from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import LARGEST_EXACT, whole
from causalbound.report.page import row
from causalbound.report.screen import Screen
from causalbound.results.count import Count, CountResult, District, ProgramSize, Size

# Longer lists are cut short in the table. The JSON has more.
SHOWN_NAMES = 8
SHOWN_CHARACTERS = 300
_STAGES = {
    "full": "every response type",
    "query": "the query alone",
    "active": "active parameters",
}


def view(result: CountResult, screen: Screen) -> Iterator[RenderableType]:
    for position, answer in enumerate(result.queries):
        if position:
            yield Paragraph()
        yield Grid([row(answer, [Cell(f"layer {answer.layer}", "bold")] if answer.layer else [])])
        if answer.states and answer.districts:
            yield Paragraph()
            yield Grid(list(_funnel(answer)))
            yield Paragraph()
            yield _districts(answer.districts)
            yield from _names("Contexts of the query", answer.multiplicity, answer.contexts)
            yield from _names("Active parameters", answer.active, answer.parameters)


def _funnel(answer: Count) -> Iterator[PrintedRow]:
    assert answer.states and answer.powers
    for key, label in _STAGES.items():
        size, power = getattr(answer.states, key), answer.powers[key]
        cells = [_size(size), Cell("" if power.isdecimal() else power, "dim")]
        if isinstance(size, str) or size > LARGEST_EXACT:
            cells = [Cell(power, right=True), Cell(f"about {cells[0].text}", "dim")]
        yield PrintedRow(label, cells)
    yield PrintedRow("coarsest quotient", [_size(answer.states.quotient)])
    yield PrintedRow("columns in bound's LP", _program(answer.program))


def _program(program: ProgramSize | None) -> list[Cell]:
    if program is None:
        return [_size(None)]
    remark = "" if program.linear else "with products of unknowns"
    return [_size(program.columns), Cell(remark if program.columns else "identified", "dim")]


def _districts(districts: Sequence[District]) -> Grid:
    columns = ("L1", "L2", "L3", "query", "family")
    heading = PrintedRow("District", [Cell(column, "dim", right=True) for column in columns])
    rows = (
        PrintedRow(", ".join(each.variables), [_size(getattr(each, column)) for column in columns])
        for each in districts
    )
    return Grid([heading, *rows])


def _names(
    title: str, counts: Mapping[str, int] | None, names: Mapping[str, Sequence[str]] | None
) -> Iterator[Paragraph]:
    assert counts is not None and names is not None
    yield Paragraph()
    yield Paragraph(title, "dim")
    labels = {name: f"{name}: {whole(count)}  " for name, count in counts.items()}
    width = max(map(len, labels.values()))
    for name, count in counts.items():
        shown = list(names[name][:SHOWN_NAMES])
        while sum(map(len, shown)) > SHOWN_CHARACTERS:
            shown.pop()
        listed = ", ".join(shown + ["..."] * (count > len(shown))) or "none"
        yield Paragraph(listed, indent=4, label=labels[name].ljust(width))


def _size(size: Size | None) -> Cell:
    return Cell(whole(size) if isinstance(size, int) else size or "-", right=True)
