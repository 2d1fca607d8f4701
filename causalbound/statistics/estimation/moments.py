"""The mean of some scores and its confidence limit, under the sample's weights and clusters."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from causalbound.arrays import Floats, sum_by
from causalbound.statistics.estimation.laws import Laws, Scoring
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
        count = len(scores)
        self._covariance, self._third = np.zeros((count,) * 2), np.zeros((count,) * 3)
        self._degrees = math.inf
        by_split = np.sum(
            [
                self._add(
                    scoring, np.array([each.values[k] for each in scores]), scores[0].least[k]
                )
                for k, scoring in enumerate(laws.tables)
            ],
            axis=0,
        )
        self.means: Floats = by_split.mean(axis=1)
        chance, splits = by_split - self.means[:, None], by_split.shape[1]
        self._covariance += chance @ chance.T / max(splits * (splits - 1), 1)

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

    def p_value(self, inflation: float = 1.0) -> float:
        """The least tail at which the lower limit of the first mean, a probability, is above 0.

        `inflation` multiplies the variance.
        """
        mean, variance = float(self.means[0]) - SAME, inflation * float(self._covariance[0, 0])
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

    def _add(self, scoring: Scoring, values: Floats, least: Floats) -> Floats:
        """Adds the cumulants of one table, and returns its means, with a column for each split."""
        rows, pieces, mass = scoring.grid.rows, scoring.pieces, scoring.mass
        splits = pieces.splits
        means = np.array([sum_by(pieces.split, each * mass, splits) for each in values])
        deviations = values - means[:, pieces.split]
        if rows.clusters is None:
            weighted, groups = deviations * scoring.squares, float(rows.units.sum())
            cubed = weighted * (scoring.squares / np.where(mass > 0, mass, 1.0))
        else:
            count = int(rows.clusters.max()) + 1
            cluster = pieces.split * count + rows.clusters[pieces.row]
            deviations = np.array([sum_by(cluster, d * mass, splits * count) for d in deviations])
            weighted = cubed = deviations
            # Clusters of unequal size count as fewer, as in Satterthwaite's approximation.
            groups = splits / float((sum_by(cluster, mass, splits * count) ** 2).sum())
            self._degrees = min(self._degrees, max(groups - 1, 1.0))
        self._covariance += weighted @ deviations.T * (groups / max(groups - 1, 1.0) / splits)
        self._third += [(cubed * each) @ deviations.T / splits for each in deviations]
        if scored := float(mass @ ((least != 0) | (values[0] != 0))):
            drop = min(float(mass @ least) / scored - means[0].mean(), 0.0)
            # The ends of a numeric range may be far beyond anything that the sample shows.
            if rows.numbers and (farthest := np.ptp(values[0])):
                drop = max(drop, -farthest / 2)
            unit = drop * scoring.squares.sum() / splits
            self._covariance[0, 0] += _ADVERSE_UNITS * unit**2
            self._third[0, 0, 0] += _ADVERSE_UNITS * unit**3
        return means
