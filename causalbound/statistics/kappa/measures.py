"""The value of an expression on the data, its conditioning, and each table's part in that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Floats, sum_by
from causalbound.errors import UndefinedError
from causalbound.identify.evaluate import evaluate
from causalbound.identify.tables import KernelTable
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.results.kappa import TableShare
from causalbound.statistics.kappa.exact import Conditioning, conditioning


@dataclass(frozen=True, eq=False)
class Measurement:
    """The tables err separately, so their parts add."""

    value: float
    parts: Mapping[KernelTable, Conditioning]
    # The variance that each sample's noise gives the value, by the delta method.
    variances: Mapping[KernelTable, float]

    @property
    def sensitivity(self) -> float:
        return sum(part.sensitivity for part in self.parts.values())

    @property
    def spread(self) -> float:
        """The variance bound of Corollary 11, times the absolute value."""
        return sum(float(np.sqrt(part.variances).sum()) for part in self.parts.values())

    @property
    def standard_error(self) -> float | None:
        return math.sqrt(sum(self.variances.values())) if self.variances else None

    @property
    def shares(self) -> tuple[TableShare, ...]:
        """Each table's share of kappa and of the variance, the largest first."""
        total, variance = self.sensitivity, sum(self.variances.values())
        return tuple(
            TableShare(
                table=each.table.text,
                share=part.sensitivity / total if total else None,
                variance_share=self.variances.get(each, 0.0) / variance if variance else None,
            )
            for each, part in sorted(self.parts.items(), key=lambda pair: -pair[1].sensitivity)
        )

    def relative(self, error: float | None) -> float | None:
        return error / abs(self.value) if self.value and error is not None else None


def measure(
    expression: Quantity, query: Query, tables: Sequence[KernelTable], problem: Problem
) -> Measurement:
    """The query's figures by one expression. Raises UndefinedError if the data give it no value."""
    found = evaluate(expression, tables, problem)
    value, slope = query.transformed(found.value), 1.0
    if not math.isfinite(value):
        raise UndefinedError(f"the {query.transform} of {found.value:.6g} is not a finite number")
    if query.transform:
        slope = 1 / found.value if query.transform == "log" else value
    slopes = {each: slope * gradient for each, gradient in found.gradients.items()}
    return Measurement(
        value,
        {t: conditioning(t.probabilities, own, value, t.strata) for t, own in slopes.items()},
        {t: _variance(t, own) for t, own in slopes.items() if t.table.is_sample},
    )


def _variance(table: KernelTable, gradient: Floats) -> float:
    """The variance of a sample's linearised error, under its survey weights and clusters."""
    rows, strata = table.table.rows, table.strata
    masses = sum_by(strata, rows.cells.T @ rows.mass, len(table.totals))
    scores = rows.cells @ (table.by_weight(gradient) * (table.totals / masses)[strata])
    if rows.clusters is None:
        return float(scores**2 @ rows.squares)
    count = 1 + int(rows.clusters.max())
    sums = sum_by(rows.clusters, scores * rows.mass, count)
    return float(sums @ sums) * count / max(count - 1, 1)
