"""The diagram: the quotient applied to partial states, so that no response type is ever listed.

A node is a set of atoms that are still undecided, with their unread entries, and equal nodes merge.
Its arcs are the levels of one entry. When what is left after an arc falls into groups that share
no entry, the arc has one child for each. All nodes of a layer are built at once, as arrays with a
row for each undecided atom of each.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalbound import deadline
from causalbound.arrays import Bools, Ints, components, ranges, renumber, scattered
from causalbound.domains.domain import AndOrGraph, Domain, Layer, assemble
from causalbound.domains.families import Graft, families_of, graft
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS, Atom, Entries, comparisons_in, entries_read, entry_of
from causalbound.model.orders import orders_in
from causalbound.model.program import Program

MAX_ARCS = 20_000_000
# For each arc allowed: the literals held in one layer, which take the memory, and in all layers,
# which take the time.
_HELD, _HANDLED = 2, 6

# A pair of levels that is written out takes the time and memory of so many arcs.
_ARCS_PER_CELL = 20

_FEW_ATOMS = 32
_READ = -1


class _Undecided(NamedTuple):
    # The arc or node that each row belongs to.
    owner: Ints
    atom: Ints
    # The atom's entries, with _READ for those that are read and for padding.
    unread: NDArray[np.int32]
    # How many are unread.
    left: Ints

    def where(self, kept: Bools) -> "_Undecided":
        rows = np.flatnonzero(kept)
        return _Undecided(*(part.take(rows, axis=0) for part in self))  # type: ignore[arg-type]


class _Unpruned(NamedTuple):
    """A diagram that still has the arcs which complete forbidden atoms."""

    layers: list[Layer]
    # Pairs of an atom and an arc that completes it.
    atoms: Ints
    arcs: Ints
    literal_of_arc: Ints


def diagram(program: Program, max_arcs: int = MAX_ARCS) -> Domain:
    """The diagram of a program's atoms. Raises TooLargeError as soon as it passes `max_arcs`."""
    entries, allowed = program.entries, len(program.atoms)
    orders = orders_in(program.forbidden, entries)
    in_orders = {atom for own in orders.values() for atom in own}
    atoms = [*program.atoms, *(atom for atom in program.forbidden if atom not in in_orders)]
    atoms += (order.violation(entries) for order in orders)
    families = families_of(atoms, (order[:2] for order in orders), entries)
    family_of = {entry: family for family in families for entry in family}

    # In the main diagram, a family's first entry stands for all of it.
    outside, inside = [], []
    for atom in atoms:
        inside.append(frozenset(k for k in atom if entry_of(k) in family_of))
        outside.append(atom - inside[-1] | {family_of[entry_of(k)][0] * LEVELS for k in inside[-1]})
    _check_cells(outside, entries, max_arcs)
    cells, numbers = entries.written_out(outside)
    is_blocking = tuple(number >= allowed and not inside[number] for number in numbers)
    read = _preferred(entries_read(cells), program)
    sizes = tuple(0 if entry in family_of else entries.size[entry] for entry in read)
    build = _remembered if len(cells) <= _FEW_ATOMS else _built
    main = build(tuple(cells), is_blocking, tuple(read), sizes, max_arcs)
    main = main._replace(atoms=np.array(numbers, np.int64)[main.atoms])
    if families:
        return _with_ladders(main, family_of, inside, program, max_arcs)
    literals = main.literal_of_arc
    return assemble(*main[:3], allowed, lambda arc: [int(literals[arc])])


def _with_ladders(
    main: _Unpruned,
    family_of: Mapping[int, tuple[int, ...]],
    inside: Sequence[Atom],
    program: Program,
    max_arcs: int,
) -> Domain:
    """Hangs a ladder below each arc of a family. `inside` has each atom's part in its family."""
    entry_of_arc, allowed = main.literal_of_arc // LEVELS, len(program.atoms)
    is_open = np.isin(entry_of_arc, list(family_of))[main.arcs]
    parts: dict[int, list[tuple[int, Atom]]] = defaultdict(list)
    for arc, atom in zip(main.arcs[is_open].tolist(), main.atoms[is_open].tolist(), strict=True):
        parts[arc].append((atom, inside[atom]))
    grafts: dict[int, Graft] = {}
    starts, atoms, arcs = [len(entry_of_arc)], [main.atoms[~is_open]], [main.arcs[~is_open]]
    for arc, own in parts.items():
        deadline.check("building the diagram")
        grafts[arc] = graft(family_of[entry_of_arc[arc]], own, allowed, program.entries)
        atoms.append(grafts[arc].atoms)
        arcs.append(starts[-1] + grafts[arc].arcs)
        starts.append(starts[-1] + len(grafts[arc].ladder.settled))
        if starts[-1] > max_arcs:
            raise _too_large(max_arcs)
    below = [(arc, each.ladder.graph) for arc, each in grafts.items()]
    layers, order = AndOrGraph.of(main.layers).grafted(below).layers()
    listed = list(grafts.values())

    def literals(arc: int) -> list[int]:
        old = int(order[arc])
        if old in grafts:
            return [entry * LEVELS for entry in grafts[old].copies[-1]]
        if (number := bisect_right(starts, old) - 1) < 0:
            return [int(main.literal_of_arc[old])]
        return listed[number].literals(old - starts[number])

    done = np.concatenate(atoms), np.argsort(order)[np.concatenate(arcs)]
    return assemble(layers, *done, allowed, literals)


