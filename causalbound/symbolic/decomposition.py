"""A flow as a few states with weights."""

from collections.abc import Iterator

import numpy as np

from causalbound.arrays import Floats
from causalbound.domains.domain import Domain
from causalbound.model.dominance import Mixture
from causalbound.tolerances import EPSILON


def decomposed(domain: Domain, flow: Floats) -> Iterator[Mixture]:
    """The response types below each root, with weights. Each uses up the flow of one arc."""
    left = flow.tolist()
    # For each node, its arcs with flow that are not used up; the next to use is the last.
    waiting: list[list[int]] = []
    children: dict[int, list[int]] = {}
    for layer, span in zip(domain.layers, domain.spans, strict=True):
        first, is_used = len(waiting), flow[span] > 0
        waiting += ([] for _ in range(layer.nodes))
        arcs = np.flatnonzero(is_used)[::-1]
        for arc, node in zip(arcs.tolist(), layer.node_of_arc[arcs].tolist(), strict=True):
            waiting[first + node].append(span.start + arc)
            children[span.start + arc] = []
        links = is_used[layer.link_arc]
        pairs = layer.link_arc[links].tolist(), layer.link_child[links].tolist()
        for arc, child in zip(*pairs, strict=True):
            children[span.start + arc].append(len(waiting) + child)
    literals = {arc: domain.literals(arc) for arc in children}

    for root in range(domain.layers[0].nodes):
        states = []
        while True:
            nodes, picked = [root], []
            for node in nodes:
                own = waiting[node]
                while len(own) > 1 and left[own[-1]] <= EPSILON:
                    own.pop()
                picked.append(own[-1])
                nodes += children[own[-1]]
            if left[picked[0]] <= EPSILON:
                break
            # A node's last arc may run out early, by rounding.
            weight = min(rest for arc in picked if (rest := left[arc]) > EPSILON)
            for arc in picked:
                left[arc] -= weight
            states.append((weight, [literal for arc in picked for literal in literals[arc]]))
        yield states
