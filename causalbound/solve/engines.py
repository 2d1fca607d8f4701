"""Which engine proposes the solutions of an LP. The choice moves the time, and never the answer."""

from typing import Protocol

import numpy as np

from causalbound.arrays import Floats, Ints, Partition, components, renumber
from causalbound.domains import Method
from causalbound.domains.domain import Domain
from causalbound.solve.annealing import rows_of_state
from causalbound.solve.clock import Clock
from causalbound.solve.flow_lp import FlowLP
from causalbound.solve.highs import Proposal, Watcher
from causalbound.solve.system import System

# An LP with fewer arcs is solved whole. It is also the size of the parts that a larger is cut into.
SMALL = 2_000
# Column generation pays from this many arcs for each row, unless its own columns are dense.
_ARCS_PER_ROW = 25


class Engine(Protocol):
    """Proposes a weight for each arc of a domain and a multiplier for each row of a system."""

    def minimize(
        self, weights: Floats, seconds: float, magnification: float, watch: Watcher = None, /
    ) -> Proposal: ...

    def nearest(self, seconds: float, magnification: float) -> Proposal: ...


def engine(domain: Domain, system: System, method: Method) -> Engine:
    """The engine for an LP. The methods that list states hand the solver every column."""
    if method != "diagram" or domain.columns < SMALL:
        return FlowLP(domain, system)
    part_of_root = _parts(domain, system)
    return Parts(domain, system, part_of_root) if part_of_root.any() else _single(domain, system)


def _single(domain: Domain, system: System) -> Engine:
    """The engine for an LP that does not split."""
    arcs_per_row = max(_ARCS_PER_ROW, 1.5 * rows_of_state(domain, system))
    if domain.columns < max(SMALL, len(system.target) * arcs_per_row):
        return FlowLP(domain, system)
    from causalbound.solve.generation import Generation

    return Generation(domain, system)


def _parts(domain: Domain, system: System) -> Ints:
    """The part of each root. Roots that rows join share one, and so do several small groups."""
    order = np.argsort(system.matrix.row, kind="stable")
    lengths = np.bincount(system.matrix.row)
    roots = domain.root_of_atom[system.matrix.column[order]]
    group, _ = renumber(components(roots, domain.layers[0].nodes, lengths[lengths > 0]))
    arcs = np.bincount(group[domain.root_of_arc])
    small = np.cumsum(arcs * (arcs < SMALL)) // SMALL
    return renumber(np.where(arcs < SMALL, small, small[-1] + 1 + np.arange(len(arcs))))[0][group]


class Parts:
    """Strata that no row joins are solved apart, so that the time grows with their number."""

    def __init__(self, domain: Domain, system: System, part_of_root: Ints) -> None:
        count = int(part_of_root.max()) + 1
        atoms = Partition(part_of_root[domain.root_of_atom], count)
        part_of_row = np.zeros(len(system.target), np.int64)
        part_of_row[system.matrix.row] = atoms.part[system.matrix.column]
        rows = Partition(part_of_row, count)
        domains, arcs = zip(*domain.split(Partition(part_of_root, count), atoms), strict=True)
        engines = map(_single, domains, system.split(rows, atoms))
        self._parts = list(zip(engines, atoms.members, rows.members, arcs, strict=True))
        self._shape = len(system.target), domain.columns

    def minimize(
        self, weights: Floats, seconds: float, magnification: float, _: Watcher = None
    ) -> Proposal:
        clock = Clock.after(seconds)
        return self._joined(
            [
                part.minimize(weights[atoms], clock.left, magnification)
                for part, atoms, *_ in self._parts
            ]
        )

    def nearest(self, seconds: float, magnification: float) -> Proposal:
        clock = Clock.after(seconds)
        return self._joined([part.nearest(clock.left, magnification) for part, *_ in self._parts])

    def _joined(self, proposals: list[Proposal]) -> Proposal:
        multipliers, columns = map(np.zeros, self._shape)
        for (*_, rows, arcs), proposal in zip(self._parts, proposals, strict=True):
            multipliers[rows], columns[arcs] = proposal.multipliers, proposal.columns
        return Proposal(columns, multipliers, all(each.is_optimal for each in proposals))
