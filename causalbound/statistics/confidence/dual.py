"""Cross-fitted dual bounds of a linear program.

Any multipliers prove a bound that is linear in the right sides, and valid whatever those are. One
half of the sample chooses the multipliers and the other is put in. Noise then cannot pick the
term that looks best, and a half that no model fits still has a bound.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Bools, Floats, Sparse
from causalbound.domains.domain import Domain
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.solve.bases import Solutions, product
from causalbound.solve.clock import Clock
from causalbound.solve.layout import BATCH, Blocks, Layout
from causalbound.statistics.confidence.identified import passes_pole
from causalbound.statistics.confidence.splits import Halves, Weights, at_draws

_INSIDE = 1e-6
# The standard deviation that stands for none, in a row that does not depend on the data.
_EXACT = 1e-4


class _Guide(NamedTuple):
    """The models nearest to the choosing halves, and by how much they clear each inequality."""

    flows: Floats
    surplus: Floats


class Dual:
    """Lower bounds on mixes of some linear goals."""

    def __init__(
        self, program: Program, goals: Sequence[Polynomial], domain: Domain | None = None
    ) -> None:
        self.layout = layout = Layout(program, goals, domain)
        self.atoms, self.circuit, self.size = program.atoms, layout.circuit, layout.size
        matrix, rows = layout.matrix, np.tile(np.arange(layout.rows), 2)
        self._slacks = np.repeat([1.0, -1.0], layout.rows)
        elastic = Sparse(
            np.append(matrix.row, rows),
            np.append(matrix.column, matrix.shape[1] + np.arange(len(rows))),
            np.append(matrix.value, self._slacks),
            (matrix.shape[0], matrix.shape[1] + len(rows)),
        )
        self._elastic = Blocks(elastic, layout.sign)
        self._even = layout.domain.even_flow()[:, None]
        self._guided: tuple[Weights, list[_Guide]] | None = None

    def bounds(self, halves: Halves, clock: Clock) -> Callable[[Sequence[float]], Floats]:
        """The bound of each split, as a function of the mix."""
        count, step = next(iter(halves.choosing.values())).shape[1], BATCH // self.size + 1
        parts = [slice(start, start + step) for start in range(0, count, step)]
        if not self._guided or self._guided[0] is not halves.choosing:
            guides = [self._guide(at_draws(halves.choosing, part), clock) for part in parts]
            self._guided = halves.choosing, guides
        batches = [
            self._solver(guide, at_draws(halves.estimating, part), clock)
            for guide, part in zip(self._guided[1], parts, strict=True)
        ]
        poles = passes_pole(self.circuit, halves.estimating, clock)
        return lambda mix: np.concatenate([batch(mix).bounds for batch in batches]) + poles

    def solutions(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Solutions:
        return self._solver(self._guide(halves.choosing, clock), halves.estimating, clock)(mix)

    def slopes(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Weights:
        """What one more unit in each cell adds to the bound, on average over some splits."""
        layout, found = self.layout, self.solutions(halves, mix, clock)
        multipliers = found.multipliers[: layout.rows] / layout.scale[:, None]
        return layout.coefficients.slopes(mix, layout.domain.completes @ found.points, multipliers)

    def nearest(self, weights: Weights, clock: Clock) -> Floats:
        """For each draw, the probabilities of the atoms in a model that comes closest to it."""
        return self.layout.domain.completes @ self._guide(weights, clock).flows

    def _guide(self, weights: Weights, clock: Clock) -> _Guide:
        """Rows are missed as little as can be, each counted in its own standard deviations."""
        layout, numbers = self.layout, self._numbers(weights)[0]
        lp, count = layout.at(numbers)[0], numbers.shape[1]
        noise = (product(self.layout.matrix, lp.values, self._even) - lp.target)[: layout.rows].std(
            axis=1
        )
        prices = np.tile(_EXACT / (_EXACT + noise), 2)
        cost = np.concatenate([np.zeros(len(self._even)), prices, [0.0]])[:, None]
        slacks = np.repeat(self._slacks[:, None], lp.values.shape[1], axis=1)
        elastic = lp._replace(values=np.vstack([lp.values, slacks]))
        found = self._elastic.minimize(elastic, np.broadcast_to(cost, (len(cost), count)), clock)
        flows = inside(np.maximum(found.points[: len(self._even)], 0), self._even)
        excess = product(self.layout.matrix, lp.values, flows) - lp.target
        return _Guide(flows, np.where(layout.sign[:, None] * excess > 0, excess, 0.0))

    def _solver(
        self, guide: _Guide, weights: Weights, clock: Clock
    ) -> Callable[[Sequence[float]], Solutions]:
        """Costs and matrix are the estimating half's. Only the right sides are the guide's."""
        numbers, is_defined = self._numbers(weights)
        lp, costs = self.layout.at(numbers)
        guided = lp._replace(
            target=product(self.layout.matrix, lp.values, guide.flows) - guide.surplus
        )

        def solve(mix: Sequence[float]) -> Solutions:
            form = np.tensordot(mix, costs, 1)
            found = self.layout.blocks.minimize(guided, form, clock)
            bounds = found.bounds + (found.multipliers * (lp.target - guided.target)).sum(axis=0)
            return found._replace(bounds=np.where(is_defined, bounds, np.nan))

        return solve

    def _numbers(self, weights: Weights) -> tuple[Floats, Bools]:
        numbers = self.circuit.evaluate(weights)
        is_finite = np.isfinite(numbers)
        return np.where(is_finite, numbers, 0.0), np.asarray(is_finite.all(axis=0))


def inside(flows: Floats, even: Floats) -> Floats:
    """Just inside the polytope, where an empty cell has the multiplier of a rare one."""
    return (1 - _INSIDE) * flows + _INSIDE * even
