"""The diagram: the quotient applied to partial states, so that no response type is ever listed.

`branching` builds the diagram of atoms that give entries levels. Entries that are compared with
each other get a `ladder` below it where that is smaller, and are otherwise written out by levels.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from causalbound import deadline
from causalbound.domains.branching import Unpruned, branch, too_large
from causalbound.domains.domain import AndOrGraph, Domain, assemble
from causalbound.domains.families import Graft, families_of, graft
from causalbound.model.entries import LEVELS, Atom, Entries, comparisons_in, entries_read, entry_of
from causalbound.model.orders import orders_in
from causalbound.model.program import Program

MAX_ARCS = 20_000_000
# A pair of levels that is written out takes the time and memory of so many arcs.
_ARCS_PER_CELL = 20
# The specs of a batch, and the steps of a sweep, mostly have the same few atoms.
_FEW_ATOMS = 32
_remembered = lru_cache(maxsize=8)(branch)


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
    build = _remembered if len(cells) <= _FEW_ATOMS else branch
    main = build(tuple(cells), is_blocking, tuple(read), sizes, max_arcs)
    main = main._replace(atoms=np.array(numbers, np.int64)[main.atoms])
    if families:
        return _with_ladders(main, family_of, inside, program, max_arcs)
    literals = main.literal_of_arc
    return assemble(*main[:3], allowed, lambda arc: [int(literals[arc])])


def _with_ladders(
    main: Unpruned,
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
            raise too_large(max_arcs)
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


def _check_cells(atoms: Sequence[Atom], entries: Entries, max_arcs: int) -> None:
    """Refuses comparisons that have too many pairs of levels to write out."""
    compared = (entries_read([frozenset(found)]) for a in atoms if (found := comparisons_in(a)))
    cells = sum(math.prod(entries.size[entry] for entry in own) for own in compared)
    if cells * _ARCS_PER_CELL > max_arcs:
        raise too_large(max_arcs)


def _preferred(read: list[int], program: Program) -> list[int]:
    """The order in which equally good entries are read: earliest in the graph first.

    Assumptions such as monotonicity chain a variable's entries. Those are taken by bisection,
    which keeps the diagram shallow.
    """
    entries = program.entries
    halving = {entry: rank & -rank for rank, entry in enumerate(entries_read(program.forbidden), 1)}
    return sorted(read, key=lambda k: (entries.position[entries.variable[k]], -halving.get(k, 0)))
