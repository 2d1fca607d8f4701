"""A problem's cross-fitted answers, and the confidence limits of its plug-in ones."""

from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from causalbound.errors import FalsifiedError, InvalidError, TooLargeError
from causalbound.plan.identified import by_expression
from causalbound.problem.events import all_of
from causalbound.problem.expression import Mean, Probability, Quantity, conjuncts
from causalbound.problem.extent import Range, extent
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.conditioning import Conditioned, unconditioned
from causalbound.reductions.projection import names_in
from causalbound.results.bound import Fit
from causalbound.solve.interval import End, Interval
from causalbound.statistics.answers import DEFAULT_LEVEL, Confidence, Estimate, Options
from causalbound.statistics.estimation.cross_fit import Asked, CrossFit, PlugIn, Scored
from causalbound.statistics.estimation.goals import NotSeparableError
from causalbound.statistics.estimation.implied import implied_range
from causalbound.statistics.estimation.programs import StaysPolynomialError
from causalbound.statistics.estimation.refutation import tested
from causalbound.statistics.estimation.study import SampleStudy, study_of
from causalbound.statistics.estimation.unfilled import at_data

# The plug-in is kept if it lies inside the cross-fitted end by less than this share of the way to
# the 95% limit: one standard error. Cross-fitting errs outwards, so its own bias is less than that.
_MATERIAL = 0.5
_LOCAL = (
    "The program is polynomial, so the confidence interval follows the models that reach the "
    "bounds. It holds in large samples, unless a quite different model comes as close."
)
_RELAXED = (
    "The program stays polynomial within a stratum, so the bounds are those of a model with more "
    "latents. They are valid, but may be wider than the graph allows."
)


