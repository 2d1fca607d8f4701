"""Which entries get a ladder, and how the atoms that read them are put to it.

A *family* is a set of entries that comparisons join. The main diagram reads every other entry
first, and takes the family for one last entry with a single level. Below each arc of that entry
hangs a ladder, which decides the atoms that are still open there.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Ints
from causalbound.domains.ladder import Conjunction, Ladder, LevelTest, ladder
from causalbound.model.entries import (
    LEVELS,
    Atom,
    ComparisonLiteral,
    Entries,
    comparisons_in,
    entries_read,
)
from causalbound.model.orders import orders_in
from causalbound.problem.graph import linked

# A ladder has about this many arcs for each level of each entry.
_ARCS_PER_LEVEL = 4
# More entries than these get a ladder only as a chain. Other shapes may need a node per subset.
_MAX_UNCHAINED = 3


def families_of(
    atoms: Sequence[Atom], chained: Iterable[tuple[int, int]], entries: Entries
) -> list[tuple[int, ...]]:
    """The families whose ladders should take fewer arcs than reading their entries outright.

    `chained` has the pairs of entries that are in order. A chain is listed from its lowest entry.
    No atom reads two of the families.
    """
    pairs = ((k.lower, k.upper) for atom in atoms for k in comparisons_in(atom))
    groups, group_of = linked(pairs)
    readers: list[list[Atom]] = [[] for _ in groups]
    for atom in atoms:
        for number in {group_of[entry] for entry in entries_read([atom]) if entry in group_of}:
            readers[number].append(atom)
    orders: list[set[tuple[int, int]]] = [set() for _ in groups]
    for pair in chained:
        orders[group_of[pair[0]]].add(pair)
    chains = [_chain(group, own) for group, own in zip(groups, orders, strict=True)]

    def types(read: Sequence[int]) -> int:
        """How many joint levels these entries can have, as far as chains limit them."""
        chained = Counter(group_of[k] for k in read if k in group_of and chains[group_of[k]])
        free = (entries.size[k] for k in read if group_of.get(k) not in chained)
        rising = (math.comb(n + entries.size[groups[g][0]] - 1, n) for g, n in chained.items())
        return math.prod(free) * math.prod(rising)

    found: list[tuple[int, ...]] = []
    taken: set[int] = set()
    for group, chain, own in zip(groups, chains, readers, strict=True):
        others = sorted(set(entries_read(own)).difference(group))
        by_ladder = types(others) * _ARCS_PER_LEVEL * len(group) * entries.size[group[0]]
        outright = types(group) * (1 + sum(entries.size[entry] for entry in others))
        has_shape = chain or len(group) <= _MAX_UNCHAINED
        if has_shape and by_ladder < outright and taken.isdisjoint(others):
            found.append(chain or group)
            taken.update(group)
    return found


def _chain(group: tuple[int, ...], pairs: set[tuple[int, int]]) -> tuple[int, ...] | None:
    """The entries from lowest to highest, if the pairs put them all in one order."""
    sorter = TopologicalSorter[int](dict.fromkeys(group, ()))
    for lower, upper in pairs:
        sorter.add(upper, lower)
    try:
        order = tuple(sorter.static_order())
    except CycleError:
        return None
    return order if pairs.issuperset(pairwise(order)) else None


class Graft(NamedTuple):
    """A ladder as it hangs below one arc."""

    ladder: Ladder
    # Pairs of an atom and an arc of the ladder that completes it.
    atoms: Ints
    arcs: Ints
    # For each entry of the ladder, the entries that take its level. Then those that take level 0.
    copies: list[list[int]]

    def literals(self, arc: int) -> list[int]:
        settled = self.ladder.settled[arc]
        return [entry * LEVELS + level for k, level in settled for entry in self.copies[k]]


def graft(
    family: tuple[int, ...], parts: Sequence[tuple[int, Atom]], allowed: int, entries: Entries
) -> Graft:
    """The ladder that decides these parts of atoms, each given with its atom's number.

    An entry that is only in order with others is left out if it can copy the one below it.
    """
    found = orders_in((part for number, part in parts if number >= allowed), entries)
    orders = {order[:2]: atoms for order, atoms in found.items() if not order.given}
    said = {atom for atoms in orders.values() for atom in atoms}
    parts = [(number, part) for number, part in parts if number < allowed or part not in said]
    copies, pairs = _shortened(family, set(orders), set(entries_read(part for _, part in parts)))
    place = {own[0]: number for number, own in enumerate(copies[:-1])}
    levels = entries.size[family[0]]
    steps = tuple(sorted((place[lower], place[upper]) for lower, upper in pairs))

    conjunctions: dict[Conjunction, int] = {}

    def event(tests: Conjunction) -> int:
        if len(tests) == 1 and not tests[0].floors:
            return tests[0].lower * levels + tests[0].upper
        return len(place) * levels + conjunctions.setdefault(tests, len(conjunctions))

    events = [event((LevelTest(*step, tuple(range(levels)), False),)) for step in steps]
    events += (event(tuple(sorted(_test(k, place) for k in part))) for _, part in parts)
    numbers = np.array([allowed] * len(steps) + [number for number, _ in parts], np.int64)
    built = ladder(len(place), levels, tuple(conjunctions), steps)
    completes = built.completes.take(np.array(events, np.int64))
    return Graft(built, numbers[completes.row], completes.column, copies)


def _test(literal: int, place: dict[int, int]) -> LevelTest:
    if isinstance(literal, ComparisonLiteral):
        return LevelTest(place[literal.lower], place[literal.upper], literal.floors, literal.holds)
    return LevelTest(place[literal // LEVELS], literal % LEVELS)


def _shortened(
    family: tuple[int, ...], pairs: set[tuple[int, int]], read: set[int]
) -> tuple[list[list[int]], set[tuple[int, int]]]:
    """`Graft.copies`, and the order among the entries that are kept."""
    copies: dict[int | None, list[int]] = {entry: [entry] for entry in family}
    copies[None] = []
    below: dict[int, set[int]] = {entry: set() for entry in family}
    above: dict[int, set[int]] = {entry: set() for entry in family}
    for lower, upper in pairs:
        below[upper].add(lower)
        above[lower].add(upper)
    for entry in family:
        if entry not in read and len(below[entry]) <= 1:
            sources = below.pop(entry)
            copies[min(sources, default=None)] += copies.pop(entry)
            for source in sources:
                above[source] = (above[source] | above[entry]) - {entry, source}
            for upper in above[entry]:
                below[upper] = (below[upper] | sources) - {entry, upper}
    return list(copies.values()), {(lower, upper) for upper in below for lower in below[upper]}
