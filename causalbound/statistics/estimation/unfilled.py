"""The limits of an identified query whose tables are too large to fill with their empty cells."""

import numpy as np

from causalbound.plan import Identified
from causalbound.problem.extent import Range
from causalbound.statistics.estimation.cross_fit import Scored
from causalbound.statistics.estimation.laws import observed_laws
from causalbound.statistics.estimation.moments import Moments
from causalbound.statistics.estimation.population import Population
from causalbound.statistics.estimation.scores import Scores


def at_data(identified: Identified, value: float, logical: Range, level: float) -> Scored:
    """There are no terms to choose among, so the scores are those of the gradient at the data."""
    laws = observed_laws(Population(identified.problem, is_filled=False), None)
    gradient, reaches = identified.gradient(), []
    for sign in (1, -1):
        slopes = [
            sign * gradient.get(grid.table, 0 * grid.counts) * grid.counts.sum()
            for grid in laws.population.grids
        ]
        values = [
            g.rows.cells @ each for g, each in zip(laws.population.grids, slopes, strict=True)
        ]
        least = [np.full(len(own), each.min()) for own, each in zip(values, slopes, strict=True)]
        reaches.append(Moments(laws, [Scores(values, least)]).reach([1.0], (1 - level) / 2))
    limits = max(value - reaches[0], logical[0]), min(value + reaches[1], logical[1])
    return Scored((value, value), limits, True, "influence function")
