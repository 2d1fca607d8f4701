"""The LP with one column for each arc of a domain."""

import numpy as np

from causalbound.arrays import Floats, Sparse
from causalbound.domains.domain import Domain
from causalbound.solve.highs import Highs, Proposal, Watcher
from causalbound.solve.system import System


class FlowLP:
    """The engine that hands HiGHS every arc, with the system's rows and one for each node."""

    def __init__(self, domain: Domain, system: System) -> None:
        self.domain, self.system = domain, system
        conservation, supply = domain.conservation()
        self._matrix = Sparse.stack([system.matrix.times(domain.completes), conservation])
        self._sides = np.append(system.target, supply), np.append(system.sign, 0 * supply)
        self._highs = Highs(self._matrix, *self._sides)

    def minimize(
        self, weights: Floats, seconds: float, magnification: float, _: Watcher = None
    ) -> Proposal:
        return self._cut(
            self._highs.solve(self.domain.completes.T @ weights, seconds, magnification)
        )

    def nearest(self, seconds: float, magnification: float) -> Proposal:
        """Minimises the total by which the rows are missed."""
        rows, highs = len(self.system.target), Highs(self._matrix, *self._sides)
        highs.add_columns(slacks(rows, len(self._sides[0])))
        cost = np.append(np.zeros(self.domain.columns), np.ones(2 * rows))
        return self._cut(highs.solve(cost, seconds, magnification))

    def _cut(self, proposal: Proposal) -> Proposal:
        arcs, rows = self.domain.columns, len(self.system.target)
        return Proposal(proposal.columns[:arcs], proposal.multipliers[:rows], proposal.is_optimal)


def slacks(rows: int, height: int) -> Sparse:
    """Columns that let each of the first rows be missed, either way."""
    signs = np.repeat([1.0, -1.0], rows)
    return Sparse(np.tile(np.arange(rows), 2), np.arange(2 * rows), signs, (height, 2 * rows))
