"""Builds the diagram of some atoms, a layer at a time.

A node is a set of atoms that are still undecided, with their unread entries, and equal nodes merge.
Its arcs are the levels of one entry. When what is left after an arc falls into groups that share
no entry, the arc has one child for each. All nodes of a layer are built at once, as arrays with a
row for each undecided atom of each.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalbound import deadline
from causalbound.arrays import Bools, Ints, components, ranges, renumber, scattered
from causalbound.domains.domain import Layer
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS, Atom

# For each arc allowed: the literals held in one layer, which take the memory, and in all layers,
# which take the time.
_HELD, _HANDLED = 2, 6
# The size of the rest is estimated before a layer passes this share of the literals allowed.
_PROBE_FROM = 0.05
# The time for fewer literals is mostly overhead, and says little of the pace.
_PACE_FROM = 500_000

_READ = -1


class _Undecided(NamedTuple):
    """A row for each atom that is still open at each node, or below each arc."""

    # The arc or node that each row belongs to.
    owner: Ints
    atom: NDArray[np.int32]
    # The atom's entries, with _READ for those that are read and for padding.
    unread: NDArray[np.int32]
    # How many are unread.
    left: NDArray[np.int32]

    def where(self, kept: Bools) -> "_Undecided":
        """A copy of some rows."""
        rows = np.flatnonzero(kept)
        return _Undecided(*(part.take(rows, axis=0) for part in self))  # type: ignore[arg-type]


class Unpruned(NamedTuple):
    """A diagram that still has the arcs which complete forbidden atoms."""

    layers: list[Layer]
    # Pairs of an atom and an arc that completes it.
    atoms: Ints
    arcs: Ints
    literal_of_arc: Ints


class _Atoms(NamedTuple):
    """What stays the same from layer to layer. Entries are numbered in order of preference."""

    # The level of each literal of each atom, and whether the atom ends the states that have it.
    levels: Ints
    is_blocking: Bools
    # The levels of each entry.
    sizes: Ints


def branch(
    atoms: tuple[Atom, ...],
    is_blocking: tuple[bool, ...],
    read: tuple[int, ...],
    sizes: tuple[int, ...],
    max_arcs: int,
) -> Unpruned:
    """The diagram of atoms without comparisons. An arc that completes a blocking one is a leaf.

    Of equally good entries, the first in `read` is taken. One of size zero stands for a family: it
    is read last, with a single arc.
    """
    literals = np.full((len(atoms), max(map(len, atoms), default=1)), _READ)
    for number, atom in enumerate(atoms):
        literals[number, : len(atom)] = sorted(atom)
    fixed = _Atoms(literals % LEVELS, np.array(is_blocking, bool), np.array(sizes, np.int64))
    local = np.full(max(read, default=0) + 2, _READ, np.int32)
    local[list(read)] = np.arange(len(read))

    unread, left = local[literals // LEVELS], (literals >= 0).sum(axis=1, dtype=np.int32)
    numbers = np.arange(len(atoms), dtype=np.int32)
    rows = _Undecided(np.zeros(len(atoms), np.int64), numbers, unread, left)
    rows, entry_of_node, _, _ = _nodes(rows, fixed.sizes)
    layers: list[Layer] = []
    done_atoms, done_arcs, arc_literals, columns, handled = [], [], [], 0, 0
    probe_from, start = _PROBE_FROM * _HELD * max_arcs, time.monotonic()
    while not layers or len(entry_of_node):
        widths = np.maximum(fixed.sizes[entry_of_node], 1)
        if rows.unread.size * widths.max(initial=1) > probe_from:
            probe_from, before = math.inf, time.monotonic()
            if _is_hopeless(rows, entry_of_node, fixed, max_arcs):
                raise too_large(max_arcs)
            start += time.monotonic() - before
        room = min(_HELD * max_arcs, _HANDLED * max_arcs - handled)
        if columns + widths.sum() > max_arcs or not (
            below := _arcs(rows, entry_of_node, widths, fixed.levels, room)
        ):
            raise too_large(max_arcs)
        # Nothing can stop a layer halfway, so none is begun that would end too late.
        pace = (time.monotonic() - start) / (handled + _PACE_FROM)
        deadline.check("building the diagram", pace * below.unread.size)
        handled += below.unread.size
        node_of_arc = np.repeat(np.arange(len(widths)), widths)
        arc_literals.append(ranges(np.array(read, np.int64)[entry_of_node] * LEVELS, widths))
        done_atoms.append(below.atom[below.left == 0])
        done_arcs.append(columns + below.owner[below.left == 0])
        rows = below = below.where(_stays_open(below, len(node_of_arc), fixed))
        rows, entry_of_node, *links = _nodes(rows, fixed.sizes)
        layers.append(Layer(len(widths), node_of_arc, *links))
        columns += len(node_of_arc)
    return Unpruned(layers, *map(np.concatenate, (done_atoms, done_arcs, arc_literals)))


def too_large(max_arcs: int) -> TooLargeError:
    return TooLargeError(
        f"the diagram passes the limit of {max_arcs:,} arcs, or takes as much work; "
        "merge levels or leave variables out"
    )


def _is_hopeless(rows: _Undecided, entry_of_node: Ints, fixed: _Atoms, max_arcs: int) -> bool:
    """Whether random walks down from these nodes show that the diagram would pass its limits.

    Walkers seldom meet in a layer only if it has many nodes. If they reach node n with probability
    p, and it holds h literals, the layer holds at least `(sum of p sqrt(h))^2 / sum of p^2`.
    """
    rng, handled, limit = np.random.default_rng(0), 0.0, _HELD * max_arcs
    # With these many, a layer at the limit would see a few dozen meetings.
    each = rows.unread.size / len(entry_of_node) * max(fixed.sizes[entry_of_node].max(), 1)
    count = int(math.sqrt(100 * limit / each)) + 2
    walkers = rng.integers(len(entry_of_node), size=count)
    while len(walkers) > 1:
        deadline.check("building the diagram")
        widths, visits = np.maximum(fixed.sizes[entry_of_node], 1), np.bincount(walkers)
        rows = rows.where(np.isin(rows.owner, walkers))
        if not (below := _arcs(rows, entry_of_node, widths, fixed.levels, limit)):
            return True
        node_of_arc = np.repeat(np.arange(len(widths)), widths)
        held = np.bincount(node_of_arc[below.owner]) * below.unread.shape[1]
        # The meetings are overcounted, so that chance hardly ever refuses a diagram that fits.
        meetings = 1.5 * (visits @ (visits - 1) + 4)
        least = np.sqrt(held[walkers]).sum() ** 2 / meetings
        handled += least
        if least > limit or handled > _HANDLED * max_arcs:
            return True
        below = below.where(_stays_open(below, len(node_of_arc), fixed))
        arcs = np.flatnonzero(np.bincount(below.owner))
        walkers = _follow(walkers, node_of_arc[arcs], arcs, rng)
        below = below.where(np.isin(below.owner, walkers))
        rows, entry_of_node, *links = _nodes(below, fixed.sizes)
        walkers = _follow(walkers, links[0], links[1], rng)
    return False


def _follow(walkers: Ints, sources: Ints, targets: Ints, rng: "np.random.Generator") -> Ints:
    """A random target for each walker that is at one of the sorted sources."""
    first, last = (np.searchsorted(sources, walkers, side) for side in ("left", "right"))
    return targets[rng.integers(first[first < last], last[first < last])]


def _stays_open(below: _Undecided, arcs: int, fixed: _Atoms) -> Bools:
    """Which atoms have entries left to read, below an arc that completes no blocking atom."""
    is_done, is_blocked = below.left == 0, np.zeros(arcs, dtype=bool)
    is_blocked[below.owner[is_done & fixed.is_blocking[below.atom]]] = True
    return np.asarray(~is_done & ~is_blocked[below.owner])


def _arcs(
    rows: _Undecided, entry_of_node: Ints, widths: Ints, levels: Ints, room: int
) -> _Undecided | None:
    """The rows below the nodes' arcs, or None if they take more than `room` literals.

    An atom that reads its node's entry follows one arc; any other follows them all. `rows` is
    overwritten.
    """
    hits = np.flatnonzero(rows.unread == entry_of_node.astype(np.int32)[rows.owner][:, None])
    reader, place = np.divmod(hits, rows.unread.shape[1])
    copies = widths[rows.owner]
    copies[reader] = 1
    if copies.sum() * rows.unread.shape[1] > room:
        return None
    first = (np.cumsum(widths) - widths)[rows.owner]
    first[reader] += levels[rows.atom[reader], place]
    rows.unread[reader, place] = _READ
    rows.left[reader] -= 1
    return _Undecided(ranges(first, copies), *(part.repeat(copies, axis=0) for part in rows[1:]))


def _nodes(rows: _Undecided, sizes: Ints) -> tuple[_Undecided, Ints, Ints, Ints]:
    """The nodes below some arcs, the entry that each branches on, and the links to them."""
    if not len(rows.owner):
        return rows, rows.owner, rows.owner, rows.owner
    entry = rows.unread[rows.unread != _READ]
    lengths = rows.left.astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    # A slot is one entry below one arc.
    slot, slots = renumber(np.repeat(rows.owner * len(sizes), lengths) + entry)
    slot_group, leaders = renumber(components(slot, len(slots), lengths))
    group = slot_group[slot[starts]]

    # Groups merge when two independent 64-bit sums over their rows agree.
    sums = np.zeros((2, len(leaders)), dtype=np.uint64)
    for salt, total in enumerate(sums):
        keys = np.add.reduceat(scattered(np.arange(len(sizes)) * 4 + salt)[entry], starts)
        keys += scattered(np.arange(rows.atom.max() + 1) * 4 + 2 + salt)[rows.atom]
        np.add.at(total, group, scattered(keys))
    _, first, same = np.unique(sums[0], return_index=True, return_inverse=True)
    model = np.where(sums[1] == sums[1][first[same]], first[same], np.arange(len(leaders)))
    node_of_group, models = renumber(model)

    # Reading an entry multiplies the partial states by its levels, so readers count per log level.
    slot_entry = slots % len(sizes)
    # A family comes last.
    score = np.bincount(slot) * ((sizes > 0) / np.log(np.maximum(sizes, 2)))[slot_entry]
    best = np.zeros(len(leaders))
    np.maximum.at(best, slot_group, score)
    is_best = score == best[slot_group]
    chosen = np.full(len(leaders), len(sizes))
    np.minimum.at(chosen, slot_group[is_best], slot_entry[is_best])

    below = rows._replace(owner=node_of_group[group]).where(model[group] == group)
    return below, chosen[models], slots[leaders] // len(sizes), node_of_group
