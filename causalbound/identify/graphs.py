"""Operations on mixed graphs: cutting edges, separation and selection."""

from collections.abc import Iterable
from typing import TypeAlias

from causalbound.problem.graph import Graph

Names: TypeAlias = frozenset[str]
NONE: Names = frozenset()


def cut(graph: Graph, into: Names = NONE, out_of: Names = NONE) -> Graph:
    """The graph without the edges into some variables and the directed edges out of others."""
    parents = {
        name: () if name in into else tuple(p for p in found if p not in out_of)
        for name, found in graph.parents.items()
    }
    return Graph(parents, tuple(latent - into for latent in graph.latents))


def ancestors_within(graph: Graph, names: Names, within: Names) -> Names:
    """The ancestors of `names` in the subgraph on `within`."""
    return within & graph.ancestors(names, graph.parents.keys() - within)


def descendants(graph: Graph, names: Iterable[str]) -> Names:
    """The names and their descendants."""
    found = set(names)
    for name, parents in graph.parents.items():
        if not found.isdisjoint(parents):
            found.add(name)
    return frozenset(found)


def blanket(graph: Graph, names: Names, among: Names) -> Names:
    """The part of `among` given which `names` are m-separated from the rest of it."""
    # Separation is that of the moral graph of the ancestors, where each district forms a clique
    # with its parents (Richardson 2003).
    cliques = [
        set(district).union(*(graph.parents[name] for name in district))
        for district in graph.districts(graph.ancestors(names | among))
    ]
    reached, passable = set(names), set(names)
    while touched := [clique for clique in cliques if not passable.isdisjoint(clique)]:
        cliques = [clique for clique in cliques if passable.isdisjoint(clique)]
        reached.update(*touched)
        passable = reached - among
    return among & reached


def separated(graph: Graph, left: Names, right: Names, given: Names) -> bool:
    """Whether three disjoint sets stand in m-separation."""
    return right.isdisjoint(blanket(graph, left, right | given))


def selected(graph: Graph, names: Names) -> Names:
    """The variables whose exogenous causes are also causes of `names`.

    In a subpopulation that is chosen by `names`, those causes have another joint distribution.
    All other exogenous causes, and all the structural equations, are as in the whole population.
    """
    ancestors = frozenset(graph.ancestors(names))
    return ancestors.union(*(latent for latent in graph.latents if latent & ancestors))
