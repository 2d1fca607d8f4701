"""The exact bounds of a sample: knots are added until a model of the numbers reaches each end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.problem.problem import Problem
from causalbound.reductions.knots import KnotReduction, KnotsByName
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.answers import Estimate, Options
from causalbound.statistics.numeric.levels import LevelAnalysis, joined, signed
from causalbound.statistics.numeric.multipliers import Multipliers
from causalbound.tolerances import SAME

# Limits on the work, past which the bounds are valid but not proven sharp.
_MAX_KNOTS, _MAX_EDGES, _MAX_ROUNDS = 100, 400, 16
# A stretch of values that needs more knots is divided into so many parts.
_PARTS = 4


@dataclass(frozen=True)
class Refined:
    estimate: Estimate
    # The knots beyond the fewest that the query needs, and those at which a multiplier changes.
    knots: Floats
    decisive: Floats
    # Whether a model of the numbers reaches each end that was wanted.
    is_exact: bool
    # The relaxed problem's answers that prove the lower end (1) and the upper end (-1).
    proofs: dict[int, Estimate]


class Refinement:
    """`signs` are the ends that are wanted: 1 for the lower and -1 for the upper."""

    def __init__(
        self, reduction: KnotReduction, options: Options, signs: Sequence[int], clock: Clock
    ) -> None:
        self.reduction, self.options, self.signs, self.clock = reduction, options, signs, clock
        [self.outcome] = reduction.outcomes.values()
        self.added: Floats = np.zeros(0)
        first = self.outcome.values.quantiles(_PARTS + 1) if self.outcome.margins else self.added
        self.edges = dict.fromkeys((1, -1), first)
        self.outer: dict[int, Estimate] = {}
        self.inner: dict[int, Estimate] = {}
        self._has_trimmed = False

    def run(self, start: Floats, report: Callable[[Estimate], None]) -> Refined | None:
        """None if the levels show no model of the sample, as when densities are constrained."""
        try:
            self._relax(start)
            for _ in range(_MAX_ROUNDS):
                report(self._estimate())
                if self._is_identified or not self._improve():
                    break
        except FalsifiedError:
            return None
        except TooLargeError:
            if not self.outer:
                raise
        is_exact = self._is_identified or not self._unreached
        return Refined(self._estimate(), self.added, self._decisive(), is_exact, self.outer)

    def _decisive(self) -> Floats:
        found = [np.zeros(0)]
        for sign in self.signs if len(self.added) else ():
            own = Multipliers(self.outcome, self.outer[sign], sign)
            found.append(own.scores[own.bends() if self.outcome.has_means else own.jumps()[:, 1]])
        return np.intersect1d(self.added, np.concatenate(found))

    @property
    def _unreached(self) -> list[int]:
        return [s for s in self.signs if self._reached(s) != signed(self.outer[s], s).outer]

    def _estimate(self) -> Estimate:
        """The proven ends, with the models of the numbers that were found so far."""
        found = joined(self.outer[1], self.outer[-1])
        if self._is_identified:
            return found
        lower, upper = (End(signed(self.outer[s], s).outer, self._reached(s)) for s in (1, -1))
        if self._unreached and (lower.inner or 0) + (upper.inner or 0) > 0:
            # With ties counted against them the two have crossed, and say nothing together.
            lower, upper = End(lower.outer), End(upper.outer)
        interval = Interval(lower, -upper, found.interval.columns, found.interval.reasons)
        return replace(found, interval=interval, identified=False, solved=None)

    @property
    def _is_identified(self) -> bool:
        return len(self.signs) == 2 and joined(self.outer[1], self.outer[-1]).identified

    def _improve(self) -> bool:
        """One round. False if the ends are reached, or if there is nothing more to try."""
        had, points = self.clock.left, np.concatenate([[], *self._trimming_points()])
        if not self._has_trimmed and not np.isin(points, self.added).all():
            # The first trimming points are mostly exact, and make the knots that led to them idle.
            self.added, self._has_trimmed = np.zeros(0), True
        self._relax(points)
        self._restrict()
        # With both means and ties, a knot is three levels and costs as many pairs of levels.
        has_both = self.outcome.has_means and self.outcome.margins
        signs, most = self._unreached, _MAX_KNOTS // 10 if has_both else _MAX_KNOTS
        # The next round has several times the knots, and is worthless if time cuts it off.
        is_late = not self.clock.left or self.clock.left < had * (1 - 1 / _PARTS)
        if not signs or is_late or len(self.added) > most:
            return False
        return self._cross(signs) or any(map(self._relax, self._divisions(signs)))

    def _relax(self, more: Floats) -> bool:
        """Solves with more knots, unless none of them is new."""
        if self.outer and np.isin(more, self.added).all():
            return False
        self.added = np.union1d(self.added, more)
        low, high = self._solve(self.reduction.relaxed(self._knots), slice(None))
        for sign, found in ((1, low), (-1, high)):
            # A search that runs out of time can prove less on more knots.
            known = signed(self.outer.get(sign, found), sign).outer
            if signed(found, sign).outer >= known - SAME:
                self.outer[sign] = found
        return True

    def _restrict(self) -> None:
        """Looks for models. Ties count against an end, so each takes the other's query."""
        if self.edges[1] is self.edges[-1]:
            problem = self.reduction.restricted(self._knots, self.edges[1])
            self.inner = dict(zip((-1, 1), self._solve(problem, slice(None)), strict=True))
            return
        for sign in self._unreached:
            problem = self.reduction.restricted(self._knots, self.edges[sign])
            self.inner[sign] = self._solve(problem, slice(-1, None) if sign > 0 else slice(1))[0]

    def _solve(self, problem: Problem, queries: slice) -> tuple[Estimate, Estimate]:
        levels = LevelAnalysis(replace(problem, queries=problem.queries[queries]), self.options)
        return levels.as_observed(self.clock.share(1.5))

    @property
    def _knots(self) -> KnotsByName:
        return self.reduction.knots(2, self.added)

    def _reached(self, sign: int) -> float | None:
        """The value of the best model of the numbers, for the query times the sign."""
        inner = signed(self.inner[sign], sign).inner if sign in self.inner else None
        outer = signed(self.outer[sign], sign).outer
        is_tight = inner is not None and inner <= outer + SAME * max(1.0, abs(outer))
        return outer if is_tight else inner

    def _trimming_points(self) -> Iterator[Floats]:
        if self.outcome.has_means and not self.outcome.margins and len(self.added):
            for sign in self.signs:
                yield Multipliers(self.outcome, self.outer[sign], sign).trimming_points()

    def _cross(self, signs: Sequence[int]) -> bool:
        """Moves the jumps of each comparison to their best places. False if nothing changes."""
        more, is_changed = [np.zeros(0)], False
        for sign in signs if self.outcome.margins and not self.outcome.has_means else ():
            multipliers = Multipliers(self.outcome, self.inner[sign], sign)
            for event in self.outcome.comparisons:
                best, edges = multipliers.crossings(event, _MAX_EDGES)
                more.append(best)
                known = self.edges[sign]
                if len(known) < _MAX_EDGES and not np.isin(edges, known).all():
                    self.edges[sign], is_changed = np.union1d(known, edges), True
        return self._relax(np.concatenate(more)) or is_changed

    def _divisions(self, signs: Sequence[int]) -> Iterator[Floats]:
        """New knots to try in turn: where the multipliers change, in the tails, and everywhere."""
        stretches = []
        for sign in signs:
            solved = self.inner if self.outcome.margins else self.outer
            found = Multipliers(self.outcome, solved[sign], sign)
            pairs = found.around_bends() if self.outcome.has_means else found.jumps()
            stretches += found.scores[pairs].tolist()
        values = self.outcome.values
        every = list(pairwise(np.union1d(self.added, values.distinct[[0, -1]]).tolist()))
        for own in (stretches, [*every[:1], *every[-1:]], every):
            yield np.concatenate([[], *(values.between(low, high, _PARTS) for low, high in own)])
