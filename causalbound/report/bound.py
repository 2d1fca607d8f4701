"""The table of `bound`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rich.console import RenderableType

from causalbound.report import adjustment, wording
from causalbound.report.bar import bars
from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import interval, number, whole, without_noise
from causalbound.report.page import row
from causalbound.report.screen import Screen
from causalbound.results.bound import Bound, BoundResult


def view(result: BoundResult, screen: Screen) -> Iterator[RenderableType]:
    yield table(result.queries, screen, result.ci_level)
    for answer in result.queries:
        for title, part in _sections(answer, result, screen):
            yield Paragraph()
            yield Paragraph(f"{answer.name}: {title}", "bold")
            yield from part
    if lines := wording.fit(result):
        yield from map(Paragraph, ["", *lines])
    yield from adjustment.view(result.queries)


def table(answers: Sequence[Bound], screen: Screen, level: float | None = None) -> Grid:
    """The rows of the queries, each with its scenarios. A search shows this as it goes."""
    found = {each.name: ends for each in answers if (ends := wording.ends(each))}
    ratios = {each.name for each in answers if wording.is_ratio(each)}
    drawn: dict[str, str] = {}
    for ratio in (False, True):
        names = [name for name in found if (name in ratios) == ratio]
        pictures = bars([found[name] for name in names], ratio, "utf" not in screen.encoding)
        drawn.update(zip(names, pictures, strict=True))

    cells = {a.name: _cells(a, drawn[a.name]) for a in answers if a.name in found}
    if longest := max((len(answer.scenario or "") for answer in answers), default=0):
        return Grid(list(_side_by_side(answers, cells, level)), min(2 + longest, screen.width // 3))
    return Grid([row(a, cells.get(a.name, ()), list(_details(a, level))) for a in answers])


def _side_by_side(
    answers: Sequence[Bound], cells: Mapping[str, list[Cell]], level: float | None
) -> Iterator[PrintedRow]:
    """Each query over its scenarios, with limits in a column, and what they share said once."""
    if methods := wording.ci_methods(answers):
        heading = wording.confidence(level, "CI")
        yield PrintedRow(
            "", [Cell("bounds", "dim"), Cell(optional=True), Cell(), Cell(heading, "dim")]
        )
    said = set()
    for group in wording.by_query(answers):
        own, shared = wording.without_shared_notes(group)
        yield PrintedRow(
            wording.title(group[0]), below=[Paragraph(n, "dim", indent=4) for n in shared]
        )
        for answer in own:
            shown = cells.get(answer.name, [])
            if answer.ci_lower is not None and answer.ci_upper is not None:
                shown = [*shown, Cell(interval(answer.ci_lower, answer.ci_upper))]
            details = list(_details(replace(answer, ci_lower=None), level))
            below = [replace(line, indent=6) for line in row(answer, (), details).below]
            if answer.message:
                shown = [Cell(answer.status.replace("_", " "), "red")]
                below = [] if answer.message in said else [Paragraph(answer.message, "red", 6)]
                said.add(answer.message)
            yield PrintedRow(f"  {answer.scenario}", shown, below)
    if methods:
        yield PrintedRow("")
        yield PrintedRow(methods)


def _cells(answer: Bound, bar: str) -> list[Cell]:
    value, verdict = wording.value(answer), wording.verdict(answer)
    colour = "yellow" if verdict == "not sharp" else "green"
    return [Cell(value, "bold"), Cell(bar, "cyan", optional=True), Cell(verdict, colour)]


def _details(answer: Bound, level: float | None) -> Iterator[str]:
    """The lines under a query's row."""
    if wording.verdict(answer) == "not sharp" and answer.inner:
        low, high = map(number, without_noise(*answer.inner))
        yield f"inner interval, reached by models that fit: {low} to {high}"
    if answer.ci_lower is not None and answer.ci_upper is not None:
        ends = interval(answer.ci_lower, answer.ci_upper)
        yield f"{wording.confidence(level)}: {ends} ({answer.ci_method})"
    if answer.resolution:
        yield f"resolution: the numeric outcome was put on {whole(answer.resolution)} levels"
    kappas = {
        "": answer.kappa,
        " of the lower bound": answer.kappa_lower,
        " of the upper": answer.kappa_upper,
    }
    if found := [f"{kappa:.4g}{of}" for of, kappa in kappas.items() if kappa is not None]:
        yield f"kappa: {', '.join(found)}"


def _sections(
    answer: Bound, result: BoundResult, screen: Screen
) -> Iterator[tuple[str, Iterable[RenderableType]]]:
    if answer.sweep and result.swept:
        from causalbound.report import sweep

        yield f"as {result.swept} varies", sweep.view(answer, result, screen)
    if answer.compare:
        from causalbound.report import comparison

        yield "by each method", comparison.view(answer.compare)
    if answer.explain:
        from causalbound.report import explanation

        yield "why it is no narrower", explanation.view(answer.explain)
