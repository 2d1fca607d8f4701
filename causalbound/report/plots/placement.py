"""Where the nodes of a diagram stand, in inches: as they were drawn, or else in layers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from causalbound.arrays import Floats
from causalbound.report.plots.canvas import WIDTH

# A variable, or a latent with more than two children.
Vertex: TypeAlias = str | frozenset[str]
Parents: TypeAlias = Mapping[Vertex, Sequence[Vertex]]
# For each vertex: its centre, or half the width and height of its box.
Points: TypeAlias = dict[Vertex, Floats]

# The least room between two boxes in which an arrow can be seen.
_GAP = 0.3
_MAX_HEIGHT = 7.0
_PASSES = 4


def as_drawn(
    positions: Mapping[str, tuple[float, float]], parents: Parents, halves: Points
) -> Points | None:
    """The user's positions, stretched and nudged until no boxes touch. None if some are lacking."""
    names = [vertex for vertex in parents if isinstance(vertex, str)]
    if not all(name in positions for name in names):
        return None
    given = np.array([positions[name] for name in names]) * [1, -1]
    extent = np.ptp(given, axis=0)
    unit = (given - given.min(axis=0)) / np.where(extent > 0, extent, 1)
    widest = WIDTH - 2 * max(halves[name][0] for name in names)
    aspect = np.clip(extent[1] / extent[0], 0.2, 0.7) if extent[0] else 0.7
    for width in np.linspace(min(1.2 * np.sqrt(len(names)), WIDTH), WIDTH, 12):
        places: Points = dict(zip(names, unit * [min(width, widest), aspect * width], strict=True))
        if all(_are_apart(a, b, places, halves) for a, b in combinations(names, 2)):
            break
    for latent in parents:
        if not isinstance(latent, str):
            places[latent] = np.mean([places[c] for c in parents if latent in parents[c]], axis=0)
    # From the top down, and latents last, a box that still touches an earlier one moves down.
    order = sorted(places, key=lambda vertex: (not isinstance(vertex, str), -places[vertex][1]))
    for count, vertex in enumerate(order):
        while not all(_are_apart(vertex, other, places, halves) for other in order[:count]):
            places[vertex] = places[vertex] - [0, _GAP / 3]
    return places


def in_layers(parents: Parents, halves: Points) -> Points:
    """Layers from left to right if they fit the page, and else from the top down."""
    layers = _layers(parents)
    widths = [2 * max(halves[vertex][0] for vertex in layer) for layer in layers]
    gap = min(0.75, (WIDTH - sum(widths)) / max(len(layers) - 1, 1))
    step = 2 * max(half[1] for half in halves.values()) + _GAP
    if gap < _GAP or step * max(map(len, layers)) > _MAX_HEIGHT:
        return _untangled(_downward(layers, halves), parents, halves)
    lefts = np.cumsum([0, *widths]) + gap * np.arange(len(widths) + 1)
    return {
        vertex: np.array([left + width / 2, step * ((len(layer) - 1) / 2 - place)])
        for layer, left, width in zip(layers, lefts, widths, strict=False)
        for place, vertex in enumerate(layer)
    }


def _are_apart(a: Vertex, b: Vertex, places: Points, halves: Points) -> bool:
    return bool((abs(places[a] - places[b]) > halves[a] + halves[b] + 0.7 * _GAP).any())


