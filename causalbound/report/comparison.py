"""The table of `bound --compare`."""

import math
from collections.abc import Iterator

from rich.console import RenderableType

from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import interval, whole
from causalbound.results.comparison import Comparison, Run, Shortcut

_LABELS = {
    "full": "full",
    "quotient": "quotient",
    "diagram": "diagram",
    "joint": "joint model",
    "query_only": "query only",
}


def view(comparison: Comparison) -> Iterator[RenderableType]:
    heading = [Cell("bounds", "dim"), *(Cell(t, "dim", right=True) for t in ("columns", "ms"))]
    rows = [PrintedRow("", heading)]
    for name, label in _LABELS.items():
        if run := getattr(comparison, name):
            rows.append(PrintedRow(f"  {label}", _cells(run)))
        else:
            reason = Paragraph(comparison.skipped[name], "dim", indent=6)
            rows.append(PrintedRow(f"  {label}", [Cell("skipped", "yellow")], [reason]))
    yield Grid(rows)


def _cells(run: Run) -> list[Cell]:
    remarks = [] if run.sharp else ["not sharp"]
    if isinstance(run, Shortcut) and not math.isnan(run.widening):
        remarks.insert(0, f"wider by {run.widening:.3g}" if run.widening else "no wider")
    return [
        Cell(interval(run.lower, run.upper)),
        Cell(whole(run.columns), right=True),
        Cell(f"{1000 * run.seconds:,.1f}", right=True),
        Cell(", ".join(remarks), "" if remarks == ["no wider"] else "yellow"),
    ]
