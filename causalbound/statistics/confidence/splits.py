"""Random splits of every sample into a half that chooses a bound and a half that estimates it.

Each unit goes either way with probability one half. The estimating half then varies about the
whole sample as that does about the population. The evidence takes shares within arms and strata,
so their sizes count as fixed wherever the design fixed them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.problem.table import Table
from causalbound.statistics.confidence.population import Population

# For each table, a row for each cell.
Weights: TypeAlias = Mapping[Table, Floats]

# A context that the estimating half lacks falls back on the whole sample, which has this weight.
FALLBACK = 1e-6
_EMPTY = 1e-10
# Noise in the choosing half, in units a cell, which breaks ties.
_JITTER = 0.01
# Units added to each cell of the choosing half. A thin stratum then picks a term of few cells, and
# so of little variance. Any choice is valid.
_SHRINKAGE = 4.0
# With an exponential unit, half-samples give the mid-p limit for a proportion. Half a unit more
# gives that of Clopper and Pearson.
_CONTINUITY = 0.5
# Half-samples miss some or all of the variance within a context that has no more units than this.
_LONE = 2


class Halves(NamedTuple):
    choosing: Weights
    estimating: Weights


@dataclass(frozen=True)
class Splitter:
    population: Population
    contexts: list[tuple[Table, Ints]]
    random: np.random.Generator

    def halves(self, count: int) -> Halves:
        """Both are doubled, so that a unit weighs what it does in the whole sample."""
        choosing, estimating = {}, {}
        for table, counts in self.population.counts.items():
            units = self.population.units[table][:, None]
            taken = self.random.binomial(units, 0.5, (len(units), (count + 1) // 2))
            taken = np.hstack([taken, units - taken])[:, :count]
            left = units - taken
            for group in (group for owner, group in self.contexts if owner is table):
                # The units that a context falls back on must have had no say in the choice.
                left[sum_by(group, taken.astype(float), group.max() + 1)[group] == 0] = 0
            each = 2 * counts[:, None] / np.maximum(units, 1)
            choosing[table] = self._jittered(left * each) + _SHRINKAGE
            estimating[table] = taken * each + (FALLBACK * counts + _EMPTY)[:, None]
        return Halves(choosing, estimating)

    def nearby(self, count: int) -> Weights:
        """The whole sample, with a trace in every cell."""
        whole = self.population.counts.items()
        return {table: self._jittered(np.repeat(n[:, None], count, axis=1)) for table, n in whole}

    def with_adverse_units(self, weights: Weights, slopes: Weights) -> Weights:
        """Adds a unit to the cell that lowers the bound most, as Fay and Feuer's interval does.

        Two tables get one each, for a product of two rates that are both zero in the data.
        """
        added = dict(weights)
        for table in sorted(slopes, key=lambda table: slopes[table].min())[:2]:
            added[table] = weights[table].copy()
            unit = _CONTINUITY + self.random.exponential(size=weights[table].shape[1])
            added[table][slopes[table].argmin()] += unit
        return added

    def lone_noise(self, slopes: Weights, count: int) -> Floats:
        """The largest variance that the contexts with one unit or two can hide."""
        variance = 0.0
        for table, group in self.contexts:
            if table in slopes:
                units = sum_by(group, self.population.units[table].astype(float), group.max() + 1)
                most, least = np.full(len(units), -np.inf), np.full(len(units), np.inf)
                np.maximum.at(most, group, slopes[table])
                np.minimum.at(least, group, slopes[table])
                variance += ((most - least)[(units > 0) & (units <= _LONE)] ** 2).sum() / 4
        return self.random.normal(0, np.sqrt(variance), count)

    def _jittered(self, weights: Floats) -> Floats:
        return weights + self.random.uniform(0, 2 * _JITTER, weights.shape)


def at_draws(weights: Weights, draws: slice | Ints) -> Weights:
    return {table: drawn[:, draws] for table, drawn in weights.items()}
