"""How well chains have mixed, from ranks and split chains as in Vehtari et al. (2021)."""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats

# Draws that agree to so many decimals are tied, so that rounding in a constant is no signal.
_DECIMALS = 10


class Mixing(NamedTuple):
    effective_draws: float
    r_hat: float


def mixing(draws: Floats, chains: int) -> Mixing:
    """The mixing of draws that take the chains in turn. A NaN was not kept, and is left out."""
    kept = ~np.isnan(draws)
    count, length = int(kept.sum()), len(draws) // (2 * chains)
    _, which, ties = np.unique(
        draws[kept].round(_DECIMALS), return_inverse=True, return_counts=True
    )
    if len(ties) < 2 or length < 2:
        return Mixing(count, 1.0)
    ranks = np.zeros(len(draws))
    ranks[kept] = (np.cumsum(ties) - ties / 2)[which] / count - 0.5
    halves = np.hstack(np.split(ranks[: 2 * length * chains].reshape(-1, chains), 2))
    means = halves.mean(axis=0)
    power = np.abs(np.fft.rfft(halves - means, 2 * length, axis=0)) ** 2
    covariance = np.fft.irfft(power.mean(axis=1))[:length] / length
    within, pooled = covariance[0] * length / (length - 1), covariance[0] + means.var(ddof=1)
    if not within:
        return Mixing(min(count, chains), np.inf)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    # Geyer's initial monotone sequence.
    pairs = np.minimum.accumulate(correlation[: length - length % 2].reshape(-1, 2).sum(axis=1))
    time = max(2 * float(pairs[pairs > 0].sum()) - 1, 1.0)
    return Mixing(count / time, float(np.sqrt(max(pooled / within, 1.0))))
