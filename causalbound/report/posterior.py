"""The table of `posterior`."""

import math
from collections.abc import Iterator

from rich.console import RenderableType

from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import whole
from causalbound.report.page import row
from causalbound.report.screen import Screen
from causalbound.results.posterior import Posterior, PosteriorResult

_COLUMNS = {"mean": "mean", "q025": "2.5%", "median": "median", "q975": "97.5%"}


def view(result: PosteriorResult, screen: Screen) -> Iterator[RenderableType]:
    for position, answer in enumerate(result.queries):
        if position:
            yield Paragraph()
        title = row(answer)
        if answer.value is None:
            yield Grid([title])
            continue
        yield Paragraph(title.label, "bold")
        yield Grid(list(_bands(answer)))
        yield from (Paragraph(line, indent=4) for line in _details(answer))
        yield from (Paragraph(note, "yellow", indent=4) for note in answer.notes)


def _bands(answer: Posterior) -> Iterator[PrintedRow]:
    of = ", from margins" if answer.from_margins else ""
    bands = {"value": answer.value}
    bands |= zip((f"lower bound{of}", f"upper bound{of}"), answer.bounds, strict=False)
    yield PrintedRow("", [Cell(heading, "dim", right=True) for heading in _COLUMNS.values()])
    for label, band in {**bands, "value, by the prior alone": answer.prior}.items():
        if band:
            style = "" if label in bands else "dim"
            numbers = (_number(getattr(band, field), answer) for field in _COLUMNS)
            yield PrintedRow(f"  {label}", [Cell(text, style, right=True) for text in numbers])


def _details(answer: Posterior) -> Iterator[str]:
    if answer.plug_in:
        ends = dict.fromkeys(_number(end, answer) for end in answer.plug_in)
        what = "identified; estimate" if answer.identified and len(ends) == 1 else "bounds"
        yield f"{what} without a prior: {' to '.join(ends)}"
    contained = "" if answer.containment is None else f"; containment {answer.containment:.4g}"
    effective, kept = int(answer.effective_draws or 0), answer.kept_draws or 0
    yield f"{whole(effective)} effective draws of {whole(kept)}{contained}"
    for each in answer.districts or ():
        parts, apiece = (f" in {whole(each.parts)} parts", " each") if each.parts > 1 else ("", "")
        yield (
            f"{', '.join(each.variables)}: {whole(each.states)} states{parts}, {each.sampler}; "
            f"prior of {round(each.prior_units, 1):,.6g} units{apiece}, data of {each.units:,.0f}"
        )


def _number(number: float, answer: Posterior) -> str:
    """Four decimals, or as many as show two digits of the width of the value's band."""
    assert answer.value
    width = answer.value.q975 - answer.value.q025
    decimals = max(4, 1 - math.floor(math.log10(width))) if 1e-12 < width < math.inf else 4
    if math.isnan(number):
        return "-"
    return f"{round(number, decimals) + 0.0:.{decimals}f}" if abs(number) < 1e5 else f"{number:.4g}"
