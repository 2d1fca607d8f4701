"""The p-value of a fit's deviance, by simulation from the fit.

A plain bootstrap rejects far too often where there are many strata: the fit of a stratum that
broke nothing lies inside the model, or in a corner of it, and then hardly ever breaks anything,
while the truth may lie on the boundary. So the test is conditional on which components of the
model were broken. Each of those is compared with the draws that break it too.
"""

from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Bools, Floats, renumber, sum_by
from causalbound.solve.clock import Clock
from causalbound.statistics.fit.losses import Deviance
from causalbound.statistics.fit.multinomials import Multinomials
from causalbound.statistics.fit.projection import Projection, Tangent
from causalbound.statistics.fit.space import Space
from causalbound.statistics.fit.tails import tail

# After so many draws in all, the simulation stops unless the p-value is in this range.
_STAGES = ((16, 0.0, 0.2), (64, 1e-6, 0.1), (256, 0.0, 0.0))
# A share that differs by less from the observed one was not moved.
UNMOVED = 1e-10


@dataclass(frozen=True, eq=False)
class Verdict:
    # None if time ran out.
    p_value: float | None
    # The cells of the component that fits worst.
    worst: Bools


def calibrate(
    space: Space, cells: Multinomials, fit: Projection, random: np.random.Generator, clock: Clock
) -> Verdict:
    sizes = cells.totals(cells.weights)
    component, distinct = renumber(space.components(cells.part))

    def misfit(loss: Deviance, shares: Floats) -> tuple[Floats, Floats]:
        """Each component's deviance, and how many of its cells with units were moved."""
        moved = abs(shares - loss.observed) > UNMOVED
        each = (loss.misfit(shares) * moved, (moved & (loss.counts > 0)).astype(float))
        return sum_by(component, each[0], len(distinct)), sum_by(component, each[1], len(distinct))

    data = Deviance(cells.weights, sizes)
    deviance, moved = misfit(data, fit.shares)
    broken = moved > 0
    worst = component == np.argmax(deviance / np.maximum(moved, 1))
    if not broken.any() or np.isinf(deviance).any():
        return Verdict(0.0 if broken.any() else 1.0, worst)

    tangent = Tangent(space, fit.point, data.pieces(fit.shares, 1.0)[1].shape[1], None)
    draws: list[Floats] = []
    for count, low, high in _STAGES:
        for drawn in _samples(cells, fit.shares, count - len(draws), random):
            loss = Deviance(np.where(broken[component], drawn, fit.shares * sizes), sizes)
            solution = tangent.solve(*loss.pieces(loss.observed, 1.0), np.inf, clock)
            if not clock.left:
                return Verdict(None, worst)
            shares = loss.observed if solution is None else tangent.shares(solution)
            # The pieces are coarse, and may leave a cell with units no probability at all.
            lost, touched = misfit(loss, np.maximum(shares, 1e-4 * loss.observed))
            # In a large component, a draw breaks fewer constraints than the data did.
            draws.append((lost * np.maximum(moved / np.maximum(touched, 1), 1))[broken])
        p_value = _p_value(deviance[broken], moved[broken], np.array(draws))
        if not low <= p_value < high:
            break
    return Verdict(p_value, worst)


def _p_value(deviance: Floats, moved: Floats, draws: Floats) -> float:
    """Components are independent, so their moments add. One that no draw broke is a chi-square."""
    hits = (draws > 0).sum(axis=0)
    count = np.maximum(hits, 1)
    mean = np.where(hits, draws.sum(axis=0) / count, moved)
    spread = ((draws - mean) ** 2 * (draws > 0)).sum(axis=0) / np.maximum(hits - 1, 1)
    # The mean is an estimate, and its error adds to the variance.
    variance = np.maximum(spread, 2 * mean) * (1 + 1 / count)
    return tail(float(deviance.sum()), float(mean.sum()), float(variance.sum()))


def _samples(
    cells: Multinomials, shares: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Counts for each draw. A size that is not whole is drawn rounded, and scaled back."""
    counts = np.empty((count, len(shares)))
    start = 0
    for part in cells.parts:
        own, size = slice(start, start + len(part.shares)), sum(part.weights)
        units = max(round(size), 1)
        drawn = random.multinomial(units, shares[own] / shares[own].sum(), count)
        counts[:, own], start = drawn * (size / units), own.stop
    return counts
