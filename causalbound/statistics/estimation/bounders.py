"""Scores for combinations of goals: in one program, and across the strata of the covariates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.problem.extent import Range, extent, times
from causalbound.reductions.conditioning import Conditioned
from causalbound.statistics.estimation.goals import (
    ONE,
    Combination,
    Goal,
    combined,
)
from causalbound.statistics.estimation.laws import Laws
from causalbound.statistics.estimation.moments import Moments
from causalbound.statistics.estimation.multipliers import INSIDE, Mix
from causalbound.statistics.estimation.programs import GoalPrograms, StaysPolynomialError
from causalbound.statistics.estimation.scores import Scorer, Scores
from causalbound.statistics.estimation.subgroups import Subgroups

# The angle of a shared multiplier of about a hundred, past which noise outweighs any gain.
_STEEPEST = 1.56


@dataclass(frozen=True, eq=False)
class ProgramBounder:
    """Bounds combinations of the goals of one program."""

    scorer: Scorer
    # The range of each goal before any data, in the program's order.
    goals: Mapping[Goal, Range]
    # Whether a term must be the best at its law, whatever its variance. None: only if identified.
    is_exact: bool | None = None

    @property
    def laws(self) -> Laws:
        return self.scorer.laws

    def scores(self, combination: Combination) -> Scores:
        mix = self._mix(combination)
        found = Scores.constant(self.laws, combination.get(ONE, 0.0))
        if not any(mix):
            return found
        is_exact = self.scorer.is_identified(mix) if self.is_exact is None else self.is_exact
        return found + self.scorer.scores(mix, is_exact)

    def predicted(self, combination: Combination) -> float:
        mix = self._mix(combination)
        return combination.get(ONE, 0.0) + (self.scorer.predicted(mix) if any(mix) else 0.0)

    def is_identified(self, combination: Combination) -> bool:
        return not any(mix := self._mix(combination)) or self.scorer.is_identified(mix)

    def floor(self, combination: Combination) -> float:
        return _floor(combination, self.goals)

    def _mix(self, combination: Combination) -> Mix:
        return tuple(combination.get(goal, 0.0) for goal in self.goals)


def _floor(combination: Combination, ranges: Mapping[Goal, Range]) -> float:
    ends = {**ranges, ONE: (1.0, 1.0)}
    return sum(times((weight, weight), ends[goal])[0] for goal, weight in combination.items())


class StrataBounder:
    """Bounds combinations of goals that may name covariates, by the program of one stratum."""

    def __init__(
        self,
        conditioned: Conditioned,
        programs: GoalPrograms,
        laws: Laws,
        may_relax: bool,
        is_exact: bool = True,
    ) -> None:
        """With `is_exact`, a term is the best at its law, whatever its variance."""
        self.conditioned, self.programs, self.laws = conditioned, programs, laws
        self._may_relax, self._lacks_overlap = may_relax, bool(laws.unsupported.any())
        self._is_exact = True if is_exact else False if self._lacks_overlap else None
        # Whether a program stayed polynomial, and gave way to a wider one.
        self.is_relaxed = False
        self._subgroups = Subgroups(conditioned)
        self._bounders: dict[frozenset[Goal], ProgramBounder] = {}

    def scores(self, combination: Combination) -> Scores:
        total = Scores.constant(self.laws, 0.0)
        for rows, own, bounder in self._groups(combination):
            found = bounder.scores(own)
            if self._lacks_overlap and not bounder.scorer.has_lp and bounder.goals:
                # No multiplier can ignore the arm, so these units get the widest bound there is.
                lacks = [self.laws.unsupported[scoring.law] for scoring in self.laws.tables]
                widest = Scores.constant(self.laws, bounder.floor(own))
                found = found.only([~each for each in lacks]) + widest.only(lacks)
            if rows is not None:
                found = found.only([rows[scoring.pieces.row] for scoring in self.laws.tables])
            total += found
        return total

    def predicted(self, combination: Combination) -> float:
        mass = self.laws.population.grids[0].rows.mass
        return sum(
            bounder.predicted(own) * (1.0 if rows is None else float(mass @ rows / mass.sum()))
            for rows, own, bounder in self._groups(combination)
        )

    def is_identified(self, combination: Combination) -> bool:
        if not all(bounder.is_identified(own) for _, own, bounder in self._groups(combination)):
            return False
        if not self._lacks_overlap:
            return True
        # Some units may have been given their worst case.
        both = self.scores(combination) + self.scores(combined((-1.0, combination)))
        width = -self.floor(combination) - self.floor(combined((-1.0, combination)))
        return bool(abs(Moments(self.laws, [both]).means[0]) <= INSIDE * width)

    def floor(self, combination: Combination) -> float:
        return min((bounder.floor(own) for _, own, bounder in self._groups(combination)), default=0)

    @property
    def fits(self) -> bool:
        """Whether models fit the laws, in the programs that were used so far."""
        return all(bounder.scorer.fits for bounder in self._bounders.values())

    def _groups(
        self, combination: Combination
    ) -> Iterator[tuple[Bools | None, Combination, ProgramBounder]]:
        return ((rows, own, self._bounder(own)) for rows, own in self._subgroups.of(combination))

    def _bounder(self, combination: Combination) -> ProgramBounder:
        goals = [goal for goal in combination if goal != ONE]
        for known, bounder in self._bounders.items():
            if known >= set(goals) and bool(known) == bool(goals):
                return bounder
        try:
            lagrangian = self.programs.lagrangian(goals, self._lacks_overlap, is_relaxed=False)
        except StaysPolynomialError:
            if not self._may_relax:
                raise
            lagrangian = self.programs.lagrangian(goals, self._lacks_overlap, is_relaxed=True)
            self.is_relaxed = True
        problem = replace(self.conditioned.problem, parameters=self.programs.parameters)
        ranges = {goal: extent(goal.quantity, problem) for goal in goals}
        bounder = ProgramBounder(Scorer(lagrangian, self.laws), ranges, self._is_exact)
        return self._bounders.setdefault(frozenset(goals), bounder)


@dataclass(frozen=True, eq=False)
class SharedBounder:
    """Adds statements that hold across the strata. Each has one multiplier, which all share."""

    inner: StrataBounder
    # Each is at most zero, or zero if its flag is set.
    statements: Sequence[tuple[Combination, bool]]

    @property
    def laws(self) -> Laws:
        return self.inner.laws

    def scores(self, combination: Combination) -> Scores:
        return self.inner.scores(self._lagrangian(combination))

    def predicted(self, combination: Combination) -> float:
        return self.inner.predicted(self._lagrangian(combination))

    def is_identified(self, combination: Combination) -> bool:
        return self.inner.is_identified(combination)

    def floor(self, combination: Combination) -> float:
        return self.inner.floor(combination)

    @cached_property
    def _found(self) -> dict[frozenset[tuple[Goal, float]], Combination]:
        return {}

    def _lagrangian(self, combination: Combination) -> Combination:
        """The combination with the multiples of the statements that raise its bound most."""
        from scipy.optimize import minimize

        key = frozenset(combination.items())
        if key in self._found or self.is_identified(combination):
            return self._found.get(key, combination)
        units = [self._width(combination) / self._width(said) for said, _ in self.statements]

        def at(angles: Floats) -> Combination:
            # A tangent brings every multiplier, however large, into a short range to search.
            multiples = zip(np.tan(angles) * units, self.statements, strict=True)
            return combined((1.0, combination), *((m, said) for m, (said, _) in multiples))

        ranges = [(-_STEEPEST * is_equality, _STEEPEST) for _, is_equality in self.statements]
        start = np.zeros(len(ranges))
        best = minimize(
            lambda angles: -self.inner.predicted(at(angles)),
            start,
            method="Powell",
            bounds=ranges,
            options={"xtol": 1e-3, "ftol": 1e-3},
        )
        is_better = -best.fun > self.inner.predicted(combination)
        return self._found.setdefault(key, at(best.x) if is_better else combination)

    def _width(self, combination: Combination) -> float:
        return -self.floor(combination) - self.floor(combined((-1.0, combination))) or 1.0
