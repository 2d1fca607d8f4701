"""Many LPs of one shape. A basis found for one settles every other at which it is optimal."""

from typing import NamedTuple

import numpy as np

from causalbound import deadline
from causalbound.arrays import Bools, Floats, Ints, Sparse
from causalbound.errors import FailedError
from causalbound.solve.check import Draws, check, product
from causalbound.solve.clock import Clock
from causalbound.solve.highs import Basis, Highs
from causalbound.tolerances import EPSILON

__all__ = ["Draws", "ParametricLP", "Solutions", "product"]

# How far a row may be missed, and the gap left, by a draw that counts as settled. An inverted basis
# loses up to four digits.
_TOLERANCE = 1e-11
# A basis is tried on so many draws first, and on the others only if it settles one of them.
_TRIAL = 48
# While the matrix stays as it is, a trial is cheap, and may take so many products.
_FIXED_TRIAL = 300_000
_MAX_KEPT = 300
# With more rows than these, a warm start beats inverting a basis: once, or for every draw.
_MAX_ROWS, _MAX_MOVING_ROWS = 600, 60


class Solutions(NamedTuple):
    """For each draw: a proven bound, or NaN if no solution was found, and its point and proof."""

    bounds: Floats
    points: Floats
    multipliers: Floats

    def put(self, draws: Ints, found: "Solutions") -> None:
        for mine, theirs in zip(self, found, strict=True):
            mine[..., draws] = theirs


