"""A problem's cross-fitted answers, and the confidence limits of its plug-in ones."""

from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from causalbound.errors import FalsifiedError, InvalidError, TooLargeError
from causalbound.plan.identified import by_expression
from causalbound.problem.events import all_of
from causalbound.problem.expression import Mean, Probability, Quantity, Sum, conjuncts, walk
from causalbound.problem.extent import Range, extent
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.conditioning import Conditioned, unconditioned
from causalbound.reductions.projection import incomplete, names_in
from causalbound.results.bound import Fit
from causalbound.solve.interval import End, Interval
from causalbound.statistics.answers import DEFAULT_LEVEL, Confidence, Estimate, Options
from causalbound.statistics.estimation.cross_fit import Asked, CrossFit, PlugIn, Scored
from causalbound.statistics.estimation.goals import NotSeparableError
from causalbound.statistics.estimation.implied import implied_range, logical_range
from causalbound.statistics.estimation.programs import StaysPolynomialError
from causalbound.statistics.estimation.refutation import tested
from causalbound.statistics.estimation.study import SampleStudy, study_of
from causalbound.statistics.estimation.unfilled import at_data

# The plug-in is kept if it lies inside the cross-fitted end by less than this share of the way to
# the 95% limit: one standard error. Cross-fitting errs outwards, so its own bias is less than that.
_MATERIAL = 0.5
# With so many units a cell, a cell's share is known to a fifth of itself.
_WELL_FILLED = 25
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
            # Its bias cannot be measured, and bounding the query's parts apart costs much width.
            tables = self.problem.tables
            is_thin = any(t.weights.sum() < _WELL_FILLED * len(t.cells) for t in tables)
            return not (is_thin and (query.quantity, query.side) in self._scored)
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
                f"{query.text} cannot be cross-fitted. That takes arithmetic on means and "
                "probabilities, without `sum`, that name covariates only in events.",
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
        notes = [*study.notes(self.problem), *([self._relaxation] if cross_fit.is_relaxed else [])]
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
        notes = list(estimate.notes)
        try:
            scored = self._first(self._asked(query, plug_in), may_relax=False)[1]
        except TooLargeError as error:
            scored = Scored(logical, logical, False, "logical range")
            notes.append(f"The confidence interval is all that the query can be, because {error}.")
        # An expression may need what a filled table hides, such as which cells are ever missing.
        is_hidden = estimate.identified and not scored.identified
        if is_hidden and (known := by_expression(self.problem, query)):
            scored, notes = (
                at_data(known, found.lower.outer, logical, self._level),
                [*estimate.notes],
            )
        notes += [_LOCAL] if scored.is_local else []
        confidence = _confidence(scored, self._implied(query))
        return replace(estimate, confidence=confidence, notes=tuple(notes))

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
            try:
                self._scored[key] = self._first(self._asked(query), may_relax=True)
            except (NotSeparableError, StaysPolynomialError):
                self._scored[key] = self._relaxed, self._by_parts(query)
        return self._scored[key]

    def _by_parts(self, query: Query) -> Scored:
        """Bounds each mean and probability by itself, with a share of the error, and joins them."""
        parts = list(
            dict.fromkeys(p for p in walk(query.quantity) if isinstance(p, Mean | Probability))
        )
        if (
            not parts
            or parts == [query.quantity]
            or any(isinstance(p, Sum) for p in walk(query.quantity))
        ):
            raise NotSeparableError
        level, found = 1 - (1 - self._level) / len(parts), {}
        for part in parts:
            own = replace(query, quantity=part, side=None)
            found[part] = self._first(replace(self._asked(own), level=level), may_relax=True)[1]
        estimates, limits = (
            extent(query.quantity, self.problem, {part: ends(each) for part, each in found.items()})
            for ends in (lambda s: (min(s.estimates), max(s.estimates)), lambda s: s.limits)
        )
        return Scored(estimates, limits, False, "cross-fitted dual bounds of its parts")

    def _first(self, asked: Asked, may_relax: bool) -> tuple[CrossFit, Scored]:
        """By strata if the query adds up over them, and else as one program with its covariates.

        Without `may_relax`, strata are used only where they lose nothing.
        """
        strata = self._relaxed if may_relax else self._exact
        if may_relax or not self.conditioned.unmeasured:
            try:
                return strata, strata.scored(asked)
            except (NotSeparableError, StaysPolynomialError):
                if self.problem.has_numbers:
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
    def _relaxation(self) -> str:
        graph = self.conditioned.problem.graph
        causes = [name for name in incomplete(self.conditioned.problem) if graph.children[name]]
        if not causes:
            return _RELAXED
        return f"{_RELAXED} The empty cells of {min(causes)} do that; 'missing: drop' would not."

    @property
    def _level(self) -> float:
        return self.options.level or DEFAULT_LEVEL

    @property
    def _to_default_level(self) -> float:
        """The reach of a 95% limit over that of the one asked for, which must not sway a choice."""
        quantile = NormalDist().inv_cdf
        return quantile((1 + DEFAULT_LEVEL) / 2) / quantile((1 + self._level) / 2)

    def _logical(self, query: Query) -> Range:
        return logical_range(query.quantity, self.problem)

    def _implied(self, query: Query) -> Range:
        return implied_range(self.problem, self.conditioned, query)


def _confidence(scored: Scored, implied: Range) -> Confidence:
    lower, upper = (min(max(limit, implied[0]), implied[1]) for limit in scored.limits)
    return Confidence(lower, upper, scored.method)