def _layers(parents: Parents) -> list[list[Vertex]]:
    """The vertices by depth, in an order within each layer that has few edges crossing."""
    children = {vertex: [c for c in parents if vertex in parents[c]] for vertex in parents}
    depth: dict[Vertex, int] = {}
    for vertex in parents:
        above = (depth[p] + 1 for p in parents[vertex] if isinstance(p, str))
        depth[vertex] = max(above, default=0)
    for vertex in parents:
        if not parents[vertex] and children[vertex]:
            depth[vertex] = min(depth[child] for child in children[vertex]) - 1
    layers = [[v for v in parents if depth[v] == level] for level in sorted({*depth.values()})]
    # The barycentre heuristic: each layer is sorted by the mean offset of its neighbours.
    offset = dict.fromkeys(parents, 0.0)
    for near, sweep in ((parents, layers), (children, layers[::-1]), (parents, layers)):
        for layer in sweep:
            wanted = {v: float(np.mean([offset[other] for other in near[v] or [v]])) for v in layer}
            layer.sort(key=wanted.__getitem__)
            offset |= {v: place - (len(layer) - 1) / 2 for place, v in enumerate(layer)}
    return layers


def _downward(layers: Sequence[Sequence[Vertex]], halves: Points) -> Points:
    """Each layer as a row, or as several if it is wider than the page."""
    rows: list[list[Vertex]] = []
    for layer in layers:
        rows.append([])
        for vertex in layer:
            if rows[-1] and sum(2 * halves[v][0] + _GAP for v in (*rows[-1], vertex)) > WIDTH:
                rows.append([])
            rows[-1].append(vertex)
    places, top = Points(), 0.0
    for row in rows:
        widths, height = [2 * halves[v][0] for v in row], 2 * max(halves[v][1] for v in row)
        left = -(sum(widths) + _GAP * (len(row) - 1)) / 2
        for vertex, width in zip(row, widths, strict=True):
            places[vertex] = np.array([left + width / 2, top - height / 2])
            left += width + _GAP
        top -= height + 1.2 * _GAP
    return places


def _untangled(places: Points, parents: Parents, halves: Points) -> Points:
    """The places after moves that take boxes off straight edges, and shorten edges."""
    vertices = list(places)
    centres, sizes = (np.array([points[v] for v in vertices]) for points in (places, halves))
    pairs = [(vertices.index(p), vertices.index(c)) for c in parents for p in parents[c]]
    tails, heads = np.array(pairs, int).reshape(-1, 2).T
    each, levels = np.arange(len(vertices)), np.unique(centres[:, 1])
    is_other = (each != tails[:, None]) & (each != heads[:, None])

    def cost(at: Floats) -> float:
        apart = abs(at[:, None] - at) - sizes[:, None] - sizes
        overlaps = (apart < 0.5 * _GAP).all(axis=2).sum() - len(at)
        # An edge meets a box unless they lie apart along either axis, or along the edge's normal.
        run = (at[heads] - at[tails])[:, None]
        offset, reach = at - (at[heads] + at[tails])[:, None] / 2, sizes + 0.08
        normal = run[..., ::-1] * [1, -1]
        meets = (abs(offset) < abs(run) / 2 + reach).all(axis=2)
        meets &= abs((offset * normal).sum(axis=2)) < (abs(normal) * reach).sum(axis=2)
        return float(1000 * overlaps + 10 * (meets & is_other).sum() + (run**2).sum() / 8)

    def moves(k: int) -> Iterator[Floats]:
        """The centres with this vertex moved between its parents and children, or swapped."""
        yield centres
        room = max(WIDTH / 2 - sizes[k, 0], 0)
        top = centres[tails[heads == k], 1].min(initial=np.inf)
        bottom = centres[heads[tails == k], 1].max(initial=-np.inf)
        for y in levels[(bottom < levels) & (levels < top)]:
            for x in np.linspace(-room, room, 15):
                yield np.where((each == k)[:, None], [x, y], centres)
        for other in np.flatnonzero(centres[:, 1] == centres[k, 1]).tolist():
            swapped = centres.copy()
            swapped[[k, other]] = centres[[other, k]]
            if (abs(swapped[[k, other], 0]) + sizes[[k, other], 0] <= WIDTH / 2).all():
                yield swapped

    for k in [*range(len(vertices))] * _PASSES:
        centres = min(moves(k), key=cost)
    return dict(zip(vertices, centres, strict=True))
