"""What the data say beyond kappa: which cells matter, and whether equivalents disagree."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.identify.tables import KernelTable, stacked
from causalbound.problem.expression import And, Compare, Quantity, Term, terms
from causalbound.problem.table import MISSING
from causalbound.problem.text import text
from causalbound.results.kappa import Alternative, Influence
from causalbound.statistics.kappa.measures import Measurement
from causalbound.tolerances import SAME

# How many of the cells that matter most are reported.
MAX_CELLS = 5
# Two values disagree when they are further apart than this many times their two errors together.
DISAGREEMENT = 4


def influences(expression: Quantity, found: Measurement) -> tuple[Influence, ...]:
    """The largest terms of Theorem 5's sum, with cells merged over variables that are not read."""
    read = {term.variable for term in terms(expression)}
    each = (cell for table in found.parts for cell in _largest(table, read, found))
    return tuple(sorted(each, key=lambda cell: -cell.share)[:MAX_CELLS])


def _largest(table: KernelTable, read: set[str], found: Measurement) -> Iterator[Influence]:
    names = [name for name in table.places if name in read or name in table.kernel.arms]
    rows = len(table.probabilities)
    group = first = np.arange(rows)
    if len(names) < len(table.table.columns):
        group, first = group_rows(stacked([table.columns[name] for name in names], rows))
    parts = sum_by(group, found.parts[table].contributions, len(first))
    mass = sum_by(group, table.probabilities, len(first))
    for cell in np.argsort(-parts, kind="stable")[:MAX_CELLS]:
        row = {name: int(table.columns[name][first[cell]]) for name in names}
        levels = (Compare(Term(n), "=", level) for n, level in row.items() if level != MISSING)
        if parts[cell] > 0:
            yield Influence(
                cell=text(And(tuple(levels)), table.variables),
                table=table.table.text,
                probability=float(mass[cell]),
                share=float(parts[cell]) / found.sensitivity,
            )


def disagreement(alternatives: Sequence[Alternative], tables: Sequence[KernelTable]) -> str | None:
    """A note, if equivalent expressions differ by more than sampling or rounding explains."""
    rounded = (t.table.rounding / t.table.weights for t in tables if t.table.rounding is not None)
    slack = SAME + max((float(errors.max()) for errors in rounded), default=0.0)
    ends = []
    for each in alternatives:
        if each.value is not None and each.sensitivity is not None and each.standard_error != 0:
            error = each.standard_error or slack * each.sensitivity + SAME * abs(each.value)
            ends.append((each.value - DISAGREEMENT * error, each.value + DISAGREEMENT * error))
    if not ends or max(low for low, _ in ends) <= min(high for _, high in ends):
        return None
    values = [each.value for each in alternatives if each.value is not None]
    return (
        f"Expressions that the graph makes equal range from {min(values):.6g} to "
        f"{max(values):.6g}, which is more than the error of the data explains. The data may "
        "refute the graph; `causalbound bound` tests that."
    )
