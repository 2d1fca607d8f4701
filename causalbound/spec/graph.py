"""From the graph as drawn to one over observable variables, with latents as sets of children."""

import graphlib
import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.problem.graph import Graph, maximal_sets
from causalbound.spec.document import Document
from causalbound.spec.drawing import Drawing, check_size
from causalbound.spec.schema import Spec
from causalbound.spec.words import listed, shown, suggestion, tidy

MAX_LATENTS = 5_000


def read_drawing(spec: Spec, document: Document) -> Drawing:
    """The nodes and edges under `graph`, with those under `latent` marked."""
    drawing = Drawing()
    for index, text in enumerate(spec.graph):
        drawing.add(text, document.where("graph", index))
    for index, name in enumerate(map(tidy, spec.latent)):
        if name not in drawing.parents:
            mend = suggestion(name, drawing.parents, "nodes")
            message = f"the latent {shown(name)} is not in the graph. {mend}"
            raise InvalidError(message, document.where("latent", index))
        drawing.latent.add(name)
    for name in sorted(drawing.latent & drawing.selected):
        message = f"{shown(name)} is selected, so the data are given it. It cannot be latent too."
        raise InvalidError(message, document.where("graph"))
    return drawing


def read_graph(
    drawing: Drawing, covariates: Sequence[str], randomized: Sequence[str], document: Document
) -> Graph:
    """The graph over the observable nodes and the covariates, which come first."""
    where = document.where("graph")
    drawn = _sorted(drawing.parents, map(frozenset, _cliques(drawing, where)), where)
    drawn = drawn.project(drawing.parents.keys() - drawing.latent)
    block = frozenset(covariates)
    others = [name for name in drawing.parents if name in drawn.parents and name not in block]
    if not others and not block:
        raise InvalidError("the graph has no observed variable. Draw one, as in X -> Y.", where)
    check_size(len(others), sum(map(len, drawn.parents.values())), where)
    check_size(len(block) + len(others), len(block) * len(others), document.where("covariates"))
    for name in covariates:
        _check_covariate(name, drawn, block, drawing.latent, document.where("covariates"))

    parents: dict[str, Collection[str]] = {name: drawn.parents.get(name, ()) for name in covariates}
    for name in others:
        parents[name] = (
            drawn.parents[name] if name in randomized else {*drawn.parents[name], *block}
        )
    # Covariates may cause each other in any way, so what confounds one may confound all.
    latents = [block, *(latent | block if latent & block else latent for latent in drawn.latents)]
    graph = _sorted(parents, latents, where)
    for index, name in enumerate(randomized):
        _check_randomized(name, graph, block, document.where("randomized", index))
    positions = {name: it for name, it in drawing.positions.items() if name in parents}
    return replace(graph, positions=positions)


def _sorted(
    parents: Mapping[str, Collection[str]], latents: Iterable[frozenset[str]], where: Location
) -> Graph:
    """The graph, with its nodes and each one's parents in topological order."""
    rank = {name: index for index, name in enumerate(_order(parents, where))}
    ordered = {name: tuple(sorted(parents[name], key=rank.__getitem__)) for name in rank}
    return Graph(ordered, maximal_sets(latents))


def _order(parents: Mapping[str, Collection[str]], where: Location) -> list[str]:
    """A topological order in which ties go to the earlier key."""
    names = list(parents)
    rank = {name: index for index, name in enumerate(names)}
    sorter = graphlib.TopologicalSorter(
        {rank[name]: sorted(rank[parent] for parent in parents[name]) for name in names}
    )
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(names[index] for index in error.args[1])
        message = f"the graph has a cycle: {cycle}. Remove an edge, or use <-> for a common cause."
        raise InvalidError(message, where) from None
    order: list[str] = []
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        sorter.done(index := heapq.heappop(ready))
        order.append(names[index])
    return order


def _check_covariate(
    name: str, drawn: Graph, covariates: frozenset[str], latents: set[str], where: Location
) -> None:
    if "," in name and name not in drawn.parents:
        raise InvalidError(f"write the covariates as a list: [{name}].", where)
    if name in latents:
        message = f"{shown(name)} is latent, so it cannot be a covariate. Draw its edges."
        raise InvalidError(message, where)
    if others := set(drawn.parents.get(name, ())) - covariates:
        message = (
            f"the covariate {shown(name)} has the parent {listed(sorted(others))}, but "
            "covariates come before all other variables. Take it out of 'covariates'."
        )
        raise InvalidError(message, where)


def _check_randomized(name: str, graph: Graph, covariates: frozenset[str], where: Location) -> None:
    if name not in graph.parents or name in covariates:
        mend = suggestion(name, (it for it in graph.order if it not in covariates), "variables")
        message = f"{shown(name)} is randomized, so it must be observed and no covariate. {mend}"
        raise InvalidError(message, where)
    causes = graph.ancestors([name])
    confounded = (latent for latent in graph.latents if not latent.isdisjoint(causes))
    if not covariates.isdisjoint(causes.union(*confounded)):
        message = (
            f"{shown(name)} is randomized, but in the graph the covariates affect it or share a "
            "cause with it. Remove that edge, or take it out of 'randomized'."
        )
        raise InvalidError(message, where)


def _cliques(drawing: Drawing, where: Location) -> list[list[str]]:
    """The maximal cliques of the <-> edges, in an order that depends only on the text."""
    neighbours: dict[str, set[str]] = {name: set() for name in drawing.parents}
    for one, other in drawing.bidirected:
        neighbours[one].add(other)
        neighbours[other].add(one)
    found: Iterable[Iterable[str]] = drawing.bidirected
    if any(not neighbours[one].isdisjoint(neighbours[other]) for one, other in drawing.bidirected):
        import networkx

        found = networkx.find_cliques(networkx.Graph(drawing.bidirected))
    cliques = list(islice(found, MAX_LATENTS + 1))
    if len(cliques) > MAX_LATENTS:
        message = f"the <-> edges make over {MAX_LATENTS:,} latents. Name them under 'latent'."
        raise TooLargeError(message, where)
    rank = {name: index for index, name in enumerate(drawing.parents)}
    members = [sorted(clique, key=rank.__getitem__) for clique in cliques]
    return sorted(members, key=lambda clique: [rank[name] for name in clique])
