"""The mean of some scores and its confidence limit, under the sample's weights and clusters."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from causalbound.arrays import Floats, sum_by
from causalbound.statistics.estimation.laws import Laws, Pieces
from causalbound.statistics.estimation.scores import Scores
from causalbound.tolerances import SAME

# A cell that the sample lacks may hold the lowest score, so half a unit there counts towards the
# variance, as in Jeffreys' prior. With no events, the limit is then close to Clopper and Pearson's.
_ADVERSE_UNITS = 0.5


class Moments:
    """The cumulants of the means of some scores. The first score's `least` is the one that counts.

    Each split has its own, and they are averaged. The variance of the averaged scores would be too
    small, since a unit that flatters a term in one split helps to choose it in the next.
    """

    def __init__(self, laws: Laws, scores: Sequence[Scores]) -> None:
        count, splits = len(scores), len(laws.splits)
        self._covariance, self._third = np.zeros((count,) * 2), np.zeros((count,) * 3)
        self._degrees = math.inf
        means = [
            self._add(pieces, np.array([each.values[k] for each in scores]), scores[0].least[k])
            for k, pieces in enumerate(laws.pieces)
        ]
        by_split = np.reshape(means, (splits, -1, count)).sum(axis=1)
        self.means: Floats = by_split.mean(axis=0)
        chance = by_split - self.means
        self._covariance += chance.T @ chance / max(splits - 1, 1)
        self._covariance /= splits
        self._third /= splits

    def reach(self, weights: Sequence[float], tail: float) -> float:
        """How far the lower limit of a weighted sum of the means lies below that sum.

        The variance is that at the limit, as in Wilson's interval, where the skewness says that it
        is larger there.
        """
        variance = self.variance(weights)
        if not variance:
            return 0.0
        squared = self._quantile(tail) ** 2
        skew = squared * max(-float(self._third @ weights @ weights @ weights), 0.0) / variance / 2
        return skew + math.sqrt(skew**2 + squared * variance)

    def variance(self, weights: Sequence[float]) -> float:
        return max(float(self._covariance @ weights @ weights), 0.0)

    def p_value(self) -> float:
        """The least tail at which the lower limit of the first mean, a probability, is above 0."""
        mean, variance = float(self.means[0]) - SAME, float(self._covariance[0, 0])
        if mean <= 0 or not variance:
            return float(mean <= 0)
        deviations = mean / math.sqrt(variance + mean * max(-self._third[0, 0, 0], 0.0) / variance)
        if math.isinf(self._degrees):
            return NormalDist().cdf(-deviations)
        from scipy.special import stdtr

        return float(stdtr(self._degrees, -deviations))

    def _quantile(self, tail: float) -> float:
        if math.isinf(self._degrees):
            return NormalDist().inv_cdf(1 - tail)
        from scipy.special import stdtrit

        return float(stdtrit(self._degrees, 1 - tail))

    def _add(self, pieces: Pieces, values: Floats, least: Floats) -> Floats:
        """Adds the cumulants of one split of one table, and returns its means."""
        rows, (row, _, share) = pieces.grid.rows, pieces.split
        total, units = rows.mass.sum(), rows.units.sum()
        mass = rows.mass[row] * share / total
        means = values @ mass
        deviations = values - means[:, None]
        if rows.clusters is None:
            squares = rows.squares[row] * share / total**2
            weighted, groups = deviations * squares, units
            cubed = weighted * (squares / np.where(mass > 0, mass, 1.0))
        else:
            cluster, count = rows.clusters[row], int(rows.clusters.max()) + 1
            deviations = np.array([sum_by(cluster, each * mass, count) for each in deviations])
            weighted = cubed = deviations
            # Clusters of unequal size count as fewer, as in Satterthwaite's approximation.
            groups = 1 / float((sum_by(cluster, mass, count) ** 2).sum())
            self._degrees = min(self._degrees, max(groups - 1, 1.0))
        self._covariance += weighted @ deviations.T * (groups / max(groups - 1, 1.0))
        self._third += [(cubed * each) @ deviations.T for each in deviations]
        if (is_scored := (least != 0) | (values[0] != 0)).any():
            drop = min(np.average(least[is_scored], weights=mass[is_scored]) - means[0], 0.0)
            # The ends of a numeric range may be far beyond anything that the sample shows.
            if rows.numbers and (farthest := np.ptp(values[0])):
                drop = max(drop, -farthest / 2)
            unit = drop * rows.squares.sum() / total**2
            self._covariance[0, 0] += _ADVERSE_UNITS * unit**2
            self._third[0, 0, 0] += _ADVERSE_UNITS * unit**3
        return np.asarray(means)
