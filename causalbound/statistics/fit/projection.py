"""The model of least loss. The loss is cut into straight pieces, finer each time.

Without products and ratios each round is one LP, and the fit is the global one. With them each
round is a local descent. Either way the fit is a flow: exactly a model, also on the boundary.
"""

from dataclasses import dataclass, replace

import numpy as np

from causalbound.arrays import Floats, Sparse
from causalbound.deadline import OutOfTimeError
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Row
from causalbound.solve.clock import Clock
from causalbound.solve.highs import TOLERANCE, Highs
from causalbound.solve.nonlinear.descent import Descent, PiecewiseCost
from causalbound.solve.nonlinear.landscape import Landscape
from causalbound.solve.nonlinear.polynomial_map import PolynomialMap
from causalbound.solve.nonlinear.spaces import FlowSpace
from causalbound.statistics.fit.losses import STEEPEST, Loss
from causalbound.statistics.fit.space import FitSpace

_MAX_ROUNDS = 60
# The search ends when the pieces are this share of a standard error.
_FINEST = 2e-5
# The LP is magnified, so that HiGHS's absolute tolerance is this much of a probability.
LP_ERROR = 1e-13
# How far the LP's solution may miss a row.
_MISS = 100 * LP_ERROR


@dataclass(frozen=True, eq=False)
class Projection:
    # The probability of each atom.
    point: Floats
    # For each cell.
    shares: Floats
    misfit: Floats


class TangentFit:
    """The least cost over a space's tangent at a point, which for a linear space is the space.

    The LP has a row for each share and each constraint. Its columns are the arcs, the pieces of
    each share, and a dear way to miss each constraint, which keeps it feasible.
    """

    def __init__(self, space: FitSpace, point: Floats, pieces: int) -> None:
        self._domain, self._cells, hard = space.domain, len(space.shares), len(space.rows)
        functions = PolynomialMap([*space.shares, *map(_scaled, space.rows)], space.program.atoms)
        with np.errstate(all="ignore"):
            jacobian = functions.jacobian(point)
        finite = np.nan_to_num(jacobian.value, posinf=0.0, neginf=0.0)
        self._jacobian = jacobian = replace(jacobian, value=finite)
        self._offsets = np.nan_to_num(functions.values(point)) - jacobian @ point
        self._is_equation = np.array([row.relation == "=" for row in space.rows], dtype=bool)
        conservation, supply = space.domain.conservation()
        arcs = Sparse.stack([jacobian.times(space.domain.completes), conservation])
        sign = np.concatenate([np.zeros(self._cells), self._is_equation - 1.0, 0 * supply])
        self._lp = Highs(arcs, np.append(-self._offsets, supply), sign)
        missed = self._cells + np.arange(hard)
        rows = np.concatenate([np.repeat(np.arange(self._cells), pieces), missed, missed])
        signs = np.repeat([-1.0, 1.0], [len(rows) - hard, hard])
        self._lp.add_columns(Sparse(rows, np.arange(len(rows)), signs, (len(sign), len(rows))))

    def solve(self, cost: PiecewiseCost, clock: Clock) -> Floats | None:
        """The atoms' probabilities at the least cost, or None if the LP was not solved."""
        domain, magnification = self._domain, TOLERANCE / LP_ERROR
        dear = np.full(2 * len(self._is_equation), 10 * STEEPEST)
        self._lp.set_upper(np.append(np.full(domain.columns, np.inf), np.diff(cost.ends)))
        prices = np.concatenate([np.zeros(domain.columns), cost.slopes.ravel(), dear])
        found = self._lp.solve(prices, clock.left, magnification, cost_unit=magnification)
        arcs = found.columns[: domain.columns]
        flow = domain.flow(np.where(arcs > LP_ERROR, arcs, 0.0))
        return domain.completes @ flow if found.is_optimal else None

    def shares(self, point: Floats) -> Floats:
        return (self._jacobian @ point + self._offsets)[: self._cells]

    def meets_rows(self, point: Floats) -> bool:
        excesses = (self._jacobian @ point + self._offsets)[self._cells :]
        return bool((np.where(self._is_equation, abs(excesses), excesses) <= _MISS).all())


def best_projection(
    space: FitSpace, loss: Loss, random: np.random.Generator, starts: int, clock: Clock
) -> Projection | None:
    """The best of so many searches from random flows, or None if none ended at a model."""
    search = _linear if space.is_linear else _local
    flows = (random.exponential(size=space.domain.columns) for _ in range(starts))
    found = [search(space, loss, space.domain.flow(flow), clock) for flow in flows]
    if not clock.left:
        raise OutOfTimeError("the time ran out while fitting the data to the model")
    return min(filter(None, found), key=lambda one: one.misfit.sum(), default=None)


def _linear(space: FitSpace, loss: Loss, flow: Floats, clock: Clock) -> Projection | None:
    rounds, point = _Refinement(loss), None
    lp = TangentFit(space, space.domain.completes @ flow, rounds.cost.slopes.shape[1])
    while not rounds.is_over and (found := lp.solve(rounds.cost, clock)) is not None:
        rounds.move_to(lp.shares(point := found))
    return rounds.result(point) if point is not None and lp.meets_rows(point) else None


def _local(space: FitSpace, loss: Loss, flow: Floats, clock: Clock) -> Projection | None:
    landscape = Landscape(space.program, FlowSpace(space.program.atoms, space.domain), space.shares)
    descent, rounds = Descent(landscape, space.domain), _Refinement(loss)
    if (now := descent.settle(flow, clock)) is None:
        return None
    while not rounds.is_over:
        now = descent.descend(now, rounds.cost, clock)
        rounds.move_to(now.goals)
    return rounds.result(now.atoms)


class _Refinement:
    """The pieces of each round: centred on the last shares, and as fine as the last move."""

    def __init__(self, loss: Loss) -> None:
        self._loss, self._shares, self._width, self._rounds = loss, loss.observed, 1.0, 0

    @property
    def cost(self) -> PiecewiseCost:
        return self._loss.pieces(self._shares, self._width)

    @property
    def is_over(self) -> bool:
        return self._width < _FINEST or self._rounds == _MAX_ROUNDS

    def move_to(self, shares: Floats) -> None:
        moved = self._loss.distance(shares, self._shares)
        self._width = min(max(moved / 4, self._width / 16), 4.0)
        self._shares, self._rounds = shares, self._rounds + 1

    def result(self, point: Floats) -> Projection:
        shares = np.where(self._shares < LP_ERROR, 0.0, self._shares)
        return Projection(point, shares, self._loss.misfit(shares))


def _scaled(row: Row) -> Polynomial:
    """A polynomial that is not positive if the row holds, with one as its largest coefficient."""
    terms = row.polynomial.terms
    size = max((abs(float(value)) for symbol, value in terms.items() if symbol), default=1.0)
    return row.polynomial.scaled((-1.0 if row.relation == ">=" else 1.0) / max(size, TOLERANCE))
