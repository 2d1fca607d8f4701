"""The causal graph over observable variables, with each latent held as its set of children."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True)
class Graph:
    """A causal graph over observable variables. A latent is the set of its children."""

    # Keys are in topological order, and each variable's parents are in that order too.
    parents: Mapping[str, tuple[str, ...]]
    # Each has two children or more, and none lies inside another.
    latents: tuple[frozenset[str], ...] = ()
    # Where the nodes were drawn in dagitty, for figures: x runs rightwards and y downwards.
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict, compare=False)

    @cached_property
    def order(self) -> tuple[str, ...]:
        return tuple(self.parents)

    @cached_property
    def children(self) -> Mapping[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {name: [] for name in self.order}
        for child, parents in self.parents.items():
            for parent in parents:
                found[parent].append(child)
        return {name: tuple(children) for name, children in found.items()}

    def ancestors(self, names: Iterable[str], fixed: Collection[str] = ()) -> set[str]:
        """The names and their ancestors, once the edges into `fixed` variables are cut."""
        found = set(names)
        stack = list(found)
        while stack:
            name = stack.pop()
            if name not in fixed:
                fresh = [parent for parent in self.parents[name] if parent not in found]
                found.update(fresh)
                stack.extend(fresh)
        return found

    def districts(self, within: Collection[str] | None = None) -> list[tuple[str, ...]]:
        """The c-components of the graph, or of the subgraph on `within`, in topological order."""
        names = [name for name in self.order if within is None or name in within]
        return connected(names, self.latents)

    def project(self, observed: Collection[str]) -> "Graph":
        """The latent projection: the graph over `observed`, with the other variables as latents."""
        parents: dict[str, list[str]] = {name: [] for name in self.order if name in observed}
        if len(parents) == len(self.order):
            return self
        # For each hidden variable, the observed ones that it reaches through hidden ones only.
        reach: dict[str, frozenset[str]] = {}

        def first_observed(names: Iterable[str]) -> frozenset[str]:
            return frozenset().union(*(reach.get(name, (name,)) for name in names))

        for name in reversed(self.order):
            if name not in parents:
                reach[name] = first_observed(self.children[name])
        for name in parents:
            for child in first_observed(self.children[name]):
                parents[child].append(name)
        latents = [*map(first_observed, self.latents), *reversed(reach.values())]
        ordered = {name: tuple(found) for name, found in parents.items()}
        positions = {name: it for name, it in self.positions.items() if name in parents}
        return Graph(ordered, maximal_sets(latents), positions)

    def with_one_latent(self) -> "Graph":
        """The graph of `model: joint`: one distribution over the responses of all variables."""
        return Graph(self.parents, maximal_sets([frozenset(self.order)]))


def connected(items: Iterable[T], links: Iterable[Iterable[T]]) -> list[tuple[T, ...]]:
    """The groups that `items` fall into when each link joins its members. Order is kept."""
    leader = {item: item for item in items}

    def find(item: T) -> T:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for link in links:
        members = [item for item in link if item in leader]
        for member in members[1:]:
            leader[find(member)] = find(members[0])
    groups: dict[T, list[T]] = {}
    for item in leader:
        groups.setdefault(find(item), []).append(item)
    return [tuple(group) for group in groups.values()]


def linked(links: Iterable[Collection[int]]) -> tuple[list[tuple[int, ...]], dict[int, int]]:
    """The groups that some links join their members into, and the number of each one's group."""
    links = list(links)
    groups = connected(sorted({item for link in links for item in link}), links)
    return groups, {item: number for number, group in enumerate(groups) for item in group}


def grouped(items: Iterable[T], links: Sequence[Collection[int]]) -> list[list[T]]:
    """The items in groups whose links meet. Those without a link are one group, the first."""
    items = list(items)
    groups, group_of = linked(link for link in links if link)
    unlinked = [item for item, link in zip(items, links, strict=True) if not link]
    members: list[list[T]] = [[] for _ in groups]
    for item, link in zip(items, links, strict=True):
        if link:
            members[group_of[min(link)]].append(item)
    return [unlinked, *members] if unlinked else members


def maximal_sets(sets: Iterable[frozenset[str]]) -> tuple[frozenset[str], ...]:
    """The latents that matter: those with two children or more that no other one contains."""
    distinct = [members for members in dict.fromkeys(sets) if len(members) > 1]
    return tuple(members for members in distinct if not any(members < other for other in distinct))
