"""Theorem 5 and Corollary 11: the conditioning of a function of cells, from its gradient."""

from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.identify.tape import snapped


@dataclass(frozen=True, eq=False)
class Conditioning:
    value: float
    # Each cell's probability times the distance of its derivative from the median derivative.
    contributions: Floats
    # The variance of the derivative within each stratum.
    variances: Floats

    @property
    def sensitivity(self) -> float:
        """The most that the value moves, to first order, per relative error in the cells."""
        return float(self.contributions.sum())

    @property
    def kappa(self) -> float | None:
        return self.sensitivity / abs(self.value) if self.value else None


def conditioning(
    probabilities: Floats, gradient: Floats, value: float, strata: Ints | None = None
) -> Conditioning:
    """Theorem 5, for cells with mass. The cells of each stratum, numbered from 0, sum to one.

    Strata, such as the arms of a trial or several tables, err separately, so their parts add.
    """
    strata = np.zeros(len(gradient), dtype=np.int64) if strata is None else strata
    count = 1 + int(strata.max(initial=0))
    order = np.lexsort((gradient, strata))
    totals = sum_by(strata, probabilities, count)
    halves = np.searchsorted(np.cumsum(probabilities[order]), np.cumsum(totals) - totals / 2)
    medians = gradient[order[halves.clip(max=len(order) - 1)]][strata]
    # Derivatives that differ by rounding alone are equal: a constant has kappa 0.
    centred = snapped(gradient - medians, abs(medians))
    means = sum_by(strata, probabilities * centred, count)[strata]
    variances = sum_by(strata, probabilities * (centred - means) ** 2, count)
    return Conditioning(value, probabilities * abs(centred), variances)
