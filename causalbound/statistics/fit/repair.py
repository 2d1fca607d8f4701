"""Data that were shown to miss the model: fits them, and tests whether noise explains the miss.

Tables of probabilities are settled first, within their rounding. They are then held as they are
while all samples are fitted together.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalbound import deadline
from causalbound.arrays import Bools, Floats
from causalbound.domains import Method
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.dependence import conditional
from causalbound.model.evidence import Evidence, gather
from causalbound.model.factorization import Factorization
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import InfeasibleError
from causalbound.solve.refutation import refutation
from causalbound.statistics.fit.calibration import calibrate
from causalbound.statistics.fit.compilation import Fitted, Miss, attempt
from causalbound.statistics.fit.independence import check_independences
from causalbound.statistics.fit.move import Mover, without
from causalbound.statistics.fit.notes import describe, rejection
from causalbound.statistics.fit.projection import Projection

# The further searches that are made before a problem with products is refused.
_MORE_STARTS = 4
_LOCAL = "the data were fitted by a local search, and another model may fit them better"


class Repair:
    def __init__(
        self, evidence: Evidence, model: Fitted | Miss, method: Method, clock: Clock, seed: int
    ) -> None:
        """`model` is the evidence compiled, or why it has no model."""
        self._gathered = self._evidence = evidence
        self._model, self._method, self._clock = model, method, clock
        self._random = np.random.default_rng(seed)
        self._samples = [each.table for each in evidence.factorizations if each.table.is_sample]
        # What the probability of each row of each table was multiplied by.
        self._factors: dict[Table, Floats] = {}
        # Nothing can be said of the data without a fit, so it may use some of the run's grace.
        self._fit_clock = Clock.after(max(0.75 * clock.left, deadline.GRACE_SECONDS / 2))

    def run(self, dependent: Sequence[Factorization], significance: float) -> Fitted:
        """`dependent` are the tables that break an independence."""
        whole = [each for each in dependent if each.is_whole]
        # Bonferroni's correction, for the two kinds of misfit.
        kinds = 1 + (any(e.table.is_sample for e in whole) and not isinstance(self._model, Fitted))
        tested = replace(self._gathered, factorizations=tuple(whole))
        p_values = [check_independences(tested, significance, kinds)]
        try:
            if not isinstance(self._model, Fitted):
                self._settle_probabilities()
            if not isinstance(self._model, Fitted):
                p_values.append(self._fit_samples(significance, kinds))
        except deadline.OutOfTimeError:
            return self._without_data("the time ran out before they were fitted to it")
        if not isinstance(self._model, Fitted):
            self._require_consistent_assumptions()
            return self._without_data("no fit to it was found")
        for each in whole:
            for step in each.steps:
                narrow, wide = (
                    conditional(each.table, step.column, g) for g in (step.pillow, step.past)
                )
                self._factors[each.table] = self._factors.get(each.table, 1.0) * narrow / wide
        complete = self._model.fit.complete and None not in p_values[1:]
        p_value = min((p for p in p_values if p is not None), default=1.0 if complete else None)
        fit = describe(self._gathered, self._factors, p_value, complete)
        return replace(self._model, fit=fit, gathered=self._gathered)

    def _settle_probabilities(self) -> None:
        """Moves them within their rounding, if they miss the model even without the samples."""
        tables = [e.table for e in self._evidence.factorizations if not e.table.is_sample]
        if self._samples and not tables:
            return
        exact = without(self._evidence, self._samples)
        miss = self._attempt(exact) if self._samples else self._model
        if isinstance(miss, Fitted):
            return
        if not tables:
            raise FalsifiedError(_reason(miss))
        mover = Mover(exact, tables)
        fit = mover.fit(self._random, 1, self._fit_clock)
        if (fit is None or fit.misfit.any()) and not mover.space.is_linear:
            fit = mover.fit(self._random, _MORE_STARTS, self._fit_clock)
        if fit is None or fit.misfit.any():
            raise FalsifiedError(_reason(miss))
        moved, others = mover.evidence(fit), without(self._evidence, tables)
        facts, imputed = moved.facts + others.facts, moved.imputed + others.imputed
        self._evidence = replace(self._evidence, facts=facts, imputed=imputed)
        self._model = self._attempt(self._evidence)
        self._factors |= mover.cells.factors(fit.shares)

    def _fit_samples(self, significance: float, kinds: int) -> float | None:
        """Sets the model at the fit, if one is found. Returns the p-value, if a test was made."""
        if not self._samples:
            return None
        mover, clock = Mover(self._evidence, self._samples), self._fit_clock
        fit, model = None, self._model
        if relaxed := mover.convex_relaxation():
            # The best fit to some of the constraints is the best of all if it meets the others.
            fit = relaxed.fit(self._random, 1, clock)
            model = self._attempt(relaxed.evidence(fit)) if fit else model
            mover = relaxed if isinstance(model, Fitted) else mover
        if not isinstance(model, Fitted):
            fit = mover.fit(self._random, 1, clock)
        verdict = calibrate(mover.space, mover.cells, fit, self._random, clock) if fit else None
        is_poor = verdict is None or verdict.is_below(max(significance, 0.01) / kinds)
        if is_poor and not mover.is_convex:
            # The search is local, so a poor fit may be its own fault.
            again = mover.fit(self._random, _MORE_STARTS, clock)
            if again and (not fit or again.misfit.sum() < 0.999 * fit.misfit.sum()):
                fit, verdict = (
                    again,
                    calibrate(mover.space, mover.cells, again, self._random, clock),
                )
        if not fit or not verdict:
            return None
        p_value = None if verdict.p_value is None else min(kinds * verdict.p_value, 1.0)
        if p_value is not None and p_value < significance:
            if is_impossible := bool(np.isinf(fit.misfit).any()):
                self._require_consistent_assumptions()
            reason = self._broken(mover, fit, verdict.worst)
            raise FalsifiedError(rejection(reason, p_value, significance, is_impossible))
        self._model = model if isinstance(model, Fitted) else self._at_fit(mover, fit)
        self._factors |= mover.cells.factors(fit.shares)
        return p_value

    def _at_fit(self, mover: Mover, fit: Projection) -> Fitted | Miss:
        if mover.is_convex:
            return self._attempt(mover.evidence(fit))
        # No bound will be called sharp, so no time goes to finding the fit's model again.
        model = attempt(mover.evidence(fit), self._method, Clock.after(0))
        if not isinstance(model, Fitted):
            return model
        model.solver.doubt = _LOCAL
        return replace(model, fit=replace(model.fit, complete=mover.is_complete))

    def _broken(self, mover: Mover, fit: Projection, worst: Bools) -> str:
        """The constraint that the worst component breaks, apart from the noise in the others."""
        misses = self._attempt(mover.evidence(fit, worst)), self._model
        return next(_reason(miss) for miss in misses if not isinstance(miss, Fitted))

    def _require_consistent_assumptions(self) -> None:
        """Raises if they have no model whatever the data, as far as LPs show.

        Under one latent for all variables nearly every problem is an LP.
        """
        problem = self._gathered.problem
        if problem.statements or problem.assumptions:
            joint = replace(problem, model="joint", queries=(), tables=())
            try:
                miss = attempt(gather(joint), self._method, Clock.after(0))
            except TooLargeError:
                return
            if not isinstance(miss, Fitted):
                raise FalsifiedError(_reason(miss))

    def _without_data(self, reason: str) -> Fitted:
        """Bounds that are valid whatever the fit would have been."""
        evidence = self._gathered
        model = attempt(without(evidence, evidence.problem.tables), self._method, Clock.after(0))
        if not isinstance(model, Fitted):
            raise FalsifiedError(_reason(model))
        model.solver.doubt = f"the data are left out, since they miss the model and {reason}"
        return replace(model, fit=describe(evidence, {}, None, complete=False), gathered=evidence)

    def _attempt(self, evidence: Evidence) -> Fitted | Miss:
        return attempt(evidence, self._method, self._clock)


def _reason(miss: Miss) -> str:
    return refutation(miss) if isinstance(miss, InfeasibleError) else str(miss)
