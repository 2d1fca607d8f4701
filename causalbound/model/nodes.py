"""Terms as nodes of one graph of parallel worlds, in which equal terms are one node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from causalbound.problem.expression import Index, Term, Value
from causalbound.problem.graph import Graph


class Node:
    """A variable's response function, applied to one source for each of its parents."""

    __slots__ = ("inputs", "rank", "variable")

    def __init__(self, variable: str, inputs: tuple[Source, ...], rank: tuple[int, int]) -> None:
        self.variable = variable
        self.inputs = inputs
        # Sorting by rank puts every node after its inputs.
        self.rank = rank

    @property
    def parents(self) -> list[Node]:
        return [source for source in self.inputs if isinstance(source, Node)]


# A level, or the node that supplies one.
Source: TypeAlias = int | Node
# The level that each index of the enclosing sums is at.
IndexLevels: TypeAlias = Mapping[str, int]


class Nodes:
    """Makes the nodes of one graph, and each of them once."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._position = {name: place for place, name in enumerate(graph.order)}
        self._nodes: dict[tuple[str, tuple[Source, ...]], Node] = {}

    def node(self, variable: str, inputs: tuple[Source, ...]) -> Node:
        found = self._nodes.get((variable, inputs))
        if found is None:
            rank = (self._position[variable], len(self._nodes))
            found = self._nodes[variable, inputs] = Node(variable, inputs, rank)
        return found

    def arm(self, variable: str) -> Node:
        """A stand-in for the level that a trial assigns. It has no mechanism and is never read."""
        return Node(variable, (), (self._position[variable], -1))

    def source(
        self, value: Value, scope: IndexLevels, arms: Mapping[str, Node] | None = None
    ) -> Source:
        """A term in the world that its settings make, within a trial with these arms."""
        if isinstance(value, int):
            return value
        if isinstance(value, Index):
            return scope[value.name]
        return self._term(value, scope, arms or {})

    def _term(self, term: Term, scope: IndexLevels, arms: Mapping[str, Node]) -> Source:
        world: dict[str, Source] = dict(arms)
        world |= {name: self.source(value, scope, arms) for name, value in term.settings}
        needed = self.graph.ancestors([term.variable], world) - world.keys()
        for name in sorted(needed, key=self._position.__getitem__):
            inputs = tuple(world[parent] for parent in self.graph.parents[name])
            world[name] = self.node(name, inputs)
        return world[term.variable]

    def with_inputs(self, node: Node, replaced: Mapping[Node, Source]) -> Node:
        """The same response function, applied to other sources."""
        inputs = (replaced.get(s, s) if isinstance(s, Node) else s for s in node.inputs)
        return self.node(node.variable, tuple(inputs))


def ancestry(nodes: Iterable[Node], stop: Iterable[Node] = ()) -> list[Node]:
    """The nodes and all that they read, short of `stop`, each after its inputs."""
    found, skipped = set(nodes), set(stop)
    stack = list(found)
    while stack:
        fresh = {parent for parent in stack.pop().parents if parent not in skipped} - found
        found |= fresh
        stack += fresh
    return sorted(found, key=lambda node: node.rank)