def _built(
    atoms: tuple[Atom, ...],
    is_blocking: tuple[bool, ...],
    read: tuple[int, ...],
    entry_sizes: tuple[int, ...],
    max_arcs: int,
) -> _Unpruned:
    """The diagram of atoms without comparisons. An arc that completes a blocking one is a leaf.

    A family is given as an entry without levels, and gets a single arc.
    """
    literals = np.full((len(atoms), max(map(len, atoms), default=1)), _READ)
    for number, atom in enumerate(atoms):
        literals[number, : len(atom)] = sorted(atom)
    levels, blocks = literals % LEVELS, np.array(is_blocking, dtype=bool)
    local = np.full(max(read, default=0) + 2, _READ, np.int32)
    local[list(read)] = np.arange(len(read))
    sizes = np.array(entry_sizes, dtype=np.int64)

    unread, left = local[literals // LEVELS], (literals >= 0).sum(axis=1)
    rows = _Undecided(np.zeros(len(atoms), np.int64), np.arange(len(atoms)), unread, left)
    rows, entry_of_node, _, _ = _nodes(rows, sizes)
    layers: list[Layer] = []
    done_atoms, done_arcs, arc_literals, columns, handled = [], [], [], 0, 0
    while not layers or len(entry_of_node):
        deadline.check("building the diagram")
        widths = np.maximum(sizes[entry_of_node], 1)
        room = min(_HELD * max_arcs, _HANDLED * max_arcs - handled)
        if columns + widths.sum() > max_arcs or not (
            below := _arcs(rows, entry_of_node, widths, levels, room)
        ):
            raise _too_large(max_arcs)
        rows, handled = below, handled + below.unread.size
        node_of_arc = np.repeat(np.arange(len(widths)), widths)
        arc_literals.append(ranges(np.array(read, np.int64)[entry_of_node] * LEVELS, widths))
        is_done = rows.left == 0
        done_atoms.append(rows.atom[is_done])
        done_arcs.append(columns + rows.owner[is_done])
        is_blocked = np.zeros(len(node_of_arc), dtype=bool)
        is_blocked[rows.owner[is_done & blocks[rows.atom]]] = True
        rows = below = rows.where(~is_done & ~is_blocked[rows.owner])
        rows, entry_of_node, *links = _nodes(rows, sizes)
        layers.append(Layer(len(widths), node_of_arc, *links))
        columns += len(node_of_arc)
    return _Unpruned(layers, *map(np.concatenate, (done_atoms, done_arcs, arc_literals)))


# The specs of a batch, and the steps of a sweep, mostly have the same atoms.
_remembered = lru_cache(maxsize=8)(_built)


def _check_cells(atoms: Sequence[Atom], entries: Entries, max_arcs: int) -> None:
    """Refuses comparisons that have too many pairs of levels to write out."""
    compared = (entries_read([frozenset(found)]) for a in atoms if (found := comparisons_in(a)))
    cells = sum(math.prod(entries.size[entry] for entry in own) for own in compared)
    if cells * _ARCS_PER_CELL > max_arcs:
        raise _too_large(max_arcs)


def _too_large(max_arcs: int) -> TooLargeError:
    return TooLargeError(
        f"the diagram passes the limit of {max_arcs:,} arcs, or takes as much work; "
        "merge levels or leave variables out"
    )


def _preferred(read: list[int], program: Program) -> list[int]:
    """The order in which equally good entries are read: earliest in the graph first.

    Assumptions such as monotonicity chain a variable's entries. Those are taken by bisection,
    which keeps the diagram shallow.
    """
    entries = program.entries
    halving = {entry: rank & -rank for rank, entry in enumerate(entries_read(program.forbidden), 1)}
    return sorted(read, key=lambda k: (entries.position[entries.variable[k]], -halving.get(k, 0)))


def _arcs(
    rows: _Undecided, entry_of_node: Ints, widths: Ints, levels: Ints, room: int
) -> _Undecided | None:
    """An atom that reads its node's entry follows one arc; any other follows them all.

    None if that takes more than `room` literals.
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
    return _Undecided(ranges(first, copies), *(part.repeat(copies, axis=0) for part in rows[1:]))  # type: ignore[arg-type]


def _nodes(rows: _Undecided, sizes: Ints) -> tuple[_Undecided, Ints, Ints, Ints]:
    """The nodes below some arcs, the entry that each branches on, and the links to them."""
    if not len(rows.owner):
        return rows, rows.owner, rows.owner, rows.owner
    entry = rows.unread[rows.unread != _READ]
    starts = np.cumsum(rows.left) - rows.left
    # A slot is one entry below one arc.
    slot, slots = renumber(np.repeat(rows.owner * len(sizes), rows.left) + entry)
    slot_group, leaders = renumber(components(slot, len(slots), rows.left))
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
