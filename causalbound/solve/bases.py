"""Many LPs of one shape. A basis found for one settles every other at which it is optimal."""

from typing import NamedTuple

import numpy as np

from causalbound import deadline
from causalbound.arrays import Bools, Floats, Ints, Sparse
from causalbound.errors import FailedError
from causalbound.solve.check import Draws, check
from causalbound.solve.clock import Clock
from causalbound.solve.highs import Basis, Highs
from causalbound.tolerances import EPSILON, SAME

# How far a row may be missed, and the gap left, by a draw that needs no second solve. An inverted
# basis loses up to four digits.
_TOLERANCE = SAME / 100
# A basis is tried on so many draws first, and on the others only if it settles one of them.
_TRIAL = 48
# While the matrix stays as it is, a trial is cheap, and may take so many products.
_FIXED_TRIAL = 300_000
# With so many rows, a trial takes as long as one warm solve. It grows with their square.
_ROWS_AT_PAR = 100
# With more rows than these, a warm start beats inverting a basis: once, or for every draw.
_MAX_ROWS, _MAX_MOVING_ROWS = 600, 60


class Solutions(NamedTuple):
    """For each draw: a proven bound, or NaN if no solution was found, and its point and proof."""

    bounds: Floats
    points: Floats
    multipliers: Floats
    # Whether the point meets the rows and reaches the bound.
    is_tight: Bools

    @staticmethod
    def blank(shape: tuple[int, int], count: int) -> "Solutions":
        """No solution yet, for so many draws of an LP with a matrix of this shape."""
        points, multipliers = (np.zeros((size, count)) for size in shape[::-1])
        return Solutions(np.full(count, np.nan), points, multipliers, np.zeros(count, dtype=bool))

    def at(self, draws: Bools) -> "Solutions":
        return Solutions._make(part[..., draws] for part in self)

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
        # The bases that paid last time, and how many new ones in a row did not.
        self._bases: list[Basis] = []
        self._misses = self._wait = 0

    def minimize(self, draws: Draws, clock: Clock) -> Solutions:
        """The solution at each draw. HiGHS solves only those that no known basis settles."""
        count = max(part.shape[1] for part in draws)
        found, pending = Solutions.blank(self.matrix.shape, count), np.arange(count)
        is_fixed = draws.values.shape[1] == 1
        tried = max(_TRIAL, _FIXED_TRIAL // len(self.sign) ** 2) if is_fixed else _TRIAL
        is_small = len(self.sign) <= (_MAX_ROWS if is_fixed else _MAX_MOVING_ROWS)

        def unsettled(basis: Basis, among: Ints) -> Ints:
            """Keeps the solutions that a basis gives, and returns the draws that it leaves."""
            if settled := self._settled(basis, draws.at(among), len(among)):
                found.put(among[settled[0]], settled[1])
            return among[~found.is_tight[among]]

        def pays(basis: Basis) -> bool:
            """Tries a basis on the pending draws, and returns whether that saved time."""
            nonlocal pending
            trial, rest = pending[:tried], pending[tried:]
            left = unsettled(basis, trial)
            if len(rest) and len(left) < len(trial):
                rest = unsettled(basis, rest)
            # To the back, so that the next trial is on other draws.
            before, pending = len(pending), np.append(rest, left)
            return before - len(pending) > (len(self.sign) / _ROWS_AT_PAR) ** 2

        if is_small:
            self._bases = [b for b in self._bases if not len(pending) or pays(b)]
        solved = []
        while len(pending):
            first, pending = int(pending[0]), pending[1:]
            if not self._propose(draws, first, found, clock, 1.0):
                continue
            solved.append(first)
            self._wait -= 1
            if self._wait < 0 and is_small and len(pending):
                if pays(basis := self._highs.basis()):
                    self._bases.append(basis)
                    self._misses = 0
                else:
                    # Where bases seldom recur, they are tried ever more rarely.
                    self._misses += 1
                    self._wait = self._misses // 2
        self._verify(draws, solved, found, _TOLERANCE)
        loose = [draw for draw in solved if not found.is_tight[draw]]
        loose = [draw for draw in loose if self._propose(draws, draw, found, clock, 1e3)]
        self._verify(draws, loose, found, SAME)
        return found

    def _propose(
        self, draws: Draws, draw: int, found: Solutions, clock: Clock, magnification: float
    ) -> bool:
        """Puts HiGHS's point and multipliers for one draw into `found`, if it has an optimum."""
        values, target, cost = (part[:, min(draw, part.shape[1] - 1)] for part in draws)
        if len(moved := np.flatnonzero(values != self._loaded)):
            self._highs.set_values(self.matrix.row[moved], self.matrix.column[moved], values[moved])
            self._loaded = values
        self._highs.set_target(target)
        columns, multipliers, is_optimal = self._highs.solve(cost, clock.left, magnification)
        # A solve that was cut short must not pass for a draw that no model fits.
        deadline.check("bounding the draws")
        if not clock.left:
            raise FailedError("the time ran out before every draw was bounded")
        if is_optimal:
            found.points[:, draw], found.multipliers[:, draw] = columns, multipliers
        return is_optimal

    def _verify(
        self, draws: Draws, proposed: list[int], found: Solutions, tolerance: float
    ) -> None:
        """Replaces the proposals for some draws by what they prove."""
        if len(own := np.array(proposed, np.int64)):
            proposals = found.points[:, own], found.multipliers[:, own]
            found.put(own, self._check(draws.at(own), *proposals, tolerance))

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
        found = self._check(draws, point, multipliers, _TOLERANCE)
        return places[found.is_tight], found.at(found.is_tight)

    def _check(
        self, draws: Draws, point: Floats, multipliers: Floats, tolerance: float
    ) -> Solutions:
        """The bound that the multipliers prove, and whether the point fits and reaches it."""
        point = np.fmin(np.fmax(point, 0.0), 1.0)
        multipliers, bound, value, shortfall = check(
            self.matrix, self.sign, draws, point, multipliers, _least_in_unit_box
        )
        is_reached = np.abs(value - bound) <= tolerance * np.abs(draws.cost).max(axis=0)
        is_tight = (shortfall.max(axis=0) <= tolerance) & is_reached
        # Multipliers that reach no optimum may be large enough for their rounding to show.
        rounding = EPSILON * len(self.sign) * np.abs(multipliers).sum(axis=0)
        multipliers = np.broadcast_to(multipliers, (len(self.sign), len(is_tight)))
        return Solutions(bound - rounding * ~is_tight, point, multipliers, is_tight)


def _least_in_unit_box(costs: Floats) -> Floats:
    return np.asarray(np.minimum(costs, 0.0).sum(axis=0))


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each draw's matrix, or one for all, times that draw's column."""
    if len(matrices) == 1:
        return np.asarray(matrices[0] @ vectors)
    return (matrices @ vectors.T[:, :, None])[:, :, 0].T
