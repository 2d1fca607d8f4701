"""Data that miss the model, or that may: fits them, and tests whether noise explains the miss.

Tables of probabilities are settled first, within their rounding. They are then held as they are
while all samples are fitted together.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.domains import Method
from causalbound.errors import FailedError, FalsifiedError, TooLargeError
from causalbound.model.dependence import conditional
from causalbound.model.evidence import Evidence
from causalbound.model.factorization import Factorization
from causalbound.model.program import Program
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import InfeasibleError
from causalbound.solve.refutation import no_model, refutation
from causalbound.statistics.fit.calibration import UNMOVED, Verdict, calibrate
from causalbound.statistics.fit.compilation import Fitted, Miss, attempt
from causalbound.statistics.fit.independence import require_within_rounding, strongest
from causalbound.statistics.fit.move import Move, without
from causalbound.statistics.fit.notes import describe, rejection
from causalbound.statistics.fit.projection import Projection

# A fit gets this long even after the deadline: without it there is nothing to report.
_GRACE_SECONDS = 10.0
# The further searches that are made before a problem with products is refused.
_MORE_STARTS = 4
_LOOK_SECONDS = 1.0


class Repair:
    def __init__(
        self,
        evidence: Evidence,
        model: Fitted | Miss,
        dependent: Sequence[Factorization],
        method: Method,
        clock: Clock,
        seed: int,
    ) -> None:
        """`model` is the evidence compiled, and `dependent` the tables that break independences."""
        self._gathered = self._evidence = evidence
        self._model, self._method, self._clock = model, method, clock
        self._dependent = [each for each in dependent if each.is_whole]
        self._random = np.random.default_rng(seed)
        self._factors: dict[Table, Floats] = {}
        self._is_complete = False

    def run(self, significance: float) -> Fitted:
        problem = self._gathered.problem
        require_within_rounding(self._dependent, problem)
        tables = [each.table for each in self._gathered.factorizations]
        samples = [table for table in tables if table.is_sample]
        if not _is_settled(self._model):
            self._settle_probabilities([table for table in tables if not table.is_sample], samples)

        p_value: float | None = 1.0
        noisy = [each for each in self._dependent if each.table.is_sample]
        p_dependence, dependence = strongest(noisy)
        # Bonferroni's correction, for the two kinds of misfit.
        kinds = 1 + (dependence is not None and not _is_settled(self._model))
        if dependence and kinds * p_dependence < significance:
            reason = dependence.message(problem)
            raise FalsifiedError(rejection(reason, kinds * p_dependence, significance))
        if samples and not _is_settled(self._model):
            p_value = self._fit_samples(samples, significance, kinds)
        if p_value is not None:
            p_value = min(kinds * min(p_value, p_dependence), 1.0)

        if not isinstance(self._model, Fitted):
            raise FailedError(
                f"The data miss the model, and no fit could be verified. {_reason(self._model)}"
            )
        for each in self._dependent:
            table = each.table
            for step in each.steps:
                narrow, wide = (
                    conditional(table, step.column, g) for g in (step.pillow, step.past)
                )
                self._factors[table] = self._factors.get(table, 1.0) * narrow / wide
        complete = (self._is_complete or self._model.fit.complete) and p_value is not None
        fit = describe(self._gathered, self._factors, p_value, complete)
        return replace(self._model, fit=fit, gathered=self._gathered)

    def _settle_probabilities(self, tables: list[Table], samples: list[Table]) -> None:
        exact = without(self._evidence, samples)
        model = attempt(exact, self._method, self._clock) if samples else self._model
        if _is_settled(model):
            return
        with suppress(TooLargeError):
            if tables:
                move, clock = Move(exact, tables), self._time(model)
                fit = move.fit(self._random, 1, clock)
                if (fit is None or fit.misfit.any()) and not move.space.is_linear:
                    fit = move.fit(self._random, _MORE_STARTS, clock)
                if fit and not fit.misfit.any():
                    self._accept(move, fit, model, without(self._evidence, tables))
                    self._is_complete &= not samples
                    return
                if not isinstance(found := _searched(model, self._clock.share(4)), bool):
                    model = found
        if not isinstance(model, Fitted):
            raise FalsifiedError(_reason(model))

    def _fit_samples(self, samples: list[Table], significance: float, kinds: int) -> float | None:
        """The p-value, if the test could be made."""
        model = self._model
        try:
            move, clock = Move(self._evidence, samples), self._time(model)
            fit = move.fit(self._random, 1, clock)
            verdict = calibrate(move.space, move.cells, fit, self._random, clock) if fit else None
            if not move.space.is_linear and _is_below(verdict, max(significance, 0.01) / kinds):
                # The search is local, so a poor fit may be its own fault.
                again = move.fit(self._random, _MORE_STARTS, clock)
                if again and (not fit or again.misfit.sum() < fit.misfit.sum() - 1e-3):
                    fit = again
                    verdict = calibrate(move.space, move.cells, fit, self._random, clock)
        except TooLargeError:
            if isinstance(model, Fitted):
                return 1.0
            raise
        if not fit or not verdict:
            return 1.0
        if verdict.p_value is not None and _is_below(verdict, significance / kinds):
            # A local fit may stall short of data that a model meets exactly.
            if not move.space.is_linear and _searched(model, self._last_look()) is True:
                self._is_complete = True
                return 1.0
            p_value = -1.0 if np.isinf(fit.misfit).any() else kinds * verdict.p_value
            reason = self._broken(move, fit, verdict.worst)
            raise FalsifiedError(rejection(reason, p_value, significance))
        self._accept(move, fit, model, None)
        return verdict.p_value

    def _accept(
        self, move: Move, fit: Projection, model: Fitted | Miss, others: Evidence | None
    ) -> None:
        """`others` has the samples' part of the evidence, if the move left that out."""
        self._is_complete = move.is_complete
        if isinstance(model, Fitted) and abs(fit.shares - move.loss.observed).max() <= UNMOVED:
            return
        moved = move.evidence(fit)
        if others is not None:
            facts, imputed = moved.facts + others.facts, moved.imputed + others.imputed
            moved = replace(self._evidence, facts=facts, imputed=imputed)
        self._evidence, self._model = moved, attempt(moved, self._method, self._clock)
        self._factors |= move.cells.factors(fit.shares)

    def _broken(self, move: Move, fit: Projection, worst: Bools) -> str:
        """The constraint that the worst component breaks, apart from the noise in the others."""
        model = attempt(move.evidence(fit, worst), self._method, self._clock)
        if not isinstance(model, Fitted):
            return _reason(model)
        if not isinstance(self._model, Fitted):
            return _reason(self._model)
        tables = {fact.table: fact for fact in self._evidence.facts}
        return no_model([*tables.values(), *(row.origin for row in move.space.rows)])

    def _last_look(self) -> Clock:
        return Clock.after(min(self._clock.left / 4, _LOOK_SECONDS))

    def _time(self, model: Fitted | Miss) -> Clock:
        """A search that only checks more constraints must leave the queries their time."""
        if isinstance(model, Fitted):
            return self._clock.share(4)
        return Clock.after(max(0.75 * self._clock.left, _GRACE_SECONDS))


def _is_settled(model: Fitted | Miss) -> bool:
    return isinstance(model, Fitted) and model.fit.complete


def _is_below(verdict: Verdict | None, level: float) -> bool:
    return verdict is None or (verdict.p_value is not None and verdict.p_value < level)


def _reason(miss: Miss) -> str:
    return refutation(miss) if isinstance(miss, InfeasibleError) else str(miss)


def _searched(model: Fitted | Miss, clock: Clock) -> bool | Miss:
    """Whether a global search finds a model of the data as they are, or why there is none."""
    if not isinstance(model, Fitted):
        return model
    from causalbound.solve.nonlinear import has_model

    constraints = model.solver.constraints
    try:
        return has_model(constraints.apart_from(Program(constraints.entries)), "diagram", clock)
    except (InfeasibleError, FalsifiedError) as miss:
        return miss
