"""How much the counts of a sample with clusters or survey weights vary: a wild bootstrap.

Each cluster's counts get one standard normal multiplier. A test takes residuals from the model
under test, so a statistic is measured against the clusters' own shares of it. That keeps the level
with few clusters (Kline and Santos 2012, "A score based approach to wild bootstrap inference").
"""

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, renumber, sum_by
from causalbound.problem.table import Table

# A cluster that is most of its stratum says next to nothing of the variance there, and is not
# allowed to swamp the other strata.
_MAX_LEVERAGE = 0.75


def has_design(table: Table) -> bool:
    """Whether the table's counts are not those of independent units of equal weight."""
    sample = table.sample
    return sample is not None and (sample.clusters is not None or sample.is_weighted)


def shortfall_factors(table: Table, observed: Floats, expected: Floats) -> Floats:
    """What each cell's multiplied count is scaled by, as a column, given its count under the model.

    Under survey weights a cell is short mostly when its heaviest units were not drawn, and its
    variance is then short too.
    """
    is_short = (observed > 0) & (observed < expected) & table.rows.is_weighted
    return np.where(is_short, expected / np.where(is_short, observed, 1.0), 1.0)[:, None]


class WildBootstrap:
    def __init__(self, table: Table, draws: int, random: np.random.Generator) -> None:
        rows, self._weights = table.rows, table.weights
        cells, scale = rows.cells, table.weights / (rows.cells.T @ rows.mass)
        if rows.clusters is None:
            # The sum of the multiplied weights of a cell's units is itself normal.
            each, spread = np.arange(len(scale)), np.sqrt(cells.T @ rows.squares) * scale
            self._units = Sparse(each, each, spread, (len(each), len(each)))
            self._sizes = spread**2 / table.weights
        else:
            mass = cells.value * rows.mass[cells.row] * scale[cells.column]
            shape = int(rows.clusters.max()) + 1, len(scale)
            self._units = Sparse(rows.clusters[cells.row], cells.column, mass, shape).merged()
            self._sizes = self._units.value
        self._multipliers = random.standard_normal((self._units.shape[0], draws))

    def counts(self, stratum: Ints) -> Floats:
        """The multiplied counts, as cells by draws, given the stratum of each cell.

        Residuals from a stratum's own shares are too small, so they are raised as in HC2.
        """
        units, strata = self._units, int(stratum.max()) + 1
        own = stratum[units.column]
        pair, pairs = renumber(units.row * strata + own)
        totals = sum_by(stratum, self._weights, strata)
        leverage = sum_by(pair, self._sizes, len(pairs))[pair] / totals[own]
        raised = units.value / np.sqrt(1 - np.minimum(leverage, _MAX_LEVERAGE))
        matrix = Sparse(units.column, units.row, raised, units.shape[::-1])
        return np.column_stack([matrix @ draw for draw in self._multipliers.T])
