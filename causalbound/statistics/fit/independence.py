"""Tests the independences that a graph implies.

Under the graph a column can be shuffled within the strata of its pillow. The mean and the variance
of Pearson's statistic over all such shuffles are known exactly, however thin the strata are.
With clusters or survey weights, the moments under a wild bootstrap must reject as well.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from causalbound import deadline
from causalbound.arrays import Floats, Ints, group_rows, renumber, sum_by
from causalbound.errors import FalsifiedError
from causalbound.model.dependence import Dependence, dependences, independences, totals
from causalbound.model.evidence import Evidence
from causalbound.model.factorization import Factorization
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table
from causalbound.statistics.fit.design import WildBootstrap, has_design, shortfall_factors
from causalbound.statistics.fit.notes import rejection
from causalbound.statistics.fit.tails import tail
from causalbound.tolerances import SAME

# A stratum with fewer units has next to nothing to shuffle.
_FEWEST = 4
# The wild bootstrap makes as many draws in this range as have so many numbers in all.
_DRAWS, _MAX_NUMBERS = (50, 500), 4_000_000


def check_independences(evidence: Evidence, significance: float, tests: int = 1) -> float | None:
    """The p-value of the samples' independences, or None if they have none that can be tested.

    An outline of the evidence will do. The p-value is corrected for being one of so many `tests`.
    Raises FalsifiedError if it is below the level, or probabilities miss by more than rounding.
    """
    _require_within_rounding(evidence.factorizations, evidence.problem)
    samples = (each for each in evidence.factorizations if each.table.is_sample)
    made = [test for each in samples for rule in independences(each) for test in _tests(rule)]
    if not made:
        return None
    # Among p-values that underflow, a single cause is the one to name.
    least, dependence = min(made, key=lambda test: (test[0], len(test[1].causes)))
    p_value = min(least * len(made) * tests, 1.0)
    if p_value < significance:
        raise FalsifiedError(rejection(dependence.message(evidence.problem), p_value, significance))
    return p_value


def _require_within_rounding(factorizations: Iterable[Factorization], problem: Problem) -> None:
    """In a table of probabilities, the ranges that the digits allow must have a common value."""
    for factorization in factorizations:
        table = factorization.table
        if table.rounding is None:
            continue
        for found in dependences(factorization):
            from causalbound.statistics.fit.losses import Rounding

            step = found.step
            parts = ((*step.past, step.column), step.past)
            sums = (totals(table, p, v) for v in (table.weights, table.rounding) for p in parts)
            allowed = Rounding(*sums)
            group, first = group_rows(table.cells[:, [*step.pillow, step.column]])
            low, high = np.zeros(len(first)), np.ones(len(first))
            np.maximum.at(low, group, allowed.low)
            np.minimum.at(high, group, allowed.high)
            # A level that some context lacks has a share of exactly zero there.
            ones = np.ones(len(group))
            contexts, having = (1 / totals(table, part, ones) for part in parts[::-1])
            is_lacked = totals(table, step.pillow, contexts) > 0.5 + totals(
                table, (*step.pillow, step.column), having
            )
            if (low > high).any() or is_lacked.any():
                raise FalsifiedError(found.message(problem))


def _tests(forbidden: Dependence) -> Iterator[tuple[float, Dependence]]:
    """On the whole past, and on each column of it: a long past tells every unit apart."""
    table, step, causes = forbidden.factorization.table, forbidden.step, forbidden.causes
    stratum, first = group_rows(table.cells[:, np.array(step.pillow, dtype=int)])
    kept = sum_by(stratum, table.weights, len(first))[stratum] >= _FEWEST - SAME
    if not kept.any():
        return
    wild = None
    if has_design(table):
        draws = int(np.clip(_MAX_NUMBERS // len(kept), *_DRAWS))
        wild = WildBootstrap(table, draws, np.random.default_rng(0)).counts(stratum)[kept]
    cells, weights, stratum = table.cells[kept], table.weights[kept], stratum[kept]
    for some in dict.fromkeys([causes, *((k,) for k in causes)]):
        context = group_rows(cells[:, some])[0] if len(some) > 1 else cells[:, some[0]]
        deadline.check("testing the independences")
        tables = _TwoWayTables(stratum, context, cells[:, step.column], weights)
        value, (mean, variance) = tables.statistic(), tables.moments()
        if mean > 0:
            p_value = tail(value, mean, variance)
            if wild is not None:
                drawn = tables.pearson(wild, table)
                p_value = max(p_value, tail(value, drawn.mean(), drawn.var(ddof=1), SAME))
            yield p_value, replace(forbidden, causes=some)


class _Margin:
    """The totals of the rows, or of the columns, of each stratum's table."""

    def __init__(self, stratum: Ints, levels: Ints, counts: Floats) -> None:
        size = int(levels.max()) + 1
        self.of_cell, keys = renumber(stratum * size + levels)
        self.stratum, self.totals = keys // size, sum_by(self.of_cell, counts, len(keys))


class _TwoWayTables:
    """One table of rows by columns for each stratum. Statistics are summed over the strata."""

    def __init__(self, stratum: Ints, row: Ints, column: Ints, weights: Floats) -> None:
        self._cell, first = group_rows(np.column_stack([stratum, row, column]))
        self._counts = sum_by(self._cell, weights, len(first))
        self._stratum, strata = renumber(stratum[first])
        self._n = sum_by(self._stratum, self._counts, len(strata))
        self._margins = [
            _Margin(self._stratum, each[first], self._counts) for each in (row, column)
        ]
        across, down = (margin.totals[margin.of_cell] for margin in self._margins)
        self._expected = across * down / self._n[self._stratum]

    def statistic(self) -> float:
        """Pearson's statistic or the deviance, whichever is smaller.

        The first is too large when rare levels meet, and the second when counts are small and even.
        """
        ratio = self._counts / self._expected
        return float(min(self._counts @ (ratio - 1), 2 * self._counts @ np.log(ratio)))

    def moments(self) -> tuple[float, float]:
        """Haldane's mean and variance of Pearson's statistic, given both margins."""
        n = self._n
        r, c = (np.bincount(margin.stratum) for margin in self._margins)
        sigma, tau = (
            np.maximum(n * sum_by(margin.stratum, 1 / margin.totals, len(n)) - k**2, 0) / (n - 2)
            for margin, k in zip(self._margins, (r, c), strict=True)
        )
        nu, mu = ((k - 1) * (n - k) / (n - 1) for k in (r, c))
        variance = 2 * n / (n - 3) * (nu - sigma) * (mu - tau) + n**2 / (n - 1) * sigma * tau
        mean = n * (r - 1) * (c - 1) / (n - 1)
        return float(mean.sum()), float(np.maximum(variance, 0.0).sum())

    def pearson(self, weights: Floats, table: Table) -> Floats:
        """For each column of other weights, their squared interaction in Pearson's metric."""
        counts = sum_by(self._cell, weights, len(self._counts))
        counts *= shortfall_factors(table, self._counts, self._expected)

        def squares(group: Ints, totals: Floats) -> Floats:
            return (1 / totals) @ sum_by(group, counts, len(totals)) ** 2

        main_effects = sum(squares(margin.of_cell, margin.totals) for margin in self._margins)
        whole: Floats = (1 / self._expected) @ counts**2 + squares(self._stratum, self._n)
        return whole - main_effects
