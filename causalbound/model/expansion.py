"""The probability of an event as a polynomial in atoms.

The nodes are read in order, branching on each entry when it is first read. Branches that agree on
all that still matters are merged, and a district is summed out after its last node, so that a
long chain does not cost 2^n. A comparison of two nodes that no other node reads is branched on as a
whole, so that it does not cost a branch for each pair of levels.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from causalbound import deadline
from causalbound.errors import TooLargeError
from causalbound.model.conditions import (
    Condition,
    Conditions,
    Staircase,
    Within,
    decided,
    nodes_of,
    parts_of,
    staircases_of,
)
from causalbound.model.entries import EVERYONE, LEVELS, Atom, Entries
from causalbound.model.nodes import Node, ancestry
from causalbound.model.polynomial import ONE, ZERO, Polynomial, Symbol
from causalbound.model.scalars import Number

MAX_BRANCHES = 1_000_000
_UNREAD = -1


class _Branch(NamedTuple):
    # What is still to be decided.
    condition: Condition
    # The levels of the nodes that a later node reads.
    levels: tuple[int, ...]
    # The literals read in districts that are not yet summed out.
    literals: Atom


class Expansion:
    """Expands events. Branches through an atom that `is_empty` are left out."""

    def __init__(
        self,
        entries: Entries,
        conditions: Conditions,
        is_empty: Callable[[Atom], bool] = lambda atom: False,
    ) -> None:
        self.entries = entries
        self.conditions = conditions
        self.is_empty = is_empty
        self._done: dict[Condition, Polynomial] = {}
        self._needs: dict[Condition, frozenset[Node]] = {}
        self._branches_left = MAX_BRANCHES

    def probability(self, condition: Condition) -> Polynomial:
        """The probability that the condition holds, in terms of atoms."""
        if condition not in self._done:
            self._done[condition] = self._expand(condition)
        return self._done[condition]

    def _expand(self, condition: Condition) -> Polynomial:
        if isinstance(condition, bool):
            return ONE if condition else ZERO
        order = _reading_order(ancestry(nodes_of(condition)))
        district_of = self.entries.district_of
        last_use = {parent: step for step, node in enumerate(order) for parent in node.parents}
        last_of = {district_of[node.variable]: node for node in order}
        live: list[Node] = []
        branches = {_Branch(condition, (), EVERYONE): ONE}
        for step, node in enumerate(order):
            district = district_of[node.variable]
            for staircase in self._whole_comparisons(node, branches, last_use):
                branches = self._compare(staircase, live, branches)
            kept = [k for k, held in enumerate([*live, node]) if last_use.get(held, -1) > step]
            # For each new branch and each weight that reaches it, the atoms summed out on the way.
            arrivals: dict[_Branch, dict[Polynomial, dict[Symbol, Number]]] = {}
            for weight, (rest, levels, literals) in self._read(node, live, branches):
                closed = EVERYONE
                if last_of[district] is node:
                    variable_of = self.entries.variable_of
                    closed = frozenset(
                        k for k in literals if district_of[variable_of(k)] == district
                    )
                    literals -= closed
                branch = _Branch(rest, tuple([levels[k] for k in kept]), literals)
                atoms = arrivals.setdefault(branch, {}).setdefault(weight, {})
                atoms[closed] = atoms.get(closed, 0.0) + 1.0
            branches = {branch: _weight(sources) for branch, sources in arrivals.items()}
            live = [[*live, node][k] for k in kept]
        return next(iter(branches.values()), ZERO)

    def _whole_comparisons(
        self, node: Node, branches: dict[_Branch, Polynomial], parents: Container[Node]
    ) -> list[Staircase]:
        """The undecided comparisons of a node that need neither side's level.

        Those in a district with several latents are left out: its independences are by levels.
        """
        if self.entries.is_split[self.entries.district_of[node.variable]] or node in parents:
            return []
        conditions = dict.fromkeys(branch.condition for branch in branches)
        found = dict.fromkeys(each for condition in conditions for each in staircases_of(condition))
        return [s for s in found if node in s[:2] and not any(n in parents for n in s[:2])]

    def _compare(
        self, staircase: Staircase, live: list[Node], branches: dict[_Branch, Polynomial]
    ) -> dict[_Branch, Polynomial]:
        """Each branch, continued with the comparison true and with it false."""
        found: dict[_Branch, Polynomial] = {}
        for (condition, levels, literals), weight in branches.items():
            rests = [decided(condition, staircase, is_true) for is_true in (False, True)]
            options = [_Branch(condition, levels, literals)]
            if rests[0] != condition:
                lower, upper = (
                    self._entry(node, _slots(node, live), levels)
                    for node in (staircase.lower, staircase.upper)
                )
                if lower != upper:
                    options = []
                    for is_true, rest in enumerate(rests):
                        holds = is_true == staircase.holds
                        literal = self.entries.comparison(lower, upper, staircase.floors, holds)
                        if rest is not False and not self.is_empty(literals | {literal}):
                            options.append(_Branch(rest, levels, literals | {literal}))
                else:
                    same = self.conditions.replace(condition, {staircase.lower: staircase.upper})
                    options = [_Branch(same, levels, literals)] if same is not False else []
            self._spend(len(options))
            for branch in options:
                found[branch] = found[branch] + weight if branch in found else weight
        return found

    def _entry(self, node: Node, slots: list[int], levels: tuple[int, ...]) -> int:
        context = tuple([levels[slot] if slot >= 0 else ~slot for slot in slots])
        return self.entries.entry(node.variable, context)

    def _read(
        self, node: Node, live: list[Node], branches: dict[_Branch, Polynomial]
    ) -> Iterator[tuple[Polynomial, _Branch]]:
        """Each branch, continued with each level that the node can take on it."""
        slots = _slots(node, live)
        outcomes: dict[Condition, dict[int, Condition]] = {}
        for (condition, levels, literals), weight in branches.items():
            if node not in self._needed(condition):
                yield weight, _Branch(condition, (*levels, _UNREAD), literals)
                continue
            if condition not in outcomes:
                outcomes[condition] = self._outcomes(condition, node)
            options = outcomes[condition]
            self._spend(len(options))
            entry = self._entry(node, slots, levels)
            read = [literal % LEVELS for literal in literals if literal // LEVELS == entry]
            for level in read or options:
                extended = literals | {entry * LEVELS + level}
                if level in options and not self.is_empty(extended):
                    yield weight, _Branch(options[level], (*levels, level), extended)

    def _outcomes(self, condition: Condition, node: Node) -> dict[int, Condition]:
        """What is left of the condition at each level of the node that does not refute it."""
        levels: Sequence[int] = range(self.entries.variables[node.variable].size)
        for part in parts_of(condition, is_and=True):
            if isinstance(part, Within) and part.node is node:
                levels = sorted(part.levels)
        rests = {level: self.conditions.replace(condition, {node: level}) for level in levels}
        return {level: rest for level, rest in rests.items() if rest is not False}

    def _needed(self, condition: Condition) -> frozenset[Node]:
        if condition not in self._needs:
            self._needs[condition] = frozenset(ancestry(nodes_of(condition)))
        return self._needs[condition]

    def _spend(self, branches: int) -> None:
        deadline.check("writing the events out by response types")
        self._branches_left -= branches
        if self._branches_left < 0:
            raise TooLargeError(
                f"writing this out by response types takes more than {MAX_BRANCHES:,} branches; "
                "use fewer parents or levels"
            )


def _slots(node: Node, live: list[Node]) -> list[int]:
    """Where each input's level is among the live nodes' levels. A fixed level k is given as ~k."""
    return [live.index(s) if isinstance(s, Node) else ~s for s in node.inputs]


def _weight(sources: dict[Polynomial, dict[Symbol, Number]]) -> Polynomial:
    """The probability of a branch, from the weight and the closed atoms of each way to it."""
    parts = [Polynomial(atoms) * weight for weight, atoms in sources.items()]
    return parts[0] if len(parts) == 1 else Polynomial.combine((1.0, part) for part in parts)


def _reading_order(nodes: list[Node]) -> list[Node]:
    """The nodes depth first by variable, longest chain first, so that few levels are held."""
    copies: dict[str, list[Node]] = {}
    parents: dict[str, dict[str, None]] = {}
    depth: dict[str, int] = {}
    for node in nodes:
        name = node.variable
        copies.setdefault(name, []).append(node)
        parents.setdefault(name, {}).update({parent.variable: None for parent in node.parents})
        depth[name] = 1 + max((depth[parent] for parent in parents[name]), default=0)
    order: dict[str, None] = {}
    stack = list(copies)
    while stack:
        waiting = [parent for parent in parents[stack[-1]] if parent not in order]
        if waiting:
            stack.append(max(waiting, key=depth.__getitem__))
        else:
            order[stack.pop()] = None
    return [node for name in order for node in copies[name]]