class ParametricLP:
    """`min cost . x`, with `matrix @ x - target` zero or of each row's sign, at many draws.

    The rows must keep each column within [0, 1]. The matrix has one entry at each place.
    """

    def __init__(self, matrix: Sparse, sign: Floats) -> None:
        self.matrix, self.sign = matrix, sign
        self._highs = Highs(matrix, np.zeros(len(sign)), sign)
        self._loaded = matrix.value
        self._bases: list[Basis] = []

    def minimize(self, draws: Draws, clock: Clock) -> Solutions:
        """The solution at each draw. HiGHS solves only those that no known basis settles."""
        count = max(part.shape[1] for part in draws)
        bounds, pending = np.full(count, np.nan), np.arange(count)
        found = Solutions(bounds, *(np.zeros((n, count)) for n in self.matrix.shape[::-1]))
        is_fixed = draws.values.shape[1] == 1
        tried = max(_TRIAL, _FIXED_TRIAL // len(self.sign) ** 2) if is_fixed else _TRIAL

        def settle(basis: Basis, among: Ints) -> Bools:
            """Keeps what the basis solves, and returns which of these draws it does not."""
            if settled := self._settled(basis, draws.at(among), len(among)):
                found.put(among[settled[0]], settled[1])
            return np.isnan(bounds[among])

        def spread(basis: Basis) -> bool:
            """Tries the basis on the pending draws, and returns whether it settled any."""
            nonlocal pending
            trial, rest = pending[:tried], pending[tried:]
            is_left = settle(basis, trial)
            if len(rest) and not is_left.all():
                rest = rest[settle(basis, rest)]
            # To the back, so that the next trial is on other draws.
            pending = np.append(rest, trial[is_left])
            return not is_left.all()

        limit = _MAX_ROWS if is_fixed else _MAX_MOVING_ROWS
        is_small = len(self.sign) <= limit
        for basis in self._bases if is_small else ():
            if len(pending):
                spread(basis)
        # Where bases seldom recur, they are tried ever more rarely.
        misses = wait = 0
        while len(pending):
            first, pending = pending[:1], pending[1:]
            found.put(first, self._solve(draws.at(first), clock))
            # A solve that was cut short must not pass for a draw that no model fits.
            if len(pending) or np.isnan(bounds[first[0]]):
                if not clock.left:
                    raise FailedError("the time ran out before every draw was bounded")
                deadline.check("bounding the draws")
            wait -= 1
            if wait < 0 and is_small and len(pending) and not np.isnan(bounds[first[0]]):
                basis = self._highs.basis()
                misses = 0 if spread(basis) else misses + 1
                wait = misses // 4
                if not misses and len(self._bases) < _MAX_KEPT:
                    self._bases.append(basis)
        return found

    def _solve(self, draw: Draws, clock: Clock) -> Solutions:
        """The solution of one draw, by HiGHS from its last basis."""
        matrix, values = self.matrix, draw.values[:, 0]
        moved = np.flatnonzero(values != self._loaded)
        self._highs.set_values(matrix.row[moved], matrix.column[moved], values[moved])
        self._loaded = values
        found = Solutions(np.full(1, np.nan), *(np.zeros((n, 1)) for n in matrix.shape[::-1]))
        self._highs.set_target(draw.target[:, 0])
        for magnification in (1.0, 1e3):
            proposal = self._highs.solve(draw.cost[:, 0], clock.left, magnification)
            if not proposal.is_optimal:
                break
            point = proposal.columns[:, None]
            found, is_tight = self._check(draw, point, proposal.multipliers[:, None])
            if is_tight[0]:
                break
            # Multipliers that reach no optimum may be large enough for their rounding to show.
            rounding = EPSILON * len(self.sign) * np.abs(found.multipliers).sum()
            found = found._replace(bounds=found.bounds - rounding)
        return found

    def _settled(self, basis: Basis, draws: Draws, count: int) -> tuple[Ints, Solutions] | None:
        """The draws at which a basis is both primal and dual feasible, with their optima."""
        (rows, columns), size = self.matrix.shape, len(basis.basic)
        row_at, column_at = np.full(rows, -1), np.full(columns, -1)
        row_at[basis.tight] = column_at[basis.basic] = np.arange(size)
        row, column = row_at[self.matrix.row], column_at[self.matrix.column]
        inside = (row >= 0) & (column >= 0)
        square = np.zeros((draws.values.shape[1], size, size))
        square[:, row[inside], column[inside]] = draws.values[inside].T
        if len(square) > 1:
            # What a singular one then proposes fails the check.
            square[np.linalg.slogdet(square)[0] == 0] = np.eye(size)
        try:
            inverse = np.asarray(np.linalg.inv(square), dtype=np.float64)
        except np.linalg.LinAlgError:
            inverse = square
        basic = np.broadcast_to(_apply(inverse, draws.target[basis.tight]), (size, count))
        places = np.flatnonzero(basic.min(axis=0, initial=0.0) >= -_TOLERANCE)
        point = np.zeros((columns, len(places)))
        if not len(places):
            return None
        point[basis.basic] = basic[:, places]
        draws, inverse = draws.at(places), inverse[places] if len(inverse) > 1 else inverse
        tight = _apply(inverse.transpose(0, 2, 1), draws.cost[basis.basic])
        multipliers = np.zeros((rows, tight.shape[1]))
        multipliers[basis.tight] = tight
        found, is_tight = self._check(draws, point, multipliers)
        return places[is_tight], Solutions(*(part[..., is_tight] for part in found))

    def _check(self, draws: Draws, point: Floats, multipliers: Floats) -> tuple[Solutions, Bools]:
        """The bound that the multipliers prove, and whether the point fits and reaches it."""
        point = np.fmin(np.fmax(point, 0.0), 1.0)
        multipliers, bound, value, shortfall = check(
            self.matrix, self.sign, draws, point, multipliers, _least_in_unit_box
        )
        is_reached = np.abs(value - bound) <= _TOLERANCE * np.abs(draws.cost).max(axis=0)
        is_tight = (shortfall.max(axis=0) <= _TOLERANCE) & is_reached
        multipliers = np.broadcast_to(multipliers, (len(self.sign), len(is_tight)))
        return Solutions(np.broadcast_to(bound, is_tight.shape), point, multipliers), is_tight


def _least_in_unit_box(costs: Floats) -> Floats:
    return np.asarray(np.minimum(costs, 0.0).sum(axis=0))


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each draw's matrix, or one for all, times that draw's column."""
    if len(matrices) == 1:
        return np.asarray(matrices[0] @ vectors)
    return (matrices @ vectors.T[:, :, None])[:, :, 0].T
