"""Definition 4.1: the contexts at which each variable is evaluated, and the terms that do it."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from causalbound.counting.cubes import Cube, points, union_size, volume
from causalbound.counting.reads import Read, TermReader, evaluated, is_arm
from causalbound.model.nodes import Node, Source, ancestry
from causalbound.problem.expression import Term, Value
from causalbound.problem.text import text

# The most contexts or parameters that are listed by name for one variable.
MAX_LISTED = 64


@dataclass(frozen=True)
class _Shape:
    """A term apart from the levels that it sets, and those levels; None is each level in turn."""

    key: Hashable
    levels: dict[str, int | None]


class Contexts:
    """The contexts at which some reads, taken together, evaluate each variable."""

    def __init__(self, reads: Iterable[Read], reader: TermReader) -> None:
        self.reader, self.graph, self.variables = reader, reader.graph, reader.variables
        self.terms: dict[str, list[Node]] = {name: [] for name in self.graph.order}
        self._shapes: dict[Node, _Shape] = {}
        self._keys: dict[Hashable, int] = {}
        for node in sorted({node for read in reads for node in read.nodes}, key=lambda n: n.rank):
            self.terms[node.variable].append(node)
            self._shapes[node] = self._shape(node)
        self.multiplicity = {
            name: union_size(map(_cube, nodes), self._sizes(self.graph.parents[name]))
            for name, nodes in self.terms.items()
        }

    def listed(self, name: str) -> tuple[str, ...]:
        """The contexts, each as the entry of the response function that it reads."""
        return self._names(e for node in self.terms[name] for e in self._entries(name, _cube(node)))

    def parameters(self, name: str) -> tuple[int, tuple[str, ...]]:
        """How many terms or contexts the variable has, whichever are fewer, and their names."""
        shapes: dict[Hashable, list[Cube]] = {}
        names: dict[Hashable, list[str]] = {}
        for shape in map(self._shapes.__getitem__, self.terms[name]):
            shapes.setdefault(shape.key, []).append(tuple(shape.levels.values()))
            names[shape.key] = list(shape.levels)
        count = sum(union_size(cubes, self._sizes(names[key])) for key, cubes in shapes.items())
        if count >= self.multiplicity[name]:
            return self.multiplicity[name], self.listed(name)
        return count, self._names(self._parameters(name))

    def _parameters(self, name: str) -> Iterator[Term]:
        """The terms. Those that share as many contexts as they are go by those contexts."""
        sharing: dict[Cube, dict[Node, None]] = {}
        for node in islice(
            (n for t in self.terms[name] for n in self._instances(t)), 4 * MAX_LISTED
        ):
            sharing.setdefault(_cube(node), {})[node] = None
        named: set[Term] = set()
        for cube, nodes in sharing.items():
            found = [self._term(node) for node in nodes]
            if len(nodes) == volume(cube, self._sizes(self.graph.parents[name])):
                entries = list(self._entries(name, cube))
                found = found if named.intersection(entries) else entries
            named.update(found)
            yield from found

    def _shape(self, node: Node) -> _Shape:
        """Terms that differ only in levels share a key, so that they are counted without a list."""
        inputs: list[Hashable] = []
        pairs: set[tuple[str, int | None]] = set()
        for parent, source in zip(self.graph.parents[node.variable], node.inputs, strict=True):
            if isinstance(source, Node) and not is_arm(source):
                inputs.append(self._shapes[source].key)
                pairs.update(self._shapes[source].levels.items())
            else:
                inputs.append(None)
                pairs.add((parent, source if isinstance(source, int) else None))
        if len(dict(pairs)) < len(pairs):
            # It sets one variable in two ways, which `levels` cannot say.
            return _Shape(
                node, {name: None for name, level in sorted(pairs, key=str) if level is None}
            )
        key = self._keys.setdefault((node.variable, *inputs), len(self._keys))
        return _Shape(key, dict(sorted(pairs)))

    def _instances(self, node: Node) -> Iterator[Node]:
        """The term at each level of the variables that it stands for each level of."""
        each = [name for name, level in self._shapes[node].levels.items() if level is None]
        inner = list(filter(evaluated, ancestry([node])))
        for levels in points((None,) * len(each), self._sizes(each)):
            replaced: dict[Node, Source] = {
                self.reader.arms[name]: level for name, level in zip(each, levels, strict=True)
            }
            for part in inner:
                replaced[part] = last = self.reader.nodes.with_inputs(part, replaced)
            yield last

    def _term(self, node: Node) -> Term:
        """The node in the spec's language, with nested terms only where they are needed."""
        wanted: dict[str, Source] = {node.variable: node}
        settings: dict[str, Value] = {}
        for name in reversed(self.graph.order):
            source = wanted.get(name)
            if isinstance(source, int):
                settings[name] = source
            elif source is not None:
                inputs = dict(zip(self.graph.parents[name], source.inputs, strict=True))
                if all(wanted.get(parent, own) == own for parent, own in inputs.items()):
                    wanted |= inputs
                else:
                    settings[name] = self._term(source)
        return Term(node.variable, tuple(sorted(settings.items())))

    def _entries(self, name: str, cube: Cube) -> Iterator[Term]:
        parents = self.graph.parents[name]
        for levels in points(cube, self._sizes(parents)):
            yield Term(name, tuple(sorted(zip(parents, levels, strict=True))))

    def _names(self, terms: Iterable[Term]) -> tuple[str, ...]:
        distinct: dict[Term, None] = {}
        for term in terms:
            distinct[term] = None
            if len(distinct) == MAX_LISTED:
                break
        return tuple(text(term, self.variables) for term in distinct)

    def _sizes(self, names: Iterable[str]) -> list[int]:
        return [self.variables[name].size for name in names]


def _cube(node: Node) -> Cube:
    """A parent that is not set to a level can take any, whatever the others take."""
    return tuple(source if isinstance(source, int) else None for source in node.inputs)
