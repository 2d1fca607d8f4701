"""Multipliers near the best, from passes over the domain alone.

At a temperature, the Lagrangian's minimum over states becomes a soft one, which is smooth. Its
gradient is how far the rows are missed when each state has odds `exp(-cost / temperature)`. So near
its top, states drawn at those odds are cheap and also meet the rows on average.
"""

import numpy as np

from causalbound.arrays import Floats, Sparse
from causalbound.domains.domain import Domain
from causalbound.solve.clock import Clock
from causalbound.solve.system import System

_MOMENTUM = 0.9
# A domain with more arcs than these has states to spare, and a part of them does as well.
_THIN_FROM = 100_000
# A step moves the log odds of one row, and those of one state, by at most about so much.
_ROW_STEP, _STATE_STEP = 0.6, 3.5


def rows_of_state(domain: Domain, system: System) -> float:
    """How many rows a typical state of one root counts in."""
    atoms = domain.completes @ domain.even_flow()
    return max(1.0, float(atoms[system.matrix.column].sum()) / domain.layers[0].nodes)


class Annealing:
    """Ascent on the softened Lagrangian of `domain`, whose `arcs` are some of the whole's."""

    def __init__(self, domain: Domain, system: System) -> None:
        self.domain, self.arcs = _thinned(domain)
        self.system, domain = system, self.domain
        rows, density = len(system.target), rows_of_state(domain, system)
        self._step = min(_ROW_STEP, _STATE_STEP / density)
        # How many passes take as long as one LP over a pool of states; a fit to measurements.
        self.affordable = 0.2 * (rows * density) ** 2 / (domain.columns + 1500 * len(domain.layers))

    def run(
        self, weights: Floats, start: Floats, temperatures: Floats, clock: Clock
    ) -> tuple[Floats, Floats]:
        """The multipliers after a step of Nesterov's ascent at each temperature, and their odds."""
        domain, system = self.domain, self.system
        sizes, targets = abs(system.matrix), np.abs(system.target) + np.finfo(float).tiny
        multipliers, velocity = start, np.zeros(len(start))
        for temperature in temperatures:
            ahead = system.clipped(multipliers + _MOMENTUM * velocity)
            costs = (weights - system.matrix.T @ ahead) / temperature
            odds = domain.odds(domain.completes.T @ costs)
            if not clock.left:
                break
            point = domain.completes @ domain.flow(odds)
            # Each row's miss counts at the row's own scale, so that rare cells move as fast as any.
            miss = (system.target - system.matrix @ point) / (sizes @ point + targets)
            moved = system.clipped(ahead + self._step * temperature * miss)
            multipliers, velocity = moved, moved - multipliers
        return ahead, odds


def _thinned(domain: Domain) -> tuple[Domain, Sparse]:
    """A random part of a large domain's states, and a matrix of its arcs by those of the whole.

    Each node just above the widest layer keeps one of its arcs.
    """
    arcs, rng = domain.columns, np.random.default_rng(0)
    old = np.arange(arcs)
    widest = int(np.argmax([len(layer.node_of_arc) for layer in domain.layers]))
    if arcs > _THIN_FROM and widest > 1:
        layer, span = domain.layers[widest - 1], domain.spans[widest - 1]
        is_blocked = (span.start <= old) & (old < span.stop)
        is_blocked[span.start + layer.first_arc + rng.integers(layer.widths)] = False
        domain, old = domain.restricted(is_blocked)
    return domain, Sparse.ones(np.arange(len(old)), old, (len(old), arcs))
