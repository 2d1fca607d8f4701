"""The one place that talks to HiGHS. What it returns is a proposal, which callers check."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import highspy
import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalbound import deadline
from causalbound.arrays import Floats, Ints, Sparse
from causalbound.errors import FailedError

# HiGHS's absolute tolerance for rows and reduced costs. It accepts none much smaller.
TOLERANCE = 1e-9
_OPTIONS = {
    "output_flag": False,
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    # The least that HiGHS allows. It drops smaller coefficients.
    "small_matrix_value": 1e-12,
    # Otherwise the answer keeps the rounding of every pivot since the last factorisation.
    "no_unnecessary_rebuild_refactor": False,
}
_PRIMAL_SIMPLEX, _DUAL_SIMPLEX = 4, 1
# Presolve costs more than it saves on fewer columns.
_PRESOLVE_FROM = 300
# From this many rows, the interior point method beats simplex, whose time is quadratic.
_INTERIOR_FROM = 3_500
# With fewer entries, a solve is over within a second or so.
_THREAD_FROM = 25_000

_Status = highspy.HighsModelStatus
# The ways to end that a start from scratch would not change.
_FINAL = (_Status.kOptimal, _Status.kInfeasible, _Status.kTimeLimit)


class Proposal(NamedTuple):
    """A value for each column and a multiplier for each row. Nothing in it is checked yet."""

    columns: Floats
    multipliers: Floats
    is_optimal: bool


class Basis(NamedTuple):
    """The rows that hold with equality at a vertex, and as many columns that they determine."""

    tight: Ints
    basic: Ints


# Is told each set of multipliers that proves more than those before, during a long solve.
Watcher: TypeAlias = Callable[[Floats], None] | None


class Highs:
    """`min cost . x` over `x >= 0`, with `matrix @ x - target` zero or of each row's sign.

    Each solve starts from the last basis.
    """

    def __init__(self, matrix: Sparse, target: Floats, sign: Floats, primal: bool = False) -> None:
        """`primal` is for an LP that always has a feasible basis."""
        self.target, self.sign, self._primal = _finite(target), sign, primal
        self._magnification, self._upper = 1.0, np.zeros(0)
        self._solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self._solver.setOptionValue(name, value)
        if primal or matrix.shape[1] < _PRESOLVE_FROM:
            self._solver.setOptionValue("presolve", "off")
        rows, none = len(target), np.zeros(0, np.int32)
        self._solver.addRows(
            rows, *self._row_bounds(), 0, np.zeros(rows, np.int32), none, target[:0]
        )
        self.columns = 0
        # Whether a solve left a basis, that is still feasible, and HiGHS's bounds are out of date.
        self._has_basis = self._is_feasible = self._has_old_bounds = False
        self.add_columns(matrix)

    def add_columns(self, matrix: Sparse) -> None:
        by_column, count = matrix.T.merged(), matrix.shape[1]
        starts = np.searchsorted(by_column.row, np.arange(count)).astype(np.int32)
        zeros, entries = np.zeros(count), len(_finite(by_column.value))
        rows = by_column.column.astype(np.int32)
        self._solver.addCols(
            count, zeros, zeros, zeros + np.inf, entries, starts, rows, by_column.value
        )
        self.columns += count

    def drop_columns(self, columns: Ints) -> None:
        """The basis survives if none of them is in it."""
        self._solver.deleteCols(len(columns), columns.astype(np.int32))
        self.columns -= len(columns)

    def set_target(self, target: Floats) -> None:
        self.target, self._has_old_bounds = _finite(target), True

    def set_upper(self, upper: Floats) -> None:
        """Puts upper limits on the first columns."""
        self._upper, self._has_old_bounds = upper, True
        self._solver.setOptionValue("presolve", "off")

    def set_values(self, rows: Ints, columns: Ints, values: Floats) -> None:
        """Changes these entries of the matrix."""
        for change in zip(rows.tolist(), columns.tolist(), _finite(values).tolist(), strict=True):
            self._solver.changeCoeff(*change)
            self._is_feasible = False

    def solve(
        self, cost: Floats, seconds: float, magnification: float = 1.0, cost_unit: float = 0.0
    ) -> Proposal:
        """What HiGHS has when it stops, which need be neither feasible nor optimal.

        Its tolerances are absolute, so magnifying the costs and the right sides tightens them.
        Costs are first divided by `cost_unit`, which by default is the largest of them.
        """
        solver = self._solver
        if self._has_old_bounds or magnification != self._magnification:
            self._magnification = magnification
            self._pass_bounds()
        scale = magnification / (cost_unit or float(np.abs(cost).max(initial=0.0)) or 1.0)
        solver.changeColsCost(len(cost), _first(len(cost)), _finite(cost * scale))
        # The limit is on the solver's own clock, which runs on from one solve to the next.
        seconds = min(max(seconds, 0.0), deadline.seconds_left())
        solver.setOptionValue("time_limit", solver.getRunTime() + seconds)
        strategy = _PRIMAL_SIMPLEX if self._primal or self._is_feasible else _DUAL_SIMPLEX
        solver.setOptionValue("simplex_strategy", strategy)
        # New right sides move the optimum little, so simplex from the last basis is quick for them.
        is_near = self._has_basis and not self._is_feasible
        is_large = len(self.target) >= _INTERIOR_FROM
        is_interior = is_large and magnification == 1 and not self._primal and not is_near
        solver.setOptionValue("solver", "ipm" if is_interior else "simplex")
        if (status := self._run()) not in _FINAL:
            # A basis that was good for other numbers can be too ill-conditioned to start from.
            solver.clearSolver()
            status = self._run()
        self._is_feasible = status == _Status.kOptimal
        self._has_basis |= self._is_feasible
        solution = solver.getSolution()
        columns = solution.col_value if solution.value_valid else np.zeros(self.columns)
        multipliers = solution.row_dual if solution.dual_valid else np.zeros(len(self.target))
        found = _numbers(columns) / magnification, _numbers(multipliers) / scale
        return Proposal(*found, self._is_feasible)

    def basis(self) -> Basis:
        """The basis at which the last solve stopped."""
        # Rows in the basis are numbered from -1 down.
        basic = self._solver.getBasicVariables()[1].astype(np.int64)
        is_tight = np.ones(len(self.target), dtype=bool)
        is_tight[~basic[basic < 0]] = False
        return Basis(np.flatnonzero(is_tight), basic[basic >= 0])

    def correction(self, reduced_costs: Floats) -> Floats:
        """What to add to the multipliers of an optimum, so that its basic columns cost nothing.

        This is one step of iterative refinement. A dense basis loses three or four digits.
        """
        basic = self._solver.getBasicVariables()[1]
        # Rows in the basis have negative numbers. HiGHS takes tiny values for zeros.
        residual = np.where(basic >= 0, reduced_costs[np.maximum(basic, 0)], 0.0)
        size = float(np.abs(residual).max()) or 1.0
        solved: Floats = self._solver.getBasisTransposeSolve(residual / size)[1]
        return _numbers(solved) * size

    def _run(self) -> highspy.HighsModelStatus:
        """Python hears Ctrl-C only in its own code, so a long solve runs in another thread.

        highspy's own `startSolve` will not do: all the solvers of a process share its locks.
        """
        solver = self._solver
        if solver.getNumNz() < _THREAD_FROM:
            return _run_as_guest(solver)
        statuses, is_cancelled = [], threading.Event()
        callbacks = solver.cbSimplexInterrupt, solver.cbIpmInterrupt
        for callback in callbacks:
            callback.subscribe(lambda event: event.interrupt(is_cancelled.is_set()))
        thread = threading.Thread(target=lambda: statuses.append(_run_as_guest(solver)))
        thread.start()
        try:
            while thread.is_alive():
                thread.join(0.1)
        finally:
            is_cancelled.set()
            thread.join()
            for callback in callbacks:
                callback.clear()
        return statuses[0] if statuses else _Status.kSolveError

    def _pass_bounds(self) -> None:
        rows, upper = len(self.target), self._upper * self._magnification
        self._solver.changeRowsBounds(rows, _first(rows), *self._row_bounds())
        if len(upper):
            self._solver.changeColsBounds(
                len(upper), _first(len(upper)), np.zeros(len(upper)), upper
            )
        self._is_feasible = self._has_old_bounds = False

    def _row_bounds(self) -> tuple[Floats, Floats]:
        target = self.target * self._magnification
        return np.where(self.sign < 0, -np.inf, target), np.where(self.sign > 0, np.inf, target)


def _run_as_guest(solver: Any) -> highspy.HighsModelStatus:
    """The status of one run, which leaves HiGHS's scheduler as the host program had it.

    The first run in a thread fixes the size of its scheduler, and a run that asks for another size
    fails. So we remove a scheduler of one, and use any other that we find.
    """
    solver.setOptionValue("threads", 1)
    if solver.run() != highspy.HighsStatus.kError:
        solver.resetThreadScheduler(False)
    else:
        solver.setOptionValue("threads", 0)
        if solver.run() == highspy.HighsStatus.kError:
            # The model's status would be that of an earlier run.
            return _Status.kSolveError
    status: highspy.HighsModelStatus = solver.getModelStatus()
    return status


def _numbers(values: ArrayLike) -> Floats:
    """HiGHS's values as an array, with zeros for those that are not finite."""
    found = np.array(values, dtype=float)
    found[~np.isfinite(found)] = 0.0
    return found


def _first(count: int) -> NDArray[np.int32]:
    return np.arange(count, dtype=np.int32)


def _finite(values: Floats) -> Floats:
    # HiGHS can hang on a NaN.
    if not np.isfinite(values).all():
        raise FailedError("the program has a coefficient that is not finite")
    return values
