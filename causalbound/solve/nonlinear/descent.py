"""Local search by sequential LPs in a trust region, for a bound and for a fit alike.

Every step ends back on the rows, so each iterate is a model.
"""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Sparse
from causalbound.domains.domain import Domain
from causalbound.solve.clock import Clock
from causalbound.solve.highs import Highs
from causalbound.solve.nonlinear.landscape import MET, Iterate, Landscape
from causalbound.solve.nonlinear.polynomial_map import scaled_rows

# A bound may be a limit as a divisor vanishes. The search follows it down to here.
_SMALLEST_DIVISOR = 1e-11
# The cost of moving a weight, relative to that of the goals. It keeps idle weights still.
_FRICTION = 1e-8
# A step that promises a smaller share of the goal's size ends the search.
_LEAST_GAIN = 1e-10
_MAX_STEPS = 40


class PiecewiseCost(NamedTuple):
    """A convex cost for each goal, a row each: where its straight pieces end, and their slopes."""

    ends: Floats
    slopes: Floats

    @staticmethod
    def linear(slope: float) -> "PiecewiseCost":
        return PiecewiseCost(np.array([[-np.inf, np.inf]]), np.array([[slope]]))

    def change(self, before: Floats, after: Floats) -> float:
        return float((self.slopes * (self._clipped(after) - self._clipped(before))).sum())

    def room(self, goals: Floats) -> Floats:
        """How much of each piece lies above each goal's value, and then how much below."""
        at = self._clipped(goals)
        return np.hstack([self.ends[:, 1:] - at, at - self.ends[:, :-1]])

    def _clipped(self, goals: Floats) -> Floats:
        return np.clip(goals[:, None], self.ends[:, :-1], self.ends[:, 1:])


class Descent:
    """For a landscape whose weights are the flows through a domain."""

    def __init__(self, landscape: Landscape, domain: Domain) -> None:
        self._landscape, self._completes = landscape, domain.completes
        self._conservation = domain.conservation()[0]

    def settle(self, weights: Floats, clock: Clock, tries: int = 60) -> Iterate | None:
        """A model near these weights, by Newton steps of least size."""
        now, radius = self._landscape.at(weights), 1.0
        for _ in range(tries):
            if now.is_settled or not 0 < now.miss < np.inf or radius < MET / 10 or not clock.left:
                break
            move, promised = self._move(now, np.full(len(weights), radius), None, clock)
            if promised <= 1e-4 * radius * now.miss:
                break
            moved = self._landscape.at(now.weights + move)
            gain = now.miss - moved.miss
            if gain > 0:
                now = moved
            elif now.is_model:
                break
            if gain < 0.25 * promised:
                radius = min(radius, 1e4 * now.miss) / 4
            elif gain > 0.7 * promised:
                radius = min(2 * radius, 1.0)
        return now if now.is_model else None

    def descend(
        self, now: Iterate, cost: PiecewiseCost, clock: Clock, wanted: float = np.inf
    ) -> Iterate:
        """From a model, one that costs less by `wanted`, or from which no step gains."""
        radii, last = np.full(len(now.weights), 0.5), np.zeros(len(now.weights))
        for _ in range(_MAX_STEPS):
            if wanted <= 0 or radii.max() < MET or not clock.left:
                break
            move, promised = self._move(now, radii, cost, clock)
            if promised <= _LEAST_GAIN * max(1e-2, np.abs(now.goals).min()):
                break
            moved = self.settle(now.weights + move, clock, tries=7)
            gain = cost.change(moved.goals, now.goals) if moved else 0.0
            if moved is None or gain <= 0:
                radii = np.minimum(radii, np.abs(move).max()) / 4
                continue
            # A weight that swings back and forth gets less room, which ends a zigzag.
            radii *= np.where(move * last < 0, 0.5, 1.6 if gain > 0.3 * promised else 0.8)
            now, last, wanted = moved, move, wanted - gain
            radii = np.minimum(np.maximum(radii, 1e-3 * radii.max()), 1.0)
        return now

    def _move(
        self, now: Iterate, radii: Floats, cost: PiecewiseCost | None, clock: Clock
    ) -> tuple[Floats, float]:
        """The best move on the tangent, and its gain: in the cost, or without one in the miss."""
        sign, goals = self._landscape.sign, len(now.goals)
        tangent, steepness = self._tangent(now)
        sizes = np.full(tangent.shape[0], MET)
        np.maximum.at(sizes, tangent.row, np.abs(tangent.value))
        # The LP is in units of the step that is expected, so that its tolerances shrink with that.
        unit = float(radii.max()) if cost else min(now.miss, float(radii.max()))
        excesses = now.excesses - self._landscape.violations(now.excesses) if cost else now.excesses
        # A divisor keeps a quarter of its size at least.
        shrink = np.where(np.abs(now.divisors) > _SMALLEST_DIVISOR, 0.75, 0.0)
        nodes = np.zeros(self._conservation.shape[0])
        target = np.concatenate([0 * now.goals, -excesses, -shrink, nodes]) / unit / sizes
        relation = np.concatenate([0 * now.goals, sign, np.ones(len(shrink)), nodes])

        # Each weight has a column to rise and one to fall. So has each piece of a goal's cost,
        # and when the rows are to be met, each row's miss.
        if cost:
            slopes, room = np.hstack([cost.slopes, -cost.slopes]), cost.room(now.goals)
        else:
            slopes = np.repeat([[0.0, 0.0], [1.0, 1.0]], [goals, len(sign)], axis=0)
            room = np.full(slopes.shape, np.inf)
        row, piece = np.nonzero(room > 0)
        directions = np.where(2 * piece < room.shape[1], -1.0, 1.0)
        lp = Highs(scaled_rows(tangent, 1 / sizes), np.clip(target, -1e9, 1e9), relation)
        lp.add_columns(scaled_rows(tangent, -1 / sizes))
        lp.add_columns(Sparse(row, np.arange(len(row)), directions, (len(sizes), len(row))))
        limits = np.append(radii, np.minimum(radii, now.weights * steepness)) / unit
        lp.set_upper(np.append(np.minimum(limits, 1e6), room[row, piece] / sizes[row] / unit))
        prices, scale = slopes[row, piece] * sizes[row], float(sizes[row].max())
        friction = np.full(len(limits), _FRICTION * scale if cost else 100 * _FRICTION)
        columns = lp.solve(np.append(friction, prices), clock.left, cost_unit=scale).columns * unit
        up, down, pieces = np.split(columns, [len(radii), len(limits)])
        return (up - down) / steepness, (0.0 if cost else now.miss) - float(prices @ pieces)

    def _tangent(self, now: Iterate) -> tuple[Sparse, Floats]:
        """The LP's rows by the weights, and what each column was divided by.

        A weight moves at the scale of the smallest divisor that reads it.
        """
        others = len(now.goals) + len(now.excesses)
        jacobian = self._landscape.functions.jacobian(now.atoms).times(self._completes).merged()
        jacobian = scaled_rows(jacobian, np.append(np.ones(others), 1 / now.divisors))
        steepness, own = np.ones(len(now.weights)), jacobian.row >= others
        np.maximum.at(steepness, jacobian.column[own], np.abs(jacobian.value[own]))
        whole = Sparse.stack([jacobian, self._conservation])
        return scaled_rows(whole.T, 1 / steepness).T, steepness