class SampleEstimator:
    def __init__(self, problem: Problem, options: Options, like: "SampleEstimator | None") -> None:
        """`like` differs only in its parameters."""
        self.problem, self.options = problem, options
        self._studies: tuple[SampleStudy, SampleStudy] = (
            like._studies
            if like
            else (
                study_of(problem, options),
                SampleStudy(unconditioned(problem), options),
            )
        )
        self._unbiased: dict[tuple[Quantity, str | None], bool] = {}
        self._scored: dict[tuple[Quantity, str | None], tuple[CrossFit, Scored]] = {}

    @property
    def uses_regressions(self) -> bool:
        return self._studies[0].uses_regressions

    @property
    def conditioned(self) -> Conditioned:
        return self._studies[0].conditioned

    def test(self) -> Fit:
        """The test of fit. Raises FalsifiedError if it rejects the model."""
        return tested(self._relaxed, self.problem, self.options.significance)

    def is_plug_in_unbiased(self, query: Query) -> bool:
        """Whether models fit the table as it is, and its bounds are near the cross-fitted ones."""
        if self.uses_regressions:
            return False
        overall = replace(query, quantity=self._overall(query.quantity))
        if (key := (overall.quantity, query.side)) not in self._unbiased:
            self._unbiased[key] = self._is_unbiased(overall)
        return self._unbiased[key]

    def _overall(self, quantity: Quantity) -> Quantity:
        """A subgroup's mean as that of all units, so that all subgroups get one estimator."""
        if not isinstance(quantity, Mean | Probability):
            return quantity
        covariates = self.conditioned.columns.keys()
        kept = [part for part in conjuncts(quantity.given) if not covariates & names_in([part])[0]]
        return replace(quantity, given=all_of(kept))

    def _is_unbiased(self, query: Query) -> bool:
        try:
            cross_fit, scored = self._score(query)
            (low, high), fits = cross_fit.as_observed(self._asked(query))
        except (NotSeparableError, StaysPolynomialError):
            return True
        except TooLargeError:
            return by_expression(self.problem, query) is not None
        if not scored.identified and by_expression(self.problem, query):
            return True
        (lower, upper), (least, most) = scored.estimates, scored.limits
        room = _MATERIAL * np.nanmax([lower - least, most - upper, 0.0]) * self._to_default_level
        return fits and not (low - lower > room or upper - high > room)

    def cross_fitted(self, query: Query) -> Estimate:
        try:
            cross_fit, scored = self._score(query)
        except (NotSeparableError, StaysPolynomialError):
            raise InvalidError(
                f"{query.text} cannot be cross-fitted. That takes a mean, a probability or one "
                "ratio of them, or a function of identified ones, with covariates only in "
                "conditions. Ask for its parts apart.",
                query.where,
            ) from None
        study = cross_fit.study
        if scored.identified and not study.uses_regressions and self.options.estimator == "auto":
            return self._as_observed(cross_fit, query, scored)
        if scored.limits[0] > scored.limits[1]:
            raise FalsifiedError(
                f"The lower bound of {query.text} lies above its upper bound by more than chance "
                "explains, so no model fits the data and the assumptions. Drop or weaken one."
            )
        implied = self._implied(query)
        low, high = sorted(scored.estimates)
        if scored.identified:
            interval = Interval.point((low + high) / 2)
        else:
            interval = Interval(End(low), End(high)).within(*implied)
        notes = [*study.notes(self.problem), *([_RELAXED] if cross_fit.is_relaxed else [])]
        return Estimate(
            interval=interval,
            estimator="cross-fit",
            identified=scored.identified,
            confidence=_confidence(scored, implied),
            adjustment=study.adjustment,
            notes=tuple(notes),
        )

    def without_noise(self, estimate: Estimate, query: Query) -> Estimate:
        """For bounds that meet at a fit: a fit lands on a face of the model, where any might."""
        try:
            cross_fit, scored = self._score(query)
        except (NotSeparableError, StaysPolynomialError, TooLargeError):
            return replace(estimate, identified=False)
        if scored.identified:
            is_pooled = len(self.problem.tables) > 1
            return estimate if is_pooled else self._as_observed(cross_fit, query, scored)
        if self.options.estimator == "auto":
            return self.cross_fitted(query)
        return replace(estimate, identified=False)

    def with_limits(self, estimate: Estimate, query: Query) -> Estimate:
        """A plug-in answer with limits that hold it."""
        found, logical = estimate.interval, self._logical(query)
        plug_in = PlugIn(found.lower, found.upper, estimate.solved[0] if estimate.solved else None)
        try:
            scored = self._first(self._asked(query, plug_in), may_relax=False)[1]
        except TooLargeError as error:
            scored = Scored(logical, logical, False, "logical range")
            note = f"The confidence interval is all that the query can be, because {error}."
            estimate, plain = replace(estimate, notes=(*estimate.notes, note)), estimate
        else:
            plain = estimate
        # An expression may need what a filled table hides, such as which cells are ever missing.
        if (
            plain.identified
            and not scored.identified
            and (known := by_expression(self.problem, query))
        ):
            estimate, scored = plain, at_data(known, found.lower.outer, logical, self._level)
        notes = (*estimate.notes, *([_LOCAL] if scored.is_local else []))
        return replace(estimate, confidence=_confidence(scored, self._implied(query)), notes=notes)

    def _as_observed(self, cross_fit: CrossFit, query: Query, scored: Scored) -> Estimate:
        """An identified query has one term, and nothing to choose: it is that term at the data."""
        value = sum(cross_fit.as_observed(self._asked(query))[0]) / 2
        estimate = Estimate(interval=Interval.point(value), estimator="plug-in", identified=True)
        if self.options.level is None:
            return estimate
        plug_in = PlugIn(End(value), End(value), None)
        scored = cross_fit.scored(self._asked(query, plug_in))
        return replace(estimate, confidence=_confidence(scored, self._implied(query)))

    def _score(self, query: Query) -> tuple[CrossFit, Scored]:
        key = query.quantity, query.side
        if key not in self._scored:
            self._scored[key] = self._first(self._asked(query), may_relax=True)
        return self._scored[key]

    def _first(self, asked: Asked, may_relax: bool) -> tuple[CrossFit, Scored]:
        """By strata if the query adds up over them, and else as one program with its covariates.

        Without `may_relax`, strata are used only where they lose nothing.
        """
        strata = self._relaxed if may_relax else self._exact
        if may_relax or not self.conditioned.unmeasured:
            try:
                return strata, strata.scored(asked)
            except (NotSeparableError, StaysPolynomialError):
                if any(variable.numeric for variable in self.problem.variables.values()):
                    raise
        return self._whole, self._whole.scored(asked)

    def _asked(self, query: Query, plug_in: PlugIn | None = None) -> Asked:
        return Asked(query, self._logical(query), self._level, plug_in)

    @cached_property
    def _relaxed(self) -> CrossFit:
        study = self._studies[0]
        return CrossFit(study, study.programs_at(self.problem.parameters), may_relax=True)

    @cached_property
    def _exact(self) -> CrossFit:
        return CrossFit(self._relaxed.study, self._relaxed.programs, may_relax=False)

    @cached_property
    def _whole(self) -> CrossFit:
        study = self._studies[1]
        return CrossFit(study, study.programs_at(self.problem.parameters), may_relax=False)

    @property
    def _level(self) -> float:
        return self.options.level or DEFAULT_LEVEL

    @property
    def _to_default_level(self) -> float:
        """The reach of a 95% limit over that of the one asked for, which must not sway a choice."""
        quantile = NormalDist().inv_cdf
        return quantile((1 + DEFAULT_LEVEL) / 2) / quantile((1 + self._level) / 2)

    def _logical(self, query: Query) -> Range:
        return extent(query.quantity, self.problem)

    def _implied(self, query: Query) -> Range:
        return implied_range(self.problem, self.conditioned, query)


def _confidence(scored: Scored, implied: Range) -> Confidence:
    lower, upper = (min(max(limit, implied[0]), implied[1]) for limit in scored.limits)
    return Confidence(lower, upper, scored.method)
