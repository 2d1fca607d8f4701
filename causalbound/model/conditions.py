"""Events on nodes, in a form that simplifies as the nodes' levels become known."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from causalbound import deadline
from causalbound.model.nodes import IndexLevels, Node, Nodes, Source
from causalbound.problem.expression import And, Compare, Event, Not, Or, Relation, Term, Threshold
from causalbound.problem.variable import Variable

_OPPOSITE: dict[Relation, Relation] = {
    "=": "!=",
    "!=": "=",
    "<": ">=",
    ">=": "<",
    ">": "<=",
    "<=": ">",
}
# With fewer levels, a comparison is written out pair by pair, which shows more atoms to be known.
STAIRCASE_FROM = 6


class Within(NamedTuple):
    """A node has one of these levels."""

    node: Node
    levels: frozenset[int]


class Related(NamedTuple):
    """Two nodes stand in a relation."""

    left: Node
    relation: Relation
    right: Node


class Staircase(NamedTuple):
    """`upper >= floors[lower]` holds, or fails, for two nodes of a variable. Floors never fall."""

    lower: Node
    upper: Node
    floors: tuple[int, ...]
    holds: bool


class Junction(NamedTuple):
    """An "and" or an "or" of two parts or more."""

    is_and: bool
    parts: tuple[Condition, ...]


Condition: TypeAlias = bool | Within | Related | Staircase | Junction


def equals(source: Source, level: int) -> Condition:
    """The condition that a node, or a fixed level, is this level."""
    return source == level if isinstance(source, int) else Within(source, frozenset((level,)))


def junction(is_and: bool, parts: Iterable[Condition]) -> Condition:
    """The "and" or the "or" of some parts, flattened, without repeats and decided parts."""
    kept: dict[Condition, None] = {}
    for part in parts:
        if part is (not is_and):
            return part
        if isinstance(part, Junction) and part.is_and == is_and:
            kept |= dict.fromkeys(part.parts)
        elif part is not is_and:
            kept[part] = None
    return Junction(is_and, tuple(kept)) if len(kept) > 1 else next(iter(kept), is_and)


def all_of(*parts: Condition) -> Condition:
    return junction(True, parts)


def parts_of(condition: Condition, is_and: bool) -> tuple[Condition, ...]:
    """The conjuncts or the disjuncts."""
    if isinstance(condition, Junction) and condition.is_and == is_and:
        return condition.parts
    return () if condition is is_and else (condition,)


def staircases_of(condition: Condition) -> list[Staircase]:
    if isinstance(condition, Junction):
        return [found for part in condition.parts for found in staircases_of(part)]
    return [condition] if isinstance(condition, Staircase) else []


def decided(condition: Condition, staircase: Staircase, is_true: bool) -> Condition:
    """The condition once one of its comparisons is known to be true or false."""
    if isinstance(condition, Junction):
        return junction(condition.is_and, (decided(p, staircase, is_true) for p in condition.parts))
    return is_true if condition == staircase else condition


def nodes_of(condition: Condition) -> list[Node]:
    match condition:
        case Within(node, _):
            return [node]
        case Related(left, _, right) | Staircase(left, right, _, _):
            return [left, right]
        case Junction(_, parts):
            return [node for part in parts for node in nodes_of(part)]
    return []


class Conditions:
    """Builds and simplifies conditions; comparisons need the variables' levels."""

    def __init__(self, nodes: Nodes, variables: Mapping[str, Variable]) -> None:
        self.nodes = nodes
        self.variables = variables

    def of(self, event: Event, scope: IndexLevels, negated: bool = False) -> Condition:
        """The event, or its negation, with each index at the level that `scope` gives it."""
        assert not isinstance(event, Threshold)
        if isinstance(event, Not):
            return self.of(event.event, scope, not negated)
        if isinstance(event, Or) and (steps := self._steps(event)):
            lower, upper, floors, holds = steps
            sources = (self.nodes.source(term, scope) for term in (lower, upper))
            return self._staircase(next(sources), next(sources), floors, holds != negated)
        if not isinstance(event, Compare):
            parts = (self.of(part, scope, negated) for part in event.events)
            return junction(isinstance(event, And) != negated, parts)
        left, right = self.nodes.source(event.left, scope), self.nodes.source(event.right, scope)
        relation = _OPPOSITE[event.relation] if negated else event.relation
        name = event.left.variable
        other = name if isinstance(event.right, int) else event.right.variable
        if relation == "=" and other == name and not isinstance(event.right, Term):
            assert isinstance(right, int)
            return equals(left, right)
        return self._compare(name, left, relation, other, right)

    def replace(self, condition: Condition, replaced: Mapping[Node, Source]) -> Condition:
        """The condition once some of its nodes are levels, or other nodes."""
        match condition:
            case Within(node, levels) if node in replaced:
                source = replaced[node]
                return source in levels if isinstance(source, int) else Within(source, levels)
            case Related(left, relation, right) if left in replaced or right in replaced:
                first, second = replaced.get(left, left), replaced.get(right, right)
                return self._compare(left.variable, first, relation, right.variable, second)
            case Staircase(lower, upper, floors, holds) if lower in replaced or upper in replaced:
                first, second = replaced.get(lower, lower), replaced.get(upper, upper)
                return self._staircase(first, second, floors, holds)
            case Junction(is_and, parts):
                return junction(is_and, (self.replace(part, replaced) for part in parts))
        return condition

    def _compare(
        self, name: str, left: Source, relation: Relation, other: str, right: Source
    ) -> Condition:
        first, second = self.variables[name], self.variables[other]
        if isinstance(left, int):
            if isinstance(right, int):
                return first.compare(left, relation, second, right)
            levels = [k for k in range(second.size) if first.compare(left, relation, second, k)]
            return self._within(right, levels)
        if isinstance(right, int):
            levels = [k for k in range(first.size) if first.compare(k, relation, second, right)]
            return self._within(left, levels)
        if left is right:
            return relation in ("=", "<=", ">=")
        if left.variable != right.variable or not _has_many_ascending_levels(first):
            return Related(left, relation, right)
        if relation in ("=", "!="):
            sides: tuple[Relation, ...] = ("<=", ">=") if relation == "=" else ("<", ">")
            parts = (self._compare(name, left, side, other, right) for side in sides)
            return junction(relation == "=", parts)
        shift = relation in ("<", ">=")
        return Staircase(left, right, tuple(range(shift, first.size + shift)), "<" in relation)

    def _steps(self, event: Or) -> tuple[Term, Term, tuple[int, ...], bool] | None:
        """The parts of a staircase, if the event bounds one term at each level of another.

        A comparison with a margin comes in this form.
        """
        if len(event.events) < 2:
            return None
        bounds: dict[int, Compare | None] = {}
        lowers: set[Term] = set()
        for part in event.events:
            match part:
                case And((Compare(term, "=", int(level)), Compare(_, _, int()) as bound)):
                    bounds[level] = bound
                case Compare(term, "=", int(level)):
                    bounds[level] = None
                case _:
                    return None
            lowers.add(term)
        sides = {(bound.left, bound.relation[0]) for bound in bounds.values() if bound}
        if len(lowers) != 1 or len(sides) != 1 or len(bounds) < len(event.events):
            return None
        (lower,), ((upper, side),) = lowers, sides
        variable = self.variables[lower.variable]
        if upper.variable != lower.variable or side not in "<>":
            return None
        holds, size = side == ">", variable.size
        floors = [size * holds] * size
        for level, found in bounds.items():
            floors[level] = size * (not holds)
            if found and isinstance(found.right, int):
                floors[level] = found.right + (found.relation in (">", "<="))
        if floors != sorted(floors) or not _has_many_ascending_levels(variable):
            return None
        return lower, upper, tuple(floors), holds

    def _staircase(
        self, lower: Source, upper: Source, floors: tuple[int, ...], holds: bool
    ) -> Condition:
        size = len(floors)
        if isinstance(lower, int):
            if isinstance(upper, int):
                return (upper >= floors[lower]) == holds
            return self._within(
                upper, range(floors[lower], size) if holds else range(floors[lower])
            )
        if isinstance(upper, int):
            edge = bisect_right(floors, upper)
            return self._within(lower, range(edge) if holds else range(edge, size))
        if lower is upper:
            return self._within(lower, [k for k in range(size) if (k >= floors[k]) == holds])
        return Staircase(lower, upper, floors, holds)

    def _within(self, node: Node, levels: Sequence[int]) -> Condition:
        deadline.check("writing the events out by response types")
        if 0 < len(levels) < self.variables[node.variable].size:
            return Within(node, frozenset(levels))
        return bool(levels)


def _has_many_ascending_levels(variable: Variable) -> bool:
    steps = (variable.compare(k - 1, "<", variable, k) for k in range(1, variable.size))
    return variable.size >= STAIRCASE_FROM and all(steps)
