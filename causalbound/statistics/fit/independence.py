"""Tests the independences that a graph implies.

Under the graph a column can be shuffled within the strata of its pillow. The mean and the variance
of Pearson's statistic over all such shuffles are known exactly, however thin the strata are.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, renumber, sum_by
from causalbound.errors import FalsifiedError
from causalbound.model.dependence import Dependence, dependences, independences, totals
from causalbound.model.factorization import Factorization
from causalbound.problem.problem import Problem
from causalbound.statistics.fit.losses import Rounding
from causalbound.statistics.fit.tails import tail

# A stratum with fewer units has next to nothing to shuffle.
_FEWEST = 4


def require_within_rounding(factorizations: Iterable[Factorization], problem: Problem) -> None:
    """In a table of probabilities, the ranges that the digits allow must have a common value."""
    for factorization in factorizations:
        table = factorization.table
        if table.rounding is None:
            continue
        for found in dependences(factorization):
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


def strongest(factorizations: Iterable[Factorization]) -> tuple[float, Dependence | None]:
    """The clearest dependence, and its p-value with Bonferroni's correction."""
    tests = [
        test
        for factorization in factorizations
        for forbidden in independences(factorization)
        for test in _tests(forbidden)
    ]
    # Among p-values that underflow, a single cause is the one to name.
    p_value, found = min(tests, key=lambda t: (t[0], len(t[1].causes)), default=(1.0, None))
    return min(p_value * max(len(tests), 1), 1.0), found


def _tests(forbidden: Dependence) -> Iterator[tuple[float, Dependence]]:
    """On the whole past, and on each column of it: a long past tells every unit apart."""
    table, step, causes = forbidden.factorization.table, forbidden.step, forbidden.causes
    stratum, first = group_rows(table.cells[:, np.array(step.pillow, dtype=int)])
    kept = sum_by(stratum, table.weights, len(first))[stratum] >= _FEWEST - 1e-9
    if not kept.any():
        return
    cells, weights, stratum = table.cells[kept], table.weights[kept], stratum[kept]
    for some in dict.fromkeys([causes, *((k,) for k in causes)]):
        context = group_rows(cells[:, some])[0] if len(some) > 1 else cells[:, some[0]]
        value, mean, variance = association(stratum, context, cells[:, step.column], weights)
        if mean > 0:
            yield tail(value, mean, variance), replace(forbidden, causes=some)


def association(stratum: Ints, row: Ints, column: Ints, weights: Floats) -> tuple[float, ...]:
    """A statistic summed over one two-way table for each stratum, and Pearson's two moments.

    Pearson's statistic is too large when rare levels meet, and the deviance when counts are small
    and even, so the smaller of the two is taken.
    """
    height, width = int(row.max()) + 1, int(column.max()) + 1
    cell, keys = renumber((stratum * height + row) * width + column)
    counts = sum_by(cell, weights, len(keys))
    stratum, strata = renumber(keys // (height * width))
    n = sum_by(stratum, counts, len(strata))

    def margin(levels: Ints, size: int) -> tuple[Floats, Floats, Floats]:
        """Each cell's total, and each stratum's number of levels and their unevenness."""
        group, found = renumber(stratum * size + levels)
        sums = sum_by(group, counts, len(found))
        number = sum_by(found // size, np.ones(len(found)), len(n))
        uneven = (n * sum_by(found // size, 1 / sums, len(n)) - number**2) / (n - 2)
        return sums[group], number, np.maximum(uneven, 0.0)

    across, r, sigma = margin(keys // width % height, height)
    down, c, tau = margin(keys % width, width)
    ratio = counts * n[stratum] / (across * down)
    value = min(counts @ (ratio - 1), 2 * counts @ np.log(ratio))
    # Haldane's mean and variance, given both margins.
    nu, mu = ((k - 1) * (n - k) / (n - 1) for k in (r, c))
    variance = 2 * n / (n - 3) * (nu - sigma) * (mu - tau) + n**2 / (n - 1) * sigma * tau
    mean = n * (r - 1) * (c - 1) / (n - 1)
    return float(value), float(mean.sum()), float(np.maximum(variance, 0.0).sum())
