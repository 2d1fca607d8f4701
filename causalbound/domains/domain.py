"""The one shape that all domains have: a layered and-or graph that carries a unit of flow.

A *state* (a response type, as far as it matters) picks one arc at each root, then one arc at each
child of a picked arc, and so on. An arc's flow is the probability of the states that use it, and
is one column of the LP. An atom's probability is the flow on the arcs that complete it. An
enumerated domain has one layer, with a root for each district and an arc for each of its states.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, Partition, Sparse, ranges, sum_by


@dataclass(frozen=True)
class Layer:
    """Nodes and arcs are numbered from zero within the layer; arcs are sorted by node."""

    nodes: int
    node_of_arc: Ints
    # Each link sends the whole flow of an arc to a node of the next layer.
    link_arc: Ints
    link_child: Ints

    @cached_property
    def first_arc(self) -> Ints:
        return np.searchsorted(self.node_of_arc, np.arange(self.nodes))

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.first_arc, append=len(self.node_of_arc))

    @cached_property
    def links(self) -> Sparse:
        """Arcs by the nodes of the next layer."""
        shape = len(self.node_of_arc), int(self.link_child.max(initial=-1)) + 1
        return Sparse.ones(self.link_arc, self.link_child, shape)


class AndOrGraph(NamedTuple):
    """Layers as one graph, with its nodes and arcs in any order. Each link goes down one layer."""

    # The layer of each node.
    depth: Ints
    node_of_arc: Ints
    link_arc: Ints
    link_child: Ints

    @staticmethod
    def of(layers: Sequence[Layer]) -> "AndOrGraph":
        parts, nodes, arcs = [], 0, 0
        for depth, layer in enumerate(layers):
            links = arcs + layer.link_arc, nodes + layer.nodes + layer.link_child
            parts.append((np.full(layer.nodes, depth), nodes + layer.node_of_arc, *links))
            nodes, arcs = nodes + layer.nodes, arcs + len(layer.node_of_arc)
        return AndOrGraph(*map(np.concatenate, zip(*parts, strict=True)))

    def grafted(self, below: Sequence[tuple[int, "AndOrGraph"]]) -> "AndOrGraph":
        """With a graph hung below each of some arcs. Their nodes and arcs are numbered on."""
        parts, nodes, arcs = [self], len(self.depth), len(self.node_of_arc)
        for arc, graph in below:
            roots = np.flatnonzero(graph.depth == 0)
            parts.append(
                AndOrGraph(
                    graph.depth + self.depth[self.node_of_arc[arc]] + 1,
                    nodes + graph.node_of_arc,
                    np.append(np.full(len(roots), arc), arcs + graph.link_arc),
                    nodes + np.append(roots, graph.link_child),
                )
            )
            nodes, arcs = nodes + len(graph.depth), arcs + len(graph.node_of_arc)
        return AndOrGraph(*map(np.concatenate, zip(*parts, strict=True)))

    def layers(self) -> tuple[list[Layer], Ints]:
        """The layers, and the number here of each of their arcs."""
        count = int(self.depth.max()) + 1
        nodes = Partition(self.depth, count)
        order = np.lexsort((self.node_of_arc, self.depth[self.node_of_arc]))
        node, link_arc = self.node_of_arc[order], np.argsort(order)[self.link_arc]
        arcs = Partition(self.depth[node], count)
        links = Partition(arcs.part[link_arc], count)
        node, link_arc, child = nodes.rank[node], arcs.rank[link_arc], nodes.rank[self.link_child]
        return [
            Layer(len(held), node[own], link_arc[linked], child[linked])
            for held, own, linked in zip(nodes.members, arcs.members, links.members, strict=True)
        ], order


@dataclass(frozen=True, eq=False)
class Domain:
    """Across layers, arcs and nodes are numbered in layer order. The first layer is the roots."""

    layers: Sequence[Layer]
    # Atoms by arcs.
    completes: Sparse
    # The literals that an arc decides.
    literals: Callable[[int], list[int]]
    # No state avoids the forbidden atoms.
    is_empty: bool = False

    @property
    def columns(self) -> int:
        return self.completes.shape[1]

    @cached_property
    def spans(self) -> list[slice]:
        """The arcs of each layer."""
        ends = np.cumsum([len(layer.node_of_arc) for layer in self.layers]).tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def root_of_arc(self) -> Ints:
        """Roots share no entry, so each arc lies below only one."""
        found, root_of_node = [], np.arange(self.layers[0].nodes)
        for layer in self.layers:
            found.append(root_of_node[layer.node_of_arc])
            root_of_node = np.zeros(layer.links.shape[1], np.int64)
            root_of_node[layer.link_child] = found[-1][layer.link_arc]
        return np.concatenate(found)

    @cached_property
    def root_of_atom(self) -> Ints:
        """An atom that no state has counts with the first root."""
        roots = np.zeros(self.completes.shape[0], np.int64)
        roots[self.completes.row] = self.root_of_arc[self.completes.column]
        return roots

    def conservation(self) -> tuple[Sparse, Floats]:
        """The structural rows, one for each node: what leaves it is what reaches it."""
        rows, arcs, signs, offset = [], [], [], 0
        for layer, span in zip(self.layers, self.spans, strict=True):
            rows += [offset + layer.node_of_arc, offset + layer.nodes + layer.link_child]
            arcs += [np.arange(span.start, span.stop), span.start + layer.link_arc]
            signs += [np.ones(len(layer.node_of_arc)), -np.ones(len(layer.link_arc))]
            offset += layer.nodes
        supply = (np.arange(offset) < self.layers[0].nodes).astype(float)
        row, arc, sign = np.concatenate(rows), np.concatenate(arcs), np.concatenate(signs)
        return Sparse(row, arc, sign, (offset, self.columns)), supply

    def costs_to_go(self, arc_costs: Floats) -> tuple[Floats, Floats]:
        """The least cost of any state, and that of each arc with the best choices below it.

        A second axis of `arc_costs` holds many cost vectors.
        """
        totals, below = arc_costs.copy(), arc_costs[:0]
        for layer, span in zip(self.layers[::-1], self.spans[::-1], strict=True):
            totals[span] += sum_by(layer.link_arc, below[layer.link_child], len(layer.node_of_arc))
            below = np.minimum.reduceat(totals[span], layer.first_arc) if layer.nodes else below[:0]
        return below.sum(axis=0), totals

    def odds(self, arc_costs: Floats) -> Floats:
        """Weights of arcs, under whose `flow` each state's mass is as `exp(-cost)`."""
        odds, below = arc_costs.copy(), arc_costs[:0]
        for layer, span in zip(self.layers[::-1], self.spans[::-1], strict=True):
            totals = odds[span]
            if len(below):
                totals += layer.links @ below
            least = np.minimum.reduceat(totals, layer.first_arc)
            np.exp(np.repeat(least, layer.widths) - totals, out=totals)
            below = least - np.log(sum_by(layer.node_of_arc, totals, layer.nodes))
        return odds

    def least_by_root(self, totals: Floats) -> Floats:
        return np.minimum.reduceat(totals[self.spans[0]], self.layers[0].first_arc)

    def minimum(self, atom_costs: Floats) -> Floats:
        """The least total cost of the atoms that one state has."""
        return self.costs_to_go(self.completes.T @ atom_costs)[0]

    def draw(
        self, totals: Floats, roots: Ints, temperatures: Floats, rng: "np.random.Generator"
    ) -> Sparse:
        """States by their arcs, one from each of `roots`, given the arcs' `costs_to_go`.

        A node picks an arc with odds `exp(-total / temperature)`. At zero, the state is a cheapest.
        """
        state, node, states, picked = np.arange(len(roots)), roots, [], []
        for layer, span in zip(self.layers, self.spans, strict=True):
            widths = layer.widths[node]
            arcs, starts = ranges(layer.first_arc[node], widths), np.cumsum(widths) - widths
            noise = np.repeat(temperatures[state], widths) * rng.gumbel(size=len(arcs))
            costs = totals[span][arcs] - noise
            is_least = costs == np.repeat(np.minimum.reduceat(costs, starts), widths)
            arc = np.maximum.reduceat(arcs * is_least, starts)
            states.append(state)
            picked.append(span.start + arc)
            below = layer.links.take(arc)
            state, node = state[below.row], below.column
        shape = len(roots), self.columns
        return Sparse.ones(np.concatenate(states), np.concatenate(picked), shape)

    def flow(self, weights: Floats) -> Floats:
        """The exact flow that splits at each node in proportion to the weights of its arcs."""
        flow = np.empty(self.columns)
        reaching = np.ones(self.layers[0].nodes)
        sizes = [*(layer.nodes for layer in self.layers[1:]), 0]
        for layer, span, size in zip(self.layers, self.spans, sizes, strict=True):
            shares = np.fmax(weights[span], 0)
            totals = sum_by(layer.node_of_arc, shares, layer.nodes)
            idle = np.flatnonzero(totals == 0)
            shares[layer.first_arc[idle]] = totals[idle] = 1.0
            np.multiply(shares, np.repeat(reaching / totals, layer.widths), out=flow[span])
            reaching = sum_by(layer.link_child, flow[span][layer.link_arc], size)
        return flow

    def even_flow(self) -> Floats:
        return self.flow(np.ones(self.columns))

    def split(self, roots: Partition, atoms: Partition) -> list[tuple["Domain", Ints]]:
        """The domain below each part of the roots, with the numbers that its arcs have here."""
        count = len(roots.members)
        part_of_arc = roots.part[self.root_of_arc]
        parts = [part_of_arc[span] for span in self.spans]
        nodes = [part[layer.first_arc] for layer, part in zip(self.layers, parts, strict=True)]
        levels = [Partition(part, count) for part in (*nodes, part_of_arc[:0])]
        stacks: list[list[Layer]] = [[] for _ in range(count)]
        for layer, part, (here, below) in zip(self.layers, parts, pairwise(levels), strict=True):
            arcs = Partition(part, count)
            node_of_arc, links = here.rank[layer.node_of_arc], layer.links.blocks(arcs, below)
            for stack, own, held, link in zip(
                stacks, arcs.members, here.members, links, strict=True
            ):
                if len(own):
                    stack.append(Layer(len(held), node_of_arc[own], link.row, link.column))
        arcs = Partition(part_of_arc, count)
        blocks = self.completes.blocks(atoms, arcs)
        return [
            (Domain(stack, completes, self._literals_of(old)), old)
            for stack, completes, old in zip(stacks, blocks, arcs.members, strict=True)
        ]

    def _literals_of(self, old: Ints) -> Callable[[int], list[int]]:
        literals = self.literals
        return lambda arc: literals(int(old[arc]))

    def without(self, blocked: Bools) -> "Domain":
        """The domain of the states that use no blocked arc."""
        return self.restricted(blocked)[0] if blocked.any() else self

    def restricted(self, blocked: Bools) -> tuple["Domain", Ints]:
        """The same as `without`, with the numbers that its arcs have here."""
        least, totals = self.costs_to_go(blocked.astype(float))
        if least > 0:
            return replace(self, is_empty=True), np.arange(self.columns)
        kept = totals == 0
        layers: list[Layer] = []
        reached = np.ones(self.layers[0].nodes, dtype=bool)
        sizes = [*(layer.nodes for layer in self.layers[1:]), 0]
        for layer, span, size in zip(self.layers, self.spans, sizes, strict=True):
            kept[span] &= reached[layer.node_of_arc]
            links = kept[span][layer.link_arc]
            children = np.bincount(layer.link_child[links], minlength=size) > 0
            layers.append(
                Layer(
                    int(reached.sum()),
                    _renumbered(reached)[layer.node_of_arc[kept[span]]],
                    _renumbered(kept[span])[layer.link_arc[links]],
                    _renumbered(children)[layer.link_child[links]],
                )
            )
            reached = children
        old = np.flatnonzero(kept)
        atoms, arcs = self.completes.row, self.completes.column
        shape = (self.completes.shape[0], len(old))
        completes = Sparse.ones(atoms[kept[arcs]], _renumbered(kept)[arcs[kept[arcs]]], shape)
        return Domain(layers, completes, self._literals_of(old)), old


def _renumbered(kept: Bools) -> Ints:
    return np.cumsum(kept) - 1


def assemble(
    layers: Sequence[Layer],
    atoms: Ints,
    arcs: Ints,
    allowed: int,
    literals: Callable[[int], list[int]],
) -> Domain:
    """A domain from which arc completes which atom. Atoms numbered `allowed` up are forbidden."""
    columns = sum(len(layer.node_of_arc) for layer in layers)
    is_allowed = atoms < allowed
    completes = Sparse.ones(atoms[is_allowed], arcs[is_allowed], (allowed, columns))
    blocked = np.bincount(arcs[~is_allowed], minlength=columns) > 0
    return Domain(layers, completes, literals).without(blocked)
