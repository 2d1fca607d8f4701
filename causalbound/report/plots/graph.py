"""The causal diagram."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from causalbound.arrays import Floats
from causalbound.problem.graph import Graph
from causalbound.report.plots import placement
from causalbound.report.plots.canvas import GREY, INK, WIDTH, Canvas, label
from causalbound.report.plots.placement import Points, Vertex

MAX_NODES = 40
# So many variables with the same neighbours, such as measured confounders, share one box.
LEAST_SHARING = 4
_BENDS = [sign * bend for bend in (0.0, 0.08, 0.15, 0.25, 0.35, 0.45, 0.6, 0.8) for sign in (-1, 1)]
_PAD = 0.07


def draw(graph: Graph, covariates: tuple[str, ...], canvas: Canvas) -> None:
    texts = _boxes(graph, [name for name in graph.order if name not in covariates])
    names = list(texts)
    if len(names) > MAX_NODES:
        canvas.line(f"The graph has {len(graph.order):,} variables, too many to draw.", color=GREY)
    elif names:
        among = dict.fromkeys(latent & {*names} for latent in graph.latents)
        wide = [latent for latent in among if len(latent) > 2]
        parents: dict[Vertex, list[Vertex]] = {latent: [] for latent in wide}
        for name in names:
            parents[name] = [parent for parent in graph.parents[name] if parent in texts]
            parents[name] += [latent for latent in wide if name in latent]
        halves: Points = {latent: np.full(2, _PAD) for latent in wide}
        for name, text in texts.items():
            halves[name] = np.maximum(np.array(canvas.measure(text)) / 2 + _PAD, 0.13)
        places = placement.as_drawn(graph.positions, parents, halves)
        edges: list[tuple[Vertex, Vertex, str]]
        edges = [(parent, child, "-|>") for child in parents for parent in parents[child]]
        pairs = (sorted(latent, key=names.index) for latent in among if len(latent) == 2)
        edges += [(first, second, "<|-|>") for first, second in pairs]
        _diagram(texts, edges, places or placement.in_layers(parents, halves), halves, canvas)
    if covariates:
        canvas.line(f"Covariates, not drawn: {', '.join(covariates)}.", color=GREY)


def _boxes(graph: Graph, names: Sequence[str]) -> dict[str, str]:
    """The text of each box, by its first variable, in causal order."""
    alike: dict[Hashable, list[str]] = {}
    for name in names:
        has_latent = any(name in latent for latent in graph.latents)
        # A variable that the user has placed, or that shares a latent, keeps its own box.
        own = name if has_latent or name in graph.positions else None
        alike.setdefault((graph.parents[name], graph.children[name], own), []).append(name)
    texts = {name: label(name, 20) for name in names}
    for first, *others in alike.values():
        if 1 + len(others) >= LEAST_SHARING:
            texts[first] = label(", ".join([first, *others]), 34, 12)
            for name in others:
                del texts[name]
    return texts


def _diagram(
    texts: dict[str, str],
    edges: Sequence[tuple[Vertex, Vertex, str]],
    places: Points,
    halves: Points,
    canvas: Canvas,
) -> None:
    """Draws the boxes, and the edges, each of which is two ends and Matplotlib's arrow style."""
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
        boxes[node] = axes.add_patch(box)
        if isinstance(node, str):
            # An edge that has to pass behind a box shows through, and does not seem to end there.
            box.set(facecolor=(1, 1, 1, 0.75), edgecolor=INK)
            axes.text(x, y, texts[node], ha="center", va="center", zorder=3)
        else:
            box.set(facecolor="#dddddd", edgecolor=GREY)
    for (a, b, heads), bend in zip(edges, bends, strict=True):
        ends = tuple(places[a]), tuple(places[b])
        arrow = FancyArrowPatch(*ends, arrowstyle=heads, connectionstyle=f"arc3,rad={bend}")
        arrow.set(patchA=boxes[a], patchB=boxes[b], mutation_scale=9, linewidth=0.8, color=INK)
        if heads == "<|-|>" or not isinstance(a, str):
            arrow.set(color=GREY, linestyle=(0, (4, 2.5)))
        axes.add_patch(arrow)
    canvas.skip(height + 0.2)


def _bend(a: Vertex, b: Vertex, is_curved: bool, places: Points, halves: Points) -> float:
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
