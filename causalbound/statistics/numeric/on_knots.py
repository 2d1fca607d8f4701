"""The answer to one query that is a probability, a mean, or arithmetic on them."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.knots import KnotReduction
from causalbound.reductions.knots.means import degree
from causalbound.reductions.knots.values import SortedValues
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End
from causalbound.solve.linear import Report
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.numeric.levels import Levels, joined, scaled, with_end
from causalbound.statistics.numeric.multipliers import signed
from causalbound.statistics.numeric.open_ranges import holds_without_range
from causalbound.statistics.numeric.refinement import Refined, Refinement
from causalbound.tolerances import SAME

# An outcome with at most so many values can have a knot at each.
_FEW = 33
# The numbers of knots that are tried where densities matter.
_RESOLUTIONS = (2, 3, 5, 9, 17, _FEW)
# With regressions, each unit has a law and a trimming point of its own, which the grid must serve.
_FOR_REGRESSIONS, _FOR_COMPARISONS = 48, 128


class Shared:
    """What the queries of a problem, and the steps of a sweep, have in common."""

    def __init__(self, problem: Problem) -> None:
        self.values = cache(partial(SortedValues, problem))
        self.reduction = cache(lambda query: KnotReduction(problem, query, self.values))
        # By query, the knots of its last exact answer.
        self.knots: dict[Query, Floats] = {}
        self._levels: dict[Hashable, Levels] = {}

    def levels(
        self, key: Hashable, parameters: Mapping[str, float], make: Callable[[], Levels]
    ) -> Levels:
        """An analysis that is made once, at these parameters."""
        if key not in self._levels:
            self._levels[key] = make()
        found = self._levels[key]
        return found if found.problem.parameters == parameters else found.at(parameters)


class OnKnots:
    def __init__(self, problem: Problem, query: Query, options: Options, shared: Shared) -> None:
        self.problem, self.query, self.options, self.shared = problem, query, options, shared
        self.reduction = shared.reduction(query).at(problem.parameters)
        self.outcomes = list(self.reduction.outcomes.values())
        # The finer knots are not tested: `check` has done that once, at the stated level.
        self._untested = replace(options, significance=0.0)
        self._plug_in = replace(self._untested, estimator="plug-in", level=None)

    def answer(self, clock: Clock, report: Report = None) -> Estimate:
        infinite = self._infinite_ends(clock.share(4))
        finite = [sign for sign in (1, -1) if sign not in infinite]
        in_doubt = any(map(self.reduction.degree, self.reduction.problem.statements))

        def finished(found: Estimate) -> Estimate:
            for sign, end in infinite.items():
                has_model = signed(found, sign).inner is not None
                found = with_end(found, sign, end if has_model else End(), -math.inf)
            return scaled(found, self.reduction.unit)

        def told(found: Estimate) -> None:
            if report and not in_doubt:
                report(finished(found).interval)

        refined = self._refined(finite, clock.share(2 if self.options.level else 1), told)
        found = self._exact(refined, clock) if refined else self._estimated(finite, clock)
        found = finished(found)
        for sign in finite if in_doubt else ():
            proof = refined.proofs[sign] if refined else self._at_fit(self._pooled, clock)
            if not holds_without_range(proof, sign, clock):
                found = self._without_stated_means(found, sign, clock)
        if not self.reduction.is_whole and not found.identified:
            reason = "it ignores what the outcome causes, and assumptions on other numeric outcomes"
            found = replace(found, interval=found.interval.without_models(reason))
        return found

    def levels(
        self, count: int, options: Options, needs_rows: bool, more: Floats | None = None
    ) -> Levels:
        """The relaxed problem at a grid of so many knots. Those in `more` are those first given."""
        with_rows = needs_rows or not self.reduction.is_plain_count

        def make() -> Levels:
            knots = self.reduction.knots(count, () if more is None else more)
            return Levels(self.reduction.relaxed(knots, with_rows), options)

        key = self.query, count, with_rows, options.estimator, options.level, options.significance
        return self.shared.levels(key, self.problem.parameters, make)

    @cached_property
    def _coarsest(self) -> Levels:
        return self.levels(2, self._untested, False)

    @cached_property
    def _pooled(self) -> Levels:
        """The coarsest problem, without the covariates that need regressions."""
        found = self.levels(2, self._plug_in, False)
        return found.pooled() if self._coarsest.uses_regressions else found

    def _at_fit(self, levels: Levels, clock: Clock) -> Estimate:
        try:
            return joined(*levels.as_observed(clock))
        except FalsifiedError:
            return levels.answer(clock)

    def _infinite_ends(self, clock: Clock) -> dict[int, End]:
        """Each end that lacks a range, by its sign. It is reached if numbers show the direction."""
        reduction = self.reduction
        if not degree(self.query.quantity, reduction.open):
            return {}

        def make() -> Levels:
            return Levels(reduction.directions(self._pooled.problem), self._plug_in)

        key = self.query, "directions"
        found = self._at_fit(self.shared.levels(key, self.problem.parameters, make), clock)
        ends = {sign: End() for sign in (1, -1) if signed(found, sign).outer < -SAME}
        if ends and len(self.outcomes) == 1 and not self._coarsest.uses_regressions:
            restricted = reduction.directions(reduction.restricted(reduction.knots(2), np.zeros(0)))
            try:
                found = joined(*Levels(restricted, self._plug_in).as_observed(clock))
            except (FalsifiedError, TooLargeError):
                return ends
            ends |= {
                s: End(-math.inf, -math.inf) for s in ends if (signed(found, s).inner or 0) < -SAME
            }
        return ends

    def _refined(
        self, signs: Sequence[int], clock: Clock, report: Callable[[Estimate], None]
    ) -> Refined | None:
        """The sample's exact bounds, unless they have none or would mostly be noise."""
        estimator, coarsest = self.options.estimator, self._coarsest
        if len(self.outcomes) != 1 or estimator == "cross-fit" or coarsest.uses_regressions:
            return None
        if estimator == "auto" and coarsest.would_cross_fit(clock):
            return None
        start = self.shared.knots.get(self.query, np.zeros(0))
        refined = Refinement(self.reduction, self._plug_in, signs, clock).run(start, report)
        if refined:
            self.shared.knots[self.query] = refined.decisive
        return refined

    def _exact(self, refined: Refined, clock: Clock) -> Estimate:
        found = refined.estimate
        if not refined.is_exact:
            size = len(self.reduction.knots(2, refined.knots)[self.outcomes[0].name].scores)
            found = replace(found, resolution=size)
        if self.options.level is None:
            return found
        # The error of a grid falls as the square of its size, and sampling error as a root of n.
        units = sum(table.weights.sum() for table in self.problem.tables)
        count = round(2 * units**0.25) if len(refined.knots) else 2
        options = replace(
            self._untested, estimator="cross-fit" if len(refined.knots) else "plug-in"
        )
        other = self.levels(count, options, self.outcomes[0].has_means, refined.decisive).answer(
            clock
        )
        assert other.confidence
        lower = min(other.confidence.lower, found.interval.lower.outer)
        upper = max(other.confidence.upper, found.interval.upper.outer)
        return replace(found, confidence=replace(other.confidence, lower=lower, upper=upper))

    def _for_proofs(self, refined: Refined, clock: Clock) -> Estimate:
        """The answer in the outcome's own units, on only the knots that decide it."""
        raise NotImplementedError

    def _estimated(self, signs: Sequence[int], clock: Clock) -> Estimate:
        """The answer on a grid of knots: valid bounds, which finer knots might narrow."""
        options, has_means = self._untested, any(each.has_means for each in self.outcomes)
        most = max((len(each.values.distinct) for each in self.outcomes), default=0)
        has_ties = any(each.margins for each in self.outcomes)

        def on(count: int, options: Options, parts: float = 1) -> Estimate:
            levels = self.levels(count, options, has_means)
            found = levels.answer(clock.share(parts))
            is_full = count >= most and not has_ties
            if found.identified or is_full:
                return found
            size = max(levels.problem.variables[each.name].size for each in self.outcomes)
            interval = found.interval.without_models("finer knots may narrow the bounds")
            return replace(found, interval=interval, resolution=size, solved=None)

        if self._coarsest.uses_regressions:
            if self._at_fit(self._pooled, clock.share(4)).identified:
                return on(2, options)
            return on(_FOR_COMPARISONS if has_ties else _FOR_REGRESSIONS, options)
        best = on(2, options, 3)
        if best.identified or not signs or not self.outcomes:
            return best
        if options.estimator == "plug-in" or not all(t.is_sample for t in self.problem.tables):
            return self._finest(on, best, most)
        options = replace(options, estimator="cross-fit")
        best = best if best.estimator == "cross-fit" else on(2, options, 3)
        misses = 0
        for count in _RESOLUTIONS[1:]:
            if misses == 2 or not clock.left or count >= 2 * most:
                break
            found = on(count, options, 3)
            is_better = _width(found, signs) < _width(best, signs)
            best, misses = (found, 0) if is_better else (best, misses + 1)
        return best

    def _finest(
        self, on: Callable[[int, Options], Estimate], best: Estimate, most: int
    ) -> Estimate:
        """The plug-in at every value if they are few, or else on the finest grid that fits."""
        if most <= _FEW:
            return on(most, self._untested)
        finest = 2
        for count in _RESOLUTIONS[1:]:
            try:
                self.levels(count, self._plug_in, False).as_observed(Clock())
            except (FalsifiedError, TooLargeError):
                break
            finest = count
        return on(finest, self._untested)

    def _without_stated_means(self, found: Estimate, sign: int, clock: Clock) -> Estimate:
        """With one end taken from the problem without the statements on means of open range."""
        kept = tuple(s for s in self.problem.statements if not self.reduction.degree(s))
        problem = replace(self.problem, statements=kept)
        weaker = OnKnots(problem, self.query, self.options, Shared(problem)).answer(clock)
        end, limits = signed(weaker, sign), weaker.confidence
        limit = sign * (limits.lower if sign > 0 else limits.upper) if limits else -math.inf
        return with_end(found, sign, End(end.outer, signed(found, sign).inner), limit)


def _width(found: Estimate, signs: Sequence[int]) -> float:
    """The width of the confidence interval, but for a constant if one end is infinite."""
    assert found.confidence
    return sum(-found.confidence.lower if sign > 0 else found.confidence.upper for sign in signs)
