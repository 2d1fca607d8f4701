"""Events on nodes, in a form that simplifies as the nodes' levels become known."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from causalbound.model.nodes import Node, Nodes, Scope, Source
from causalbound.problem.expression import And, Compare, Event, Not, Relation, Term, Threshold
from causalbound.problem.variable import Variable

_OPPOSITE: dict[Relation, Relation] = {
    "=": "!=",
    "!=": "=",
    "<": ">=",
    ">=": "<",
    ">": "<=",
    "<=": ">",
}


class Within(NamedTuple):
    node: Node
    levels: frozenset[int]


class Related(NamedTuple):
    left: Node
    relation: Relation
    right: Node


class Junction(NamedTuple):
    """An "and" or an "or" of two parts or more."""

    is_and: bool
    parts: tuple[Condition, ...]


Condition: TypeAlias = bool | Within | Related | Junction


def equals(source: Source, level: int) -> Condition:
    return source == level if isinstance(source, int) else Within(source, frozenset((level,)))


def junction(is_and: bool, parts: Iterable[Condition]) -> Condition:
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


def nodes_of(condition: Condition) -> list[Node]:
    match condition:
        case Within(node, _):
            return [node]
        case Related(left, _, right):
            return [left, right]
        case Junction(_, parts):
            return [node for part in parts for node in nodes_of(part)]
    return []


class Conditions:
    """Builds and simplifies conditions; comparisons need the variables' levels."""

    def __init__(self, nodes: Nodes, variables: Mapping[str, Variable]) -> None:
        self.nodes = nodes
        self.variables = variables

    def of(self, event: Event, scope: Scope, negated: bool = False) -> Condition:
        assert not isinstance(event, Threshold)
        if isinstance(event, Not):
            return self.of(event.event, scope, not negated)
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
        return relation in ("=", "<=", ">=") if left is right else Related(left, relation, right)

    def _within(self, node: Node, levels: list[int]) -> Condition:
        if 0 < len(levels) < self.variables[node.variable].size:
            return Within(node, frozenset(levels))
        return bool(levels)
