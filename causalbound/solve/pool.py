"""The LP over a pool of states, in which rows can be missed at a price."""

import math
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Hashes, Sparse, scattered
from causalbound.domains.domain import Domain
from causalbound.solve.flow_lp import slacks
from causalbound.solve.highs import Highs
from causalbound.solve.system import System

# States kept for each row. Each round keeps one more, so that none is dropped and drawn for ever.
_KEPT = 2


class Mix(NamedTuple):
    """A solution: states by their arcs, and the share of each."""

    arcs: Sparse
    shares: Floats
    # Infinite unless it is the optimum.
    value: float
    # The most by which a row is missed, and the multipliers of the rows and of the roots.
    missed: float
    multipliers: Floats
    prices: Floats


class Pool:
    """Each state lies below one root, and the shares of a root's states sum to one."""

    def __init__(self, domain: Domain, system: System) -> None:
        self.domain, self.system = domain, system
        self._rows, ones = len(system.target), np.ones(domain.layers[0].nodes)
        sides = np.append(system.target, ones), np.append(system.sign, 0 * ones)
        self._highs = Highs(slacks(self._rows, len(sides[0])), *sides, primal=True)
        # Kept, because each sorts its entries once.
        self._atoms_of, self._rows_of = domain.completes.T, system.matrix.T
        roots = domain.layers[0].node_of_arc
        self._roots_of = Sparse.ones(np.arange(len(roots)), roots, (domain.columns, len(ones)))
        self._states = Sparse.ones(roots[:0], roots[:0], (0, domain.columns))
        self._size = _KEPT * len(sides[0])

    def solve(
        self, weights: Floats, centre: Floats, box: float, seconds: float, magnification: float
    ) -> Mix:
        """The best mixture of the pool, with multipliers that stay within `box` of `centre`."""
        costs = np.concatenate(
            [box + centre, box - centre, self._states.times(self._atoms_of) @ weights]
        )
        columns, duals, is_optimal = self._highs.solve(costs, seconds, magnification)
        if is_optimal:
            own = duals[: self._rows]
            states = self._reduced_costs(self._states, weights, duals)
            reduced = np.concatenate([box + centre - own, box - centre + own, states])
            duals = duals + self._highs.correction(reduced)
        misses, shares = np.split(columns, [2 * self._rows])
        multipliers, prices = np.split(duals, [self._rows])
        value = float(costs @ columns) if is_optimal else math.inf
        missed, signed = float(misses.max(initial=0.0)), self.system.clipped(multipliers)
        return Mix(self._states, shares, value, missed, signed, prices)

    def add(self, states: Sparse) -> bool:
        """Adds states, given by their arcs, and returns whether any was new."""
        known = self._states.shape[0]
        keys = np.append(self._keys(self._states), self._keys(states))
        firsts = np.unique(keys, return_index=True)[1]
        new = states.take(np.sort(firsts[firsts >= known]) - known)
        rows = new.times(self._atoms_of).times(self._rows_of)
        self._highs.add_columns(Sparse.stack([rows.T, new.times(self._roots_of).T]))
        self._states = Sparse.stack([self._states, new])
        return new.shape[0] > 0

    def renew(self, drawn: Sparse, weights: Floats, mix: Mix, tolerance: float) -> bool:
        """Trades the dearest states for those drawn that would lower the cost, if any would."""
        duals = np.append(mix.multipliers, mix.prices)
        held, offered = (self._reduced_costs(s, weights, duals) for s in (self._states, drawn))
        self._size += 1
        is_dropped = (held > tolerance) & (mix.shares == 0)
        is_dropped[np.argsort(held)[: self._size]] = False
        self._highs.drop_columns(2 * self._rows + np.flatnonzero(is_dropped))
        self._states = self._states.take(np.flatnonzero(~is_dropped))
        return self.add(drawn.take(np.flatnonzero(offered < -tolerance)))

    def _reduced_costs(self, states: Sparse, weights: Floats, duals: Floats) -> Floats:
        costs = weights - self._rows_of @ duals[: self._rows]
        prices = states.times(self._roots_of) @ duals[self._rows :]
        return states.times(self._atoms_of) @ costs - prices

    @staticmethod
    def _keys(states: Sparse) -> Hashes:
        keys = np.zeros(states.shape[0], np.uint64)
        np.add.at(keys, states.row, scattered(states.column))
        return keys
