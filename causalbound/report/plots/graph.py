"""The causal diagram: in layers from left to right if that fits the page, and else in a ring."""

import itertools
import math
from typing import TypeAlias

import numpy as np
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from causalbound.arrays import Floats
from causalbound.problem.graph import Graph
from causalbound.report.plots.canvas import GREY, INK, WIDTH, Canvas, label

MAX_NODES = 40
_MAX_LAYER = 8
_BENDS = [sign * bend for bend in (0.0, 0.15, 0.25, 0.35, 0.45, 0.6, 0.8) for sign in (-1, 1)]
_PAD = 0.07

# A variable, or a latent with more than two children.
Node: TypeAlias = str | frozenset[str]


def draw(graph: Graph, covariates: tuple[str, ...], canvas: Canvas) -> None:
    names = [name for name in graph.order if name not in covariates]
    if len(names) > MAX_NODES:
        canvas.line(f"The graph has {len(names):,} variables, too many to draw.", color=GREY)
    elif names:
        latents = [among for latent in graph.latents if len(among := latent & {*names}) > 1]
        wide = [latent for latent in latents if len(latent) > 2]
        parents: dict[Node, list[Node]] = {latent: [] for latent in wide}
        for name in names:
            parents[name] = [parent for parent in graph.parents[name] if parent in names]
            parents[name] += [latent for latent in wide if name in latent]
        pairs = [sorted(latent, key=names.index) for latent in latents if len(latent) == 2]
        _diagram(parents, pairs, canvas)
    if covariates:
        canvas.line(f"Parents of every variable, not drawn: {', '.join(covariates)}.", color=GREY)


def _diagram(parents: dict[Node, list[Node]], pairs: list[list[str]], canvas: Canvas) -> None:
    texts = {node: label(node, 20) if isinstance(node, str) else "" for node in parents}
    halves = {
        node: np.maximum(np.array(canvas.measure(text)) / 2 + _PAD, 0.13)
        if text
        else np.full(2, 0.07)
        for node, text in texts.items()
    }
    places = _layers(parents, halves) or _ring(parents, halves)
    edges: list[tuple[Node, Node, str]] = [(p, c, "-|>") for c in parents for p in parents[c]]
    edges += [(first, second, "<|-|>") for first, second in pairs]
    bends = [_bend(a, b, heads == "<|-|>", places, halves) for a, b, heads in edges]
    points = [places[node] + side * halves[node] for node in places for side in (-1, 1)]
    points += [
        _arc(places[a], places[b], bend) for (a, b, _), bend in zip(edges, bends, strict=True)
    ]
    low, high = np.vstack(points).min(axis=0) - 0.05, np.vstack(points).max(axis=0) + 0.05
    width, height = high - low
    axes = canvas.axes(height, (WIDTH - width) / 2, width)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    boxes = {}
    for node, (x, y) in places.items():
        half, shape = halves[node], f"round,pad=0,rounding_size={min(0.13, *halves[node])}"
        box = FancyBboxPatch(
            (x - half[0], y - half[1]), 2 * half[0], 2 * half[1], shape, lw=0.8, zorder=2
        )
        box.set(
            facecolor="white" if texts[node] else "#dddddd", edgecolor=INK if texts[node] else GREY
        )
        boxes[node] = axes.add_patch(box)
        axes.text(x, y, texts[node], ha="center", va="center", zorder=3)
    for (a, b, heads), bend in zip(edges, bends, strict=True):
        ends = tuple(places[a]), tuple(places[b])
        arrow = FancyArrowPatch(*ends, arrowstyle=heads, connectionstyle=f"arc3,rad={bend}")
        arrow.set(patchA=boxes[a], patchB=boxes[b], mutation_scale=9, linewidth=0.8, color=INK)
        if heads == "<|-|>" or not isinstance(a, str):
            arrow.set(color=GREY, linestyle=(0, (4, 2.5)))
        axes.add_patch(arrow)
    canvas.skip(height + 0.2)


def _layers(parents: dict[Node, list[Node]], halves: dict[Node, Floats]) -> dict[Node, Floats]:
    """Empty if they do not fit."""
    children = {node: [c for c in parents if node in parents[c]] for node in parents}
    depth: dict[Node, int] = {}
    for node in parents:
        depth[node] = max((depth[p] + 1 for p in parents[node] if isinstance(p, str)), default=0)
    for node in parents:
        if not parents[node] and children[node]:
            depth[node] = min(depth[child] for child in children[node]) - 1
    layers = [[node for node in parents if depth[node] == d] for d in sorted({*depth.values()})]
    widths = [2 * max(halves[node][0] for node in layer) for layer in layers]
    gap = min(0.75, (WIDTH - sum(widths)) / max(len(layers) - 1, 1))
    if gap < 0.3 or max(map(len, layers)) > _MAX_LAYER:
        return {}
    step = 2 * max(half[1] for half in halves.values()) + 0.28
    heights = dict.fromkeys(parents, 0.0)
    # Each layer is ordered by where its neighbours are, which undoes most crossings.
    for near, sweep in ((parents, layers), (children, layers[::-1]), (parents, layers)):
        for layer in sweep:
            wanted = {n: np.mean([heights[other] for other in near[n] or [n]]) for n in layer}
            for place, node in enumerate(sorted(layer, key=lambda n: -wanted[n])):
                heights[node] = step * ((len(layer) - 1) / 2 - place)
    lefts = np.cumsum([0, *widths]) + gap * np.arange(len(widths) + 1)
    return {
        node: np.array([left + width / 2, heights[node]])
        for layer, left, width in zip(layers, lefts, widths, strict=False)
        for node in layer
    }


def _ring(parents: dict[Node, list[Node]], halves: dict[Node, Floats]) -> dict[Node, Floats]:
    """Clockwise in causal order, on the least ellipse that keeps neighbours apart."""
    room = 2 * np.max(list(halves.values()), axis=0) + 0.25
    angles = np.linspace(math.pi, -math.pi, 1000)
    for radius in itertools.count(1.2, 0.1):
        across = min(1.3 * radius, (WIDTH - room[0]) / 2)
        ring = np.column_stack([across * np.cos(angles), radius * np.sin(angles)])
        # Lengths count in boxes, so that nodes stand closer where they stack.
        along = np.cumsum((np.abs(np.diff(ring, axis=0)) / room).max(axis=1))
        if along[-1] >= 1.15 * len(parents):
            break
    stops = np.searchsorted(along, along[-1] * np.arange(len(parents)) / len(parents))
    return dict(zip(parents, ring[stops], strict=True))


def _bend(
    a: Node, b: Node, is_curved: bool, places: dict[Node, Floats], halves: dict[Node, Floats]
) -> float:
    """The least bend with which an edge passes the other nodes best."""
    others = [node for node in places if node not in (a, b)]

    def hits(bend: float) -> int:
        arc = _arc(places[a], places[b], bend)
        return sum(1 for n in others if (abs(arc - places[n]) < halves[n] + 0.06).all(1).any())

    # A dashed arc is never straight, so that it shows beside an arrow between the same two.
    least = min(0.45, 0.5 / float(np.hypot(*(places[a] - places[b])))) if is_curved else 0.0
    options = [bend for bend in _BENDS if abs(bend) >= least]
    return min(options if is_curved else [-bend for bend in options], key=hits)


def _arc(start: Floats, end: Floats, bend: float) -> Floats:
    """Points of the curve that Matplotlib calls arc3."""
    control = (start + end) / 2 + bend * (end - start)[::-1] * [1, -1]
    t = np.linspace(0, 1, 60)[:, None]
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end)
