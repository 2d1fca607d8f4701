"""The table of `bound`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.console import RenderableType

from causalbound.report import adjustment, wording
from causalbound.report.bar import bars
from causalbound.report.layout import Cell, Grid, Paragraph, Row
from causalbound.report.numbers import NOISE, interval, number, whole, without_noise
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
    ratios = {each.name for each in answers if each.no_effect == 1 and (each.lower or 0) > -NOISE}
    drawn: dict[str, str] = {}
    for ratio in (False, True):
        names = [name for name in found if (name in ratios) == ratio]
        pictures = bars([found[name] for name in names], ratio, "utf" not in screen.encoding)
        drawn.update(zip(names, pictures, strict=True))

    def line(answer: Bound) -> Row:
        if answer.name not in found:
            return row(answer)
        cells = _cells(answer, *found[answer.name], drawn[answer.name])
        return row(answer, cells, list(_details(answer, level)))

    rows = []
    for group in wording.by_query(answers):
        if group[0].scenario is None:
            rows.append(line(group[0]))
            continue
        own, shared = wording.without_shared_notes(group)
        rows.append(Row(wording.title(group[0])))
        rows += [_indented(line(each), each.scenario) for each in own]
        notes = (Paragraph(note, "dim", indent=4) for note in shared)
        rows[-1] = replace(rows[-1], below=[*rows[-1].below, *notes])
    return Grid(rows)


def _indented(line: Row, scenario: str | None) -> Row:
    below = [replace(each, indent=each.indent + 2) for each in line.below]
    return Row(f"  {scenario}", line.cells, below)


def _cells(answer: Bound, lower: float, upper: float, bar: str) -> list[Cell]:
    value = interval(lower, upper)
    if wording.is_point(answer):
        value = "0" if lower <= 0 <= upper else number((lower + upper) / 2)
    verdict = wording.verdict(answer)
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

        yield f"as {result.swept} varies", sweep.view(answer, result.swept, result.ci_level, screen)
    if answer.compare:
        from causalbound.report import comparison

        yield "by each method", comparison.view(answer.compare)
    if answer.explain:
        from causalbound.report import explanation

        yield "why it is no narrower", explanation.view(answer.explain)
