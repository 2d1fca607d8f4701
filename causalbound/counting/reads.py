"""The terms that a query or a piece of information reads, and its layer of the hierarchy."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import cast

from causalbound.errors import TooLargeError
from causalbound.identify.indices import free_indices
from causalbound.model.nodes import Node, Nodes, Source, ancestry
from causalbound.problem.expression import (
    Arithmetic,
    Expression,
    Mean,
    Probability,
    Quantity,
    Term,
    terms,
    walk,
)
from causalbound.problem.graph import Graph
from causalbound.problem.table import Table
from causalbound.problem.variable import Variable
from causalbound.results.count import Layer

# The most combinations of levels that the indices in the settings of one probability may have.
MAX_SETTINGS = 100_000


def is_arm(source: Source) -> bool:
    """Whether it stands for each level of a variable that is set."""
    return isinstance(source, Node) and source.rank[1] < 0


def evaluated(source: Source) -> bool:
    return isinstance(source, Node) and not is_arm(source)


@dataclass(frozen=True)
class Read:
    """Terms that are read jointly, as in one probability."""

    sources: tuple[Source, ...]

    @cached_property
    def nodes(self) -> list[Node]:
        """All that recursive substitution evaluates (Lemma 4.3)."""
        found = ancestry(source for source in self.sources if isinstance(source, Node))
        return list(filter(evaluated, found))

    def layer(self, graph: Graph) -> Layer:
        own = {node.variable for node in self.nodes}
        if len(own) < len(self.nodes):
            # No experiment runs one mechanism twice on one unit.
            return "L3"
        # What each variable passes to its children: its own value, or what it is set to.
        passed: dict[str, set[Source]] = {}
        for node in self.nodes:
            for parent, source in zip(graph.parents[node.variable], node.inputs, strict=True):
                passed.setdefault(parent, set()).add(source)
        if any(len(sources) > 1 for sources in passed.values()):
            return "L2.5"
        fixed = {name for name, (source,) in passed.items() if not evaluated(source)}
        return "L2.25" if fixed & own else "L2" if fixed else "L1"


class TermReader:
    """Finds the nodes that quantities and tables read."""

    def __init__(self, graph: Graph, variables: Mapping[str, Variable]) -> None:
        self.graph, self.variables = graph, variables
        self.nodes = Nodes(graph)
        self.arms = {name: self.nodes.arm(name) for name in graph.order}

    def quantity(self, quantity: Quantity) -> Iterator[Read]:
        """Each probability, and each summand of a mean, is read apart from the others."""
        for part in walk(quantity):
            if isinstance(part, Probability):
                yield from self.jointly(part)
            elif isinstance(part, Mean):
                for summand in _summands(part.body):
                    yield from self.jointly(Mean(summand, part.given))

    def jointly(self, expression: Expression) -> Iterator[Read]:
        """One read for each way in which the enclosing sums can set its terms."""
        read = terms(expression)
        indices = list(dict.fromkeys(index for term in read for index in free_indices(term)))
        sizes = [self.variables[index.variable].size for index in indices]
        if prod(sizes) > MAX_SETTINGS:
            raise TooLargeError(f"a sum sets a term in more than {MAX_SETTINGS:,} ways")
        for levels in product(*map(range, sizes)):
            scope = {index.name: level for index, level in zip(indices, levels, strict=True)}
            yield Read(tuple(self.nodes.source(term, scope) for term in read))

    def table(self, table: Table, by_roots: bool = False) -> Read:
        """A table's terms. With `by_roots`, they are set to each level of the roots it shows."""
        arms = {name: table.fixed.get(n, self.arms[name]) for n, name in enumerate(table.arms)}
        columns = table.columns[len(table.arms) :]
        shown = (term.variable for term in columns if by_roots and not term.settings)
        roots = {name: self.arms[name] for name in shown if not self.graph.parents[name]}

        def source(term: Term) -> Source:
            world = {name: arm for name, arm in roots.items() if name != term.variable} | arms
            return self.nodes.source(term, {}, cast(Mapping[str, Node], world))

        return Read(tuple(map(source, columns)))


def _summands(body: Quantity) -> list[Quantity]:
    if isinstance(body, Arithmetic):
        scales = not terms(body.right) or (body.operator == "*" and not terms(body.left))
        if scales or body.operator in "+-":
            return _summands(body.left) + _summands(body.right)
    return [body]
