"""The p-value of a fit's deviance, by simulation from the fit.

A plain bootstrap rejects far too often where there are many strata: the fit of a stratum that
broke nothing lies inside the model, or in a corner of it, and then hardly ever breaks anything,
while the truth may lie on the boundary. So the test is conditional on which components of the
model were broken. Each of those is compared with the draws that break it too.

With clusters or survey weights the model is rejected only if draws by the design reject it too.
"""

from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Bools, Floats, renumber, sum_by
from causalbound.solve.clock import Clock
from causalbound.statistics.fit.losses import Deviance
from causalbound.statistics.fit.multinomials import Multinomials
from causalbound.statistics.fit.projection import Projection, TangentFit
from causalbound.statistics.fit.space import FitSpace
from causalbound.statistics.fit.tails import tail

# After so many draws in all, the simulation stops unless the p-value is in this range.
_STAGES = ((16, 0.0, 0.2), (64, 1e-6, 0.1), (256, 0.0, 0.0))
# A share that differs by less from the observed one was not moved.
_UNMOVED = 1e-10


@dataclass(frozen=True, eq=False)
class Verdict:
    # None if time ran out.
    p_value: float | None
    # The cells of the component that fits worst.
    worst: Bools

    def is_below(self, level: float) -> bool:
        return self.p_value is not None and self.p_value < level


def calibrate(
    space: FitSpace, cells: Multinomials, fit: Projection, random: np.random.Generator, clock: Clock
) -> Verdict:
    sizes = cells.totals(cells.weights)
    component, distinct = renumber(space.components(cells.part))

    def misfit(loss: Deviance, shares: Floats) -> tuple[Floats, Floats]:
        """Each component's deviance, and how many of its cells with units were moved."""
        moved = abs(shares - loss.observed) > _UNMOVED
        each = (loss.misfit(shares) * moved, (moved & (loss.counts > 0)).astype(float))
        return sum_by(component, each[0], len(distinct)), sum_by(component, each[1], len(distinct))

    data = Deviance(cells.weights, sizes)
    deviance, moved = misfit(data, fit.shares)
    broken = moved > 0
    worst = component == np.argmax(deviance / np.maximum(moved, 1))
    if not broken.any() or np.isinf(deviance).any():
        return Verdict(0.0 if broken.any() else 1.0, worst)

    tangent = TangentFit(space, fit.point, data.pieces(fit.shares, 1.0).slopes.shape[1])

    def simulated(by_design: bool) -> float | None:
        draws: list[Floats] = []
        for count, low, high in _STAGES[by_design:]:
            for drawn in cells.draws(fit.shares, count - len(draws), random, by_design):
                loss = Deviance(np.where(broken[component], drawn, fit.shares * sizes), sizes)
                solution = tangent.solve(loss.pieces(loss.observed, 1.0), clock)
                if not clock.left:
                    return None
                shares = loss.observed if solution is None else tangent.shares(solution)
                # The pieces are coarse, and may leave a cell with units no probability at all.
                lost, touched = misfit(loss, np.maximum(shares, 1e-4 * loss.observed))
                # In a large component, a draw breaks fewer constraints than the data did.
                draws.append((lost * np.maximum(moved / np.maximum(touched, 1), 1))[broken])
            p_value = _p_value(deviance[broken], moved[broken], np.array(draws), by_design)
            if not low <= p_value < high:
                break
        return p_value

    p_value = simulated(by_design=False)
    if p_value is not None and cells.has_design:
        by_design = simulated(by_design=True)
        p_value = None if by_design is None else max(p_value, by_design)
    return Verdict(p_value, worst)


def _p_value(deviance: Floats, moved: Floats, draws: Floats, are_correlated: bool) -> float:
    """The tail of the components' total. One that no draw broke is a chi-square."""
    hits = (draws > 0).sum(axis=0)
    count = np.maximum(hits, 1)
    mean = np.where(hits, draws.sum(axis=0) / count, moved)
    spread = ((draws - mean) ** 2 * (draws > 0)).sum(axis=0) / np.maximum(hits - 1, 1)
    # The mean is an estimate, and its error adds to the variance.
    variances = np.maximum(spread, 2 * mean) * (1 + 1 / count)
    variance = float(variances.sum())
    if are_correlated:
        # A cluster reaches into several components, so they err together.
        standardized = (draws / np.where(hits, draws.std(axis=0), 1.0)) * np.sqrt(variances)
        variance = max(variance, float(standardized.sum(axis=1).var()))
    return tail(float(deviance.sum()), float(mean.sum()), variance)
