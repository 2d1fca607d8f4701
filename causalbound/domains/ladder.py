"""The diagram of a few entries that are compared with each other, in arcs linear in their levels.

Reading one entry outright would leave a different node for each of its levels, and so an arc for
each pair of levels. Here a node holds a range for each entry instead, and its arcs narrow them. A
comparison is decided once the ranges no longer overlap, and the entries then go their own ways.

Two entries have both their ranges halved. A longer chain climbs the levels: its first open entry
stops at the lowest level left or goes on, and takes along all those that must be above it.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from causalbound import deadline
from causalbound.arrays import Ints, Sparse
from causalbound.domains.domain import AndOrGraph
from causalbound.problem.graph import connected

# A range with this many levels or fewer is cut into single levels at once, which saves nodes.
_FEW_LEVELS = 4


class LevelTest(NamedTuple):
    """`upper >= floors[lower]` holds or fails. Without floors, `lower` is at the level `upper`."""

    lower: int
    upper: int
    floors: tuple[int, ...] = ()
    holds: bool = True

    @property
    def entries(self) -> tuple[int, ...]:
        return (self.lower, self.upper) if self.floors else (self.lower,)


Conjunction: TypeAlias = tuple[LevelTest, ...]
# The least and the greatest level that each entry may still have.
_Ranges: TypeAlias = dict[int, tuple[int, int]]
# The conjunctions that are undecided, each by its number and those of its open tests.
_Pending: TypeAlias = tuple[tuple[int, tuple[int, ...]], ...]
_Rung: TypeAlias = tuple[tuple[tuple[int, tuple[int, int]], ...], _Pending]


@dataclass(frozen=True)
class Ladder:
    """Its events are the levels of each entry, entry by entry, and then the conjunctions."""

    graph: AndOrGraph
    # Events by the arcs that complete them.
    completes: Sparse
    # For each arc, the entries whose levels it settles, with those levels.
    settled: list[list[tuple[int, int]]]


@lru_cache(maxsize=32)
def ladder(
    entries: int,
    levels: int,
    conjunctions: tuple[Conjunction, ...],
    orders: tuple[tuple[int, int], ...],
) -> Ladder:
    """The diagram of entries numbered from zero, with arcs that complete each conjunction.

    Each order is a pair of entries, the first never above the second. States that break one may be
    left out, so the caller must forbid them too.
    """
    numbers: dict[LevelTest, int] = {}
    pending = tuple(
        (number, tuple(numbers.setdefault(test, len(numbers)) for test in conjunction))
        for number, conjunction in enumerate(conjunctions)
    )
    tests = list(numbers)
    rungs: dict[_Rung, int] = {}
    queue: list[_Rung] = []

    def numbered(ranges: _Ranges, pending: _Pending) -> list[int]:
        parts = _independent(ranges, pending, tests)
        for part in parts:
            if part not in rungs:
                rungs[part] = len(queue)
                queue.append(part)
        return [rungs[part] for part in parts]

    whole = dict.fromkeys(range(entries), (0, levels - 1))
    numbered(whole, pending)
    node_of_arc, children, settled, events = [], [], [], []
    for node, (held, pending) in enumerate(queue):
        deadline.check("building the diagram")
        before = dict(held)
        for ranges in _halves(before) if entries <= 2 else _climbs(before, orders):
            done, left = _narrowed(pending, tests, ranges)
            single = [(k, low) for k, (low, high) in ranges.items() if low == high]
            single = [(k, level) for k, level in single if ranges[k] != before[k]]
            node_of_arc.append(node)
            children.append(numbered(ranges, left))
            settled.append(single)
            events.append([k * levels + level for k, level in single])
            events[-1] += (entries * levels + number for number in done)

    # Ranges only narrow, so the widest nodes come first in a topological order.
    widths = [sum(high - low for _, (low, high) in held) for held, _ in queue]
    graph = _layered(node_of_arc, children, widths)
    shape = entries * levels + len(conjunctions), len(graph.node_of_arc)
    completes = Sparse.ones(*_listed(events)[::-1], shape)
    return Ladder(graph, completes, settled + [[]] * (shape[1] - len(settled)))


def _halves(ranges: _Ranges) -> list[_Ranges]:
    """The ways to take one piece of each range."""

    def pieces(low: int, high: int) -> list[tuple[int, int]]:
        if high - low < _FEW_LEVELS:
            return [(level, level) for level in range(low, high + 1)]
        return [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]

    ways = product(*(pieces(*ends) for ends in ranges.values()))
    return [dict(zip(ranges, way, strict=True)) for way in ways]


def _climbs(ranges: _Ranges, orders: tuple[tuple[int, int], ...]) -> list[_Ranges]:
    """The two ways on for the first of the lowest open entries: it stops, or it rises."""
    low, entry = min((low, entry) for entry, (low, high) in ranges.items() if low < high)
    risen = {**ranges, entry: (low + 1, ranges[entry][1])}
    for lower, upper in orders:
        if lower in risen and upper in risen and risen[upper][0] < risen[lower][0]:
            risen[upper] = min(risen[lower][0], risen[upper][1]), risen[upper][1]
    return [{**ranges, entry: (low, low)}, risen]


def _narrowed(
    pending: _Pending, tests: list[LevelTest], ranges: _Ranges
) -> tuple[list[int], _Pending]:
    """The conjunctions that these ranges make true, and what is left of those still undecided."""
    done, left = [], []
    for number, own in pending:
        verdicts = [_verdict(tests[k], ranges) for k in own]
        if False not in verdicts:
            if rest := tuple(k for k, found in zip(own, verdicts, strict=True) if found is None):
                left.append((number, rest))
            else:
                done.append(number)
    return done, tuple(left)


def _verdict(test: LevelTest, ranges: _Ranges) -> bool | None:
    """Whether the test is true throughout the ranges or false throughout; None if neither."""
    low, high = ranges[test.lower]
    if not test.floors:
        return False if not low <= test.upper <= high else True if low == high else None
    least, most = ranges[test.upper]
    if least >= test.floors[high]:
        return test.holds
    return not test.holds if most < test.floors[low] else None


def _independent(ranges: _Ranges, pending: _Pending, tests: list[LevelTest]) -> list[_Rung]:
    """The nodes into which the open entries fall, when no undecided conjunction joins two."""
    links = [[entry for k in own for entry in tests[k].entries] for _, own in pending]
    return [
        (
            tuple((entry, ranges[entry]) for entry in group),
            tuple(each for each, link in zip(pending, links, strict=True) if link[0] in group),
        )
        for group in connected(ranges, links)
        if any(ranges[entry][0] < ranges[entry][1] for entry in group)
    ]


def _layered(node_of_arc: list[int], children: list[list[int]], widths: list[int]) -> AndOrGraph:
    """Puts each node below all its parents. A link that skips layers goes through one-arc nodes."""
    depth = [0] * len(widths)
    for arc in sorted(range(len(children)), key=lambda arc: -widths[node_of_arc[arc]]):
        for child in children[arc]:
            depth[child] = max(depth[child], depth[node_of_arc[arc]] + 1)
    relay_above: dict[int, int] = {}
    for arc in range(len(children)):
        for place, child in enumerate(children[arc]):
            while depth[child] > depth[node_of_arc[arc]] + 1:
                if child not in relay_above:
                    relay_above[child] = len(depth)
                    node_of_arc.append(len(depth))
                    children.append([child])
                    depth.append(depth[child] - 1)
                child = relay_above[child]
            children[arc][place] = child
    return AndOrGraph(_ints(depth), _ints(node_of_arc), *_listed(children))


def _listed(lists: list[list[int]]) -> tuple[Ints, Ints]:
    """For each item of each list: the number of its list, and the item."""
    owners = [number for number, own in enumerate(lists) for _ in own]
    return _ints(owners), _ints([item for own in lists for item in own])


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)
