"""What the reader is told about the samples, and about how far the data were moved."""

from collections.abc import Iterator, Mapping

import numpy as np

from causalbound.arrays import Floats, group_rows, sum_by
from causalbound.model.dependence import totals
from causalbound.model.evidence import Evidence
from causalbound.model.factorization import Factorization
from causalbound.model.joint_table import JointTable
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING, Table
from causalbound.problem.text import text
from causalbound.results.bound import Fit
from causalbound.tolerances import SAME

# A stratum with fewer units is thin.
THIN = 20


def describe(
    evidence: Evidence, factors: Mapping[Table, Floats], p_value: float | None, complete: bool
) -> Fit:
    """`factors` take the probability of each row from what was observed to the fit."""
    notes = [note for table, by in factors.items() for note in _moved(table, by)]
    samples = [each for each in evidence.factorizations if each.table.is_sample]
    is_moved = bool(notes)
    if samples:
        sizes = (_sample(each, factors.get(each.table), evidence.problem) for each in samples)
        notes.append(f"The bounds are estimates, from {'; and '.join(sizes)}.")
    if not complete:
        notes.append("Not every constraint of the model was checked against the data.")
    return Fit(
        fitted=is_moved, complete=complete, p_value=p_value if samples else None, notes=tuple(notes)
    )


def rejection(reason: str, p_value: float, significance: float, is_impossible: bool = False) -> str:
    shown = "< 1e-16" if p_value < 1e-16 else f"= {p_value:.2g}"
    if is_impossible:
        shown = "= 0: the model rules out some units"
    return (
        f"The test of fit rejects the model at the level {significance:g} (p {shown}). {reason} "
        "With --significance 0, the bounds are given all the same."
    )


def _moved(table: Table, factors: Floats) -> Iterator[str]:
    if (abs(factors - 1) <= SAME).all():
        return
    # What the rows lose is what the others gain, with the cells that had no units.
    lost = table.weights * np.maximum(1 - factors, 0.0)
    if table.is_sample:
        share = lost.sum() / table.weights.sum()
        yield (
            f"The sample {table.text} was moved onto the model by maximum likelihood: "
            f"{_short(100 * share)}% of it ({_short(lost.sum())} units) changed cells."
        )
    else:
        whole = totals(table, range(table.conditions), table.weights)
        largest = (table.weights * abs(factors - 1) / whole).max()
        yield (
            f"The table {table.text} misses the model by its rounding, and was moved onto it: "
            f"no probability changed by more than {largest:.2g}."
        )


def _sample(factorization: Factorization, factors: Floats | None, problem: Problem) -> str:
    """The strata are those of the conditional distribution that has the most."""
    table = factorization.table
    if isinstance(table, JointTable):
        # Its own weights are effective counts, of tables that were joined.
        parts = (each for each in (table.conditional, *table.sources) if isinstance(each, Table))
        return " and ".join(
            f"{_short(t.weights.sum())} units of {t.text}" for t in parts if t.is_sample
        )
    options = [tuple(range(table.conditions)), *(run[0].pillow for run in factorization.runs)]
    # Missing cells keep later columns out of the runs, but the covariates still stratify them.
    covariates = [k for k, term in enumerate(table.columns) if term.variable in problem.covariates]
    if table.has_missing and len(covariates) < len(table.columns):
        options.append(tuple(k for k in covariates if (table.cells[:, k] != MISSING).all()))
    groupings = ((c, *group_rows(table.cells[:, np.array(c, dtype=int)])) for c in options)
    columns, group, rows = max(groupings, key=lambda one: len(one[2]))
    said = f"{_short(table.weights.sum())} units of {table.text}"
    if len(rows) == 1:
        return said
    thin = np.count_nonzero(sum_by(group, table.weights, len(rows)) < THIN)
    counts = f"{thin or 'none'} with fewer than {THIN} units"
    if factors is not None:
        moved = np.count_nonzero(sum_by(group, (abs(factors - 1) > SAME).astype(float), len(rows)))
        counts += f", {moved or 'none'} moved"
    names = [text(table.columns[k], problem.variables) for k in columns]
    named = ", ".join(names) if len(names) <= 6 else f"{len(names)} variables"
    return f"{said} in {len(rows):,} strata of {named} ({counts})"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
