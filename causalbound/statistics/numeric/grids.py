"""A query on grids of knots, and the choice of a grid where no refinement is exact."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.knots import KnotReduction
from causalbound.reductions.knots.values import SortedValues
from causalbound.solve.clock import Clock
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.numeric.levels import NO_PROOF, LevelAnalysis, has_numeric_cause, signed

T = TypeVar("T")
# The numbers of knots that are tried where densities matter. Each grid holds the one before.
_RESOLUTIONS = (3, 5, 9, 17, 33)
# A finer grid must gain this share of its limits' reach, half a standard error at each end, since
# the best of several grids would otherwise be chosen by noise.
_DOUBT = 0.25
# With regressions each unit has a law, and so a trimming point, of its own. A jump of the
# multipliers is missed by a share of a bin, and a bend only by the square of that.
_FOR_BENDS, _FOR_JUMPS = 33, 65

# Merging the rows of a plain sample within so many runs loses under a millionth of a variance.
_RUNS = 4096
# A program with more columns than this on two knots gets no finer grid, which would take minutes.
_LARGE = 1000


class KnotCache:
    """What the queries of a problem, and the steps of a sweep, have in common."""

    def __init__(self, sorts: "KnotCache | None" = None) -> None:
        """`sorts` keeps the sorted values, if they are to outlive the rest."""
        self._sorts = sorts or self
        # By query, the knots that decided its last exact answer.
        self.knots: dict[Query, Floats] = {}
        self._made: dict[Hashable, object] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def values(self, problem: Problem, name: str) -> SortedValues:
        """Problems with the same variables have the same tables, and share one sort."""
        return self._sorts.once((name, *problem.variables), lambda: SortedValues(problem, name))

    def levels(
        self, key: Hashable, parameters: Mapping[str, float], make: Callable[[], LevelAnalysis]
    ) -> LevelAnalysis:
        found = self.once(key, make)
        return found if found.problem.parameters == parameters else found.at(parameters)


class Grids:
    """Answers are in multiples of the reduction's unit, with each open end at its far knot."""

    def __init__(self, problem: Problem, query: Query, options: Options, shared: KnotCache) -> None:
        self.problem, self.query, self.shared = problem, query, shared
        reduction = shared.once(query, lambda: KnotReduction(problem, query, shared.values))
        self.reduction = reduction.at(problem.parameters)
        self.outcomes = list(self.reduction.outcomes.values())
        self.has_means = any(each.has_means for each in self.outcomes)
        self.tries_finer = True
        self.has_ties = any(each.margins for each in self.outcomes)
        # The fit is tested once, by `check`, and not again on each grid.
        self.options = replace(options, significance=0.0)
        self.plug_in = replace(self.options, estimator="plug-in", level=None)

    def levels(
        self,
        count: int,
        options: Options,
        more: Sequence[float] | Floats = (),
    ) -> LevelAnalysis:
        """The relaxed problem on so many knots, and on those that `more` first held."""
        runs = (_RUNS if self.has_means else 2) if self.reduction.is_plain_count else None

        def make() -> LevelAnalysis:
            knots = self.reduction.knots(count, more)
            return LevelAnalysis(self.reduction.relaxed(knots, runs), options)

        key = self.query, count, options.estimator, options.level, options.significance
        return self.shared.levels(key, self.reduction.problem.parameters, make)

    @cached_property
    def coarsest(self) -> LevelAnalysis:
        return self.levels(2, self.options)

    @property
    def adjusts(self) -> bool:
        """Whether the answer rests on regressions, or on leaving out a numeric cause."""
        if has_numeric_cause(self.reduction.problem):
            return True
        return self.options.estimator != "plug-in" and self.coarsest.analysis.uses_regressions

    def would_cross_fit(self, count: int, clock: Clock) -> bool:
        """Whether the plug-in on so many knots is ruled out, or would mostly be noise."""
        if self.options.estimator != "auto":
            return self.options.estimator == "cross-fit"
        return self.levels(count, self.options).would_cross_fit(clock)

    def takes_every_value(self, clock: Clock) -> bool:
        """Whether the values are few enough for the plug-in to have a knot at each."""
        is_few = self._values <= _RESOLUTIONS[-1] and not self.adjusts
        return is_few and not self.would_cross_fit(self._values, clock)

    def estimate(self, signs: Sequence[int], clock: Clock) -> Estimate:
        """Valid bounds on the grid that suits the data. `signs` are the ends that are finite."""
        best = self._on(2, self.options, clock.share(2))
        if best.identified or not (signs and self.outcomes and self.tries_finer):
            return best
        if self.takes_every_value(clock):
            return self._on(self._values, self.options, clock)
        if best.interval.columns > _LARGE:
            return best
        if self.adjusts:
            counts = [_FOR_JUMPS if self.has_ties else _FOR_BENDS]
            return self._narrowest(best, counts, signs, clock)
        tables = self.reduction.problem.tables
        if self.options.estimator == "plug-in" or not all(table.is_sample for table in tables):
            return self._on(self._finest(clock.share(2)), self.options, clock)
        return self._narrowest(best, self._counts, signs, clock)

    def _narrowest(
        self, coarsest: Estimate, counts: Sequence[int], signs: Sequence[int], clock: Clock
    ) -> Estimate:
        """The cross-fit with the narrowest limits. Finer grids tighten bounds, but add noise."""
        options = replace(self.options, estimator="cross-fit")

        def width(found: Estimate, doubt: float = 0.0) -> float:
            """Up to a constant. Each limit's reach beyond its end is stretched by `doubt`."""
            assert found.confidence
            limits = {1: found.confidence.lower, -1: -found.confidence.upper}
            return sum(doubt * (signed(found, s).outer - limits[s]) - limits[s] for s in signs)

        is_estimated, misses = coarsest.estimator == "cross-fit", 0
        best = coarsest if is_estimated else self._on(2, options, clock.share(3))
        for count in counts:
            # Ties leave the coarsest bins of a comparison with no information at all.
            if misses == 2 + self.has_ties or not clock.left:
                break
            try:
                found = self._on(count, options, clock.share(3))
            except (FalsifiedError, TooLargeError):
                break
            is_better = width(found, _DOUBT) < width(best)
            best, misses = (found, 0) if is_better else (best, misses + 1)
        return best

    def _finest(self, clock: Clock) -> int:
        """The most knots at which a model has the data."""
        finest = 2
        for count in self._counts:
            try:
                self.levels(count, self.plug_in).as_observed(clock.share(2))
            except (FalsifiedError, TooLargeError):
                break
            finest = count
        return finest

    @property
    def _values(self) -> int:
        return max((len(each.values.distinct) for each in self.outcomes), default=0)

    @property
    def _counts(self) -> list[int]:
        return sorted({min(count, self._values) for count in _RESOLUTIONS} - {1, 2})

    def _on(self, count: int, options: Options, clock: Clock) -> Estimate:
        levels = self.levels(count, options)
        found = levels.answer(clock)
        if found.estimator == "plug-in":
            found = replace(found, for_proofs=lambda clock: self.for_proofs(count, (), clock))
        if found.identified or (count >= self._values and not self.has_ties):
            return found
        size = max(levels.problem.variables[each.name].size for each in self.outcomes)
        size -= sum(self.outcomes[0].is_open) * self.has_means
        interval = found.interval.without_models("finer knots may narrow the bounds")
        return replace(found, interval=interval, resolution=size)

    def for_proofs(self, count: int, more: Sequence[float] | Floats, clock: Clock) -> Estimate:
        """The plug-in on a grid and some decisive knots, in the outcomes' own units."""
        reduction = self.reduction.unscaled()
        found = LevelAnalysis(
            reduction.relaxed(
                reduction.knots(count, more), 2 if reduction.is_plain_count else None
            ),
            self.plug_in,
        ).answer(clock)
        names = ", ".join(reduction.outcomes)
        points = ", ".join(f"{knot:.7g}" for knot in more)
        notes = []
        if points and self.has_ties:
            notes.append(f"The bounds compare the distribution functions of {names} at {points}.")
        elif points:
            notes.append(f"The bounds trim {names} at {points}.")
        if found.solved is None:
            notes.append(f"Ties within a bin count differently for the two ends, {NO_PROOF}")
        elif names:
            notes.append(
                f"Proofs, models and condition numbers are of {names} on its knots: a value "
                "between two knots is shared between them in proportion."
            )
        return replace(found, notes=tuple(notes))
