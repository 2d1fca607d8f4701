"""What the data say beyond kappa: which cells matter, and whether equivalents disagree."""

from collections.abc import Sequence

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.identify.joint import Joint, stacked
from causalbound.problem.expression import And, Compare, Quantity, Term, terms
from causalbound.problem.text import text
from causalbound.results.kappa import Alternative, Influence
from causalbound.statistics.kappa.exact import Conditioning

# How many of the cells that matter most are reported.
MAX_CELLS = 5
# Two values disagree when they are further apart than this many times their two errors together.
DISAGREEMENT = 4
# The relative error that exact probabilities are allowed.
EXACT_ERROR = 1e-9


def influences(expression: Quantity, joint: Joint, found: Conditioning) -> tuple[Influence, ...]:
    """The largest terms of Theorem 5's sum, with cells merged over variables that are not read."""
    read = {term.variable for term in terms(expression)}
    names = [name for name in joint.places if name in read]
    rows = len(joint.probabilities)
    group = first = np.arange(rows)
    if len(names) < len(joint.table.columns):
        group, first = group_rows(stacked([joint.columns[name] for name in names], rows))
    parts = sum_by(group, found.contributions, len(first))
    mass = sum_by(group, joint.probabilities, len(first))

    def influence(cell: int) -> Influence:
        levels = (Compare(Term(n), "=", int(joint.columns[n][first[cell]])) for n in names)
        return Influence(
            cell=text(And(tuple(levels)), joint.variables),
            probability=float(mass[cell]),
            share=float(parts[cell]) / found.sensitivity,
        )

    largest = np.argsort(-parts, kind="stable")[:MAX_CELLS]
    return tuple(influence(cell) for cell in largest if parts[cell] > 0)


def disagreement(alternatives: Sequence[Alternative], joint: Joint) -> str | None:
    """A note, if equivalent expressions differ by more than sampling or rounding explains."""
    table, slack = joint.table, EXACT_ERROR
    if table.rounding is not None:
        slack += float((table.rounding / table.weights).max())
    ends = []
    for each in alternatives:
        if each.value is not None and each.sensitivity is not None and each.standard_error != 0:
            error = each.standard_error or slack * each.sensitivity + EXACT_ERROR * abs(each.value)
            ends.append((each.value - DISAGREEMENT * error, each.value + DISAGREEMENT * error))
    if not ends or max(low for low, _ in ends) <= min(high for _, high in ends):
        return None
    values = [each.value for each in alternatives if each.value is not None]
    return (
        f"Expressions that the graph makes equal range from {min(values):.6g} to "
        f"{max(values):.6g}, which is more than the error of the data explains. The data may "
        "refute the graph; `causalbound bound` tests that."
    )
