"""Dual bounds from one split, used both ways, for an LP too large to be solved for every split.

How the two estimates are correlated is then unknown. They count as one, with the variance of a
half, which is twice that of the whole sample.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats
from causalbound.domains.domain import Domain
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.solve.clock import Clock
from causalbound.solve.engines import engine
from causalbound.solve.layout import Coefficients
from causalbound.solve.system import Form, System
from causalbound.statistics.confidence.dual import inside
from causalbound.statistics.confidence.identified import passes_pole
from causalbound.statistics.confidence.splits import Halves, Weights


class Folds:
    def __init__(self, program: Program, goals: Sequence[Polynomial], domain: Domain) -> None:
        self._rows, self._domain = program.linear_rows, domain
        self._coefficients = Coefficients(program, goals)
        self.size = len(self._rows)

    def bounds(self, halves: Halves, clock: Clock) -> Callable[[Sequence[float]], Floats]:
        data = halves.estimating
        count = next(iter(data.values())).shape[1]
        folds = [self._fold(halves, split, clock) for split in (0, (count + 1) // 2)]
        poles = passes_pole(self._coefficients.circuit, data, clock)

        def at(mix: Sequence[float]) -> Floats:
            found = [fold(mix) for fold in folds]
            noises = [sum(each[table] @ data[table] for table in each) + poles for _, each in found]
            noise = np.where(np.arange(count) % 2, *noises)
            return np.asarray(np.mean([bound for bound, _ in found]) + math.sqrt(2) * noise)

        return at

    def slopes(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Weights:
        return self._fold(halves, 0, clock)(mix)[1]

    def _fold(
        self, halves: Halves, split: int, clock: Clock
    ) -> Callable[[Sequence[float]], tuple[float, Weights]]:
        """The bound and its slopes, by mix. They are valid even if the solver is cut short."""
        domain = self._domain
        (choosing, _), (system, goals) = (self._at(half, split) for half in halves)
        nearest = engine(domain, choosing, "diagram").nearest(clock.left / 3, 1.0)
        model = domain.completes @ inside(domain.flow(nearest.columns), domain.even_flow())
        excess = choosing.matrix @ model - choosing.target
        target = system.matrix @ model - np.where(system.sign * excess > 0, excess, 0.0)
        guided = engine(domain, replace(system, target=target), "diagram")

        def solve(mix: Sequence[float]) -> tuple[float, Weights]:
            weights, constant = (np.tensordot(mix, part, 1) for part in zip(*goals, strict=True))
            proposal = guided.minimize(weights, clock.left / 3, 1.0)
            multipliers = system.clipped(proposal.multipliers)
            least = domain.minimum(weights - system.matrix.T @ multipliers)
            point = domain.completes @ domain.flow(proposal.columns)
            slopes = self._coefficients.slopes(
                mix, point[:, None], (multipliers / system.scale)[:, None]
            )
            return float(multipliers @ system.target + least + constant), slopes

        return solve

    def _at(self, weights: Weights, split: int) -> tuple[System, list[Form]]:
        parts = self._coefficients
        numbers = parts.circuit.evaluate({t: drawn[:, split] for t, drawn in weights.items()})
        of_rows, *of_goals = parts.split(numbers)
        goals = [goal.dense(own)[0] for goal, own in zip(parts.goals, of_goals, strict=True)]
        return System.of(self._rows, *parts.rows.split(of_rows)), goals
