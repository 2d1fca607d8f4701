"""The model of least loss, by a sequence of LPs.

Each LP has the loss in straight pieces, finer each time, and products and ratios replaced by their
tangents. Its solution is a flow, so the fit is exactly a model, also on the boundary. Without
products and ratios the problem is convex, and the fit is the global one.
"""

from dataclasses import dataclass, replace

import numpy as np

from causalbound.arrays import Floats, Sparse
from causalbound.errors import TooLargeError
from causalbound.solve.boxed import Boxed
from causalbound.solve.clock import Clock
from causalbound.statistics.fit.losses import STEEPEST, Loss
from causalbound.statistics.fit.space import Space

_MAX_STEPS, _MAX_RESTARTS = 120, 6
# The search ends when the pieces are this fine and no factor of a product moves by more.
_FINEST, _STILL = 2e-5, 1e-7
# How far the fit may miss a row.
_MISS = 1e-11
# Less than this is a zero with rounding on it.
NOISE = 1e-13


@dataclass(frozen=True, eq=False)
class Projection:
    point: Floats
    shares: Floats
    # For each cell.
    misfit: Floats


class Tangent:
    """The LP at one point. It has a row for each share, operand and constraint of the space.

    Its columns are the arcs, the pieces of each share, and a move up and down for each other row.
    """

    def __init__(self, space: Space, point: Floats, pieces: int, last: "Tangent | None") -> None:
        self.space, domain, (cells, operands, hard) = space, space.domain, space.sizes
        shares, self._operands, excesses = space.values(point)
        with np.errstate(all="ignore"):
            jacobian = space.slopes.jacobian(point)
        finite = np.nan_to_num(jacobian.value, posinf=0.0, neginf=0.0)
        self._jacobian = jacobian = replace(jacobian, value=finite)
        self._offsets = np.concatenate([shares, 0 * self._operands, excesses]) - jacobian @ point
        conservation, supply = domain.conservation()
        arcs = Sparse.stack([jacobian.times(domain.completes), conservation])
        others = cells + np.arange(operands + hard)
        rows = np.concatenate([np.repeat(np.arange(cells), pieces), others, others])
        signs = np.repeat([-1.0, 1.0], [len(rows) - len(others), len(others)])
        matrix = Sparse(
            np.append(arcs.row, rows),
            np.append(arcs.column, domain.columns + np.arange(len(rows))),
            np.append(arcs.value, signs),
            (arcs.shape[0], domain.columns + len(rows)),
        )
        sign = np.concatenate([np.zeros(cells + operands), space.is_equation - 1.0, 0 * supply])
        self._lp: Boxed = Boxed(matrix, np.append(-self._offsets, supply), sign)
        if last:
            self._lp.start_as(last._lp)

    def solve(self, ends: Floats, slopes: Floats, reach: float, clock: Clock) -> Floats | None:
        """The best point at which no operand has moved by more than `reach`."""
        space, domain, hard = self.space, self.space.domain, self.space.sizes[2]
        up, down = np.full((2, len(self._operands)), reach)
        toll = 0.0
        if reach < np.inf:
            # A move that gains nothing costs a little, so the tangent is not left without need.
            toll = max(1e-3 * reach, 1e-8)
            # A denominator keeps its sign.
            for limit, size in ((down, self._operands), (up, -self._operands)):
                np.minimum(limit, 0.75 * size, out=limit, where=space.is_denominator & (size > 0))
        tolls = np.repeat([toll, 10 * STEEPEST], space.sizes[1:])
        endless = np.full(hard, np.inf)
        cost = np.concatenate([np.zeros(domain.columns), slopes.ravel(), tolls, tolls])
        high = [np.full(domain.columns, np.inf), np.diff(ends).ravel(), up, endless, down, endless]
        columns = self._lp.minimize(cost, np.concatenate(high), clock.left)
        if columns is None:
            return None
        arcs = columns[: domain.columns]
        return domain.completes @ domain.flow(np.where(arcs > NOISE, arcs, 0.0))

    def shares(self, point: Floats) -> Floats:
        return (self._jacobian @ point + self._offsets)[: self.space.sizes[0]]


def project(space: Space, loss: Loss, start: Floats, clock: Clock) -> Projection | None:
    """From a flow that uses every arc. None if the search ends at a point that misses a row.

    Among products the steps may shrink before the best point is reached, so the search sets out
    again for as long as that gains anything.
    """
    found = _descend(space, loss, space.domain.completes @ start, clock)
    for _ in range(0 if space.is_linear else _MAX_RESTARTS):
        if found is None or not (misfit := found.misfit.sum()):
            break
        again = _descend(space, loss, found.point, clock)
        if again is None or not again.misfit.sum() < 0.99 * misfit:
            break
        found = again
    return found


def _descend(space: Space, loss: Loss, point: Floats, clock: Clock) -> Projection | None:
    centre = loss.observed
    shares, operands, excesses = space.values(point)
    width, reach, last, tangent = 1.0, 0.3, 0 * operands, None
    for _ in range(_MAX_STEPS):
        ends, slopes = loss.pieces(centre, width)
        if tangent is None or not space.is_linear:
            tangent = Tangent(space, point, slopes.shape[1], tangent)
        found = tangent.solve(ends, slopes, reach, clock)
        if not clock.left:
            raise TooLargeError("the fit of the data to the model did not end in the time limit")
        if found is None:
            break
        point, before = found, operands
        shares, operands, excesses = space.values(point)
        width, centre = min(max(loss.distance(shares, centre) / 4, width / 16), 4.0), shares
        step = operands - before
        if width < _FINEST and abs(step).max(initial=0.0) < _STILL:
            break
        # A step that turns back has overshot.
        reach = min(reach, abs(step).max()) / 2 if step @ last < 0 else 0.92 * reach
        last = step
    misses = np.where(space.is_equation, abs(excesses), excesses)
    if shares is not centre or misses.max(initial=0.0) > _MISS:
        return None
    shares[shares < NOISE] = 0.0
    return Projection(point, shares, loss.misfit(shares))


def best_projection(
    space: Space, loss: Loss, random: np.random.Generator, starts: int, clock: Clock
) -> Projection | None:
    """The best of so many searches from random flows. Only a problem with products needs them."""
    flows = (
        space.domain.flow(random.exponential(size=space.domain.columns)) for _ in range(starts)
    )
    found = filter(None, (project(space, loss, flow, clock) for flow in flows))
    return min(found, key=lambda one: one.misfit.sum(), default=None)
