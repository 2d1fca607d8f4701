"""The figure of `bound`: the graph, and each query's interval or its band over a sweep."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from causalbound.report.numbers import NOISE, without_noise
from causalbound.report.page import row
from causalbound.report.plots import graph
from causalbound.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALE, WIDTH, Canvas, label
from causalbound.report.plots.scale import AxisScale, numeral, span
from causalbound.results.bound import Bound, BoundResult

MAX_ROWS = 60
_UNPROVEN = "valid, not proven sharp"


def draw(result: BoundResult, canvas: Canvas) -> None:
    if result.inputs and result.inputs.graph:
        graph.draw(result.inputs.graph, result.inputs.covariates, canvas)
    legend: dict[str, Artist] = {}
    if result.swept:
        panels = canvas.panels([row(answer).label for answer in result.queries])
        for axes, answer in zip(panels, result.queries, strict=False):
            legend |= _sweep(axes, answer, result.swept)
    else:
        shown = result.queries[:MAX_ROWS]
        left = max(canvas.measure(_label(answer))[0] for answer in shown) + 0.15
        for is_ratio in (False, True):
            if rows := [answer for answer in shown if _is_ratio(answer) == is_ratio]:
                legend |= _intervals(rows, left, result.ci_level, canvas)
        canvas.left_out(len(result.queries) - len(shown))
    if legend:
        canvas.legend(legend)
    if result.inputs and result.inputs.assumptions:
        given = (f"{k} = {v:g}" for k, v in result.inputs.parameters.items() if k != result.swept)
        canvas.line(f"Assumes {'; '.join([*result.inputs.assumptions, *given])}.", color=GREY)


def _is_ratio(answer: Bound) -> bool:
    lowers = (answer.lower, *(point.lower for point in answer.sweep or ()))
    return answer.no_effect == 1 and all((lower or 0) > -NOISE for lower in lowers)


def _label(answer: Bound) -> str:
    return label(row(answer).label, 36)


def _ends(lower: float | None, upper: float | None) -> tuple[float, ...]:
    return () if lower is None or upper is None else without_noise(lower, upper)


def _intervals(
    rows: Sequence[Bound], left: float, level: float | None, canvas: Canvas
) -> dict[str, Artist]:
    bounds = [_ends(answer.lower, answer.upper) for answer in rows]
    bands = [_ends(answer.ci_lower, answer.ci_upper) for answer in rows]
    null = float(_is_ratio(rows[0]))
    scale = AxisScale.around([null, *(end for ends in bounds + bands for end in ends)], bool(null))
    labels = list(map(_label, rows))
    heights = np.array(
        [
            0.13 * max(len(t.splitlines()), 1 + bool(b)) + 0.12
            for t, b in zip(labels, bands, strict=True)
        ]
    )
    middles = heights / 2 - np.cumsum(heights)
    axes = canvas.axes(heights.sum(), left, WIDTH - left - 1.3)
    canvas.skip(heights.sum() + 0.35)
    scale.apply(axes, "x")
    axes.set_ylim(-heights.sum(), 0)
    axes.set_yticks(middles, labels)
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color="#ececec", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.axvline(null, color=GREY, linewidth=0.7)
    legend: dict[str, Artist] = {}

    def bar(ends: Sequence[float], y: float, color: str, width: float) -> Artist:
        xs = list(map(scale.clip, ends))
        for end, x, marker in zip(ends, xs, "<>", strict=True):
            if end != x:
                axes.plot(x, y, marker, color=color, ms=width + 4, mew=0, clip_on=False, zorder=4)
        return axes.plot(xs, [y, y], color=color, lw=width, solid_capstyle="butt")[0]

    def remark(text: str, y: float, color: str) -> None:
        axes.text(1.04, y, text, transform=axes.get_yaxis_transform(), va="center", color=color)

    for answer, ends, band, y in zip(rows, bounds, bands, middles, strict=True):
        if band and level:
            legend[f"{100 * level:g}% confidence interval"] = bar(band, y, PALE, 9)
            remark(f"({span(*band)})", y - 0.065, GREY)
        if not ends:
            remark(answer.status.replace("_", " ") if answer.message else "no model", y, ORANGE)
            continue
        if answer.identified:
            legend["identified"] = axes.plot(scale.clip(ends[0]), y, "o", color=BLUE, ms=5)[0]
        else:
            name, color = ("sharp bounds", BLUE) if answer.sharp else (_UNPROVEN, ORANGE)
            legend[name] = bar(ends, y, color, 3.5)
            # A narrow interval would otherwise not show.
            inside = [end for end in ends if end == scale.clip(end)]
            axes.plot(inside, [y] * len(inside), "|", color=color, ms=7, mew=1)
        if not answer.sharp and answer.inner:
            legend["reached by models that fit"] = bar(answer.inner, y, INK, 1.2)
        remark(numeral(ends[0]) if answer.identified else span(*ends), y + 0.065 * bool(band), INK)
    return legend


def _sweep(axes: Axes, answer: Bound, name: str) -> dict[str, Artist]:
    points, legend = answer.sweep or (), dict[str, Artist]()
    if not points:
        axes.set_axis_off()
        axes.text(0, 0.9, answer.status.replace("_", " "), color=ORANGE)
        return legend
    found = [_ends(point.lower, point.upper) for point in points]
    null = answer.no_effect
    scale = AxisScale.around([null, *(end for ends in found for end in ends)], _is_ratio(answer))
    xs = np.array([point.value for point in points])
    ends = np.array([each or (math.nan, math.nan) for each in found])
    shown = np.clip(ends, scale.low, scale.high)
    scale.apply(axes, "y")
    AxisScale.around(xs).apply(axes, "x")
    axes.set_xlabel(label(name, 45))
    axes.axhline(null, color=GREY, linewidth=0.7)
    legend["bounds"] = axes.fill_between(xs, *shown.T, color=PALE, linewidth=0)
    is_loose = np.array([point.sharp is False for point in points])
    is_moved = np.array([bool(point.fitted) for point in points])
    for given, side, marker in zip(ends.T, shown.T, "v^", strict=True):
        inside = np.where(given == side, side, math.nan)
        axes.plot(xs, inside, color=BLUE, lw=1.2, marker="o", ms=2.5 * (len(xs) <= 30))
        if (is_off := (given != side) & ~np.isnan(side)).any():
            style: dict[str, Any] = {"color": BLUE, "ms": 3.5, "mew": 0, "clip_on": False}
            arrows = axes.plot(xs[is_off], side[is_off], marker, **style)
            legend["unbounded" if np.isinf(given).any() else "down to 0"] = arrows[0]
        if is_moved.any():
            rings = axes.plot(xs[is_moved], side[is_moved], "o", color=BLUE, mfc="white", ms=4)
            legend["data moved onto the model"] = rings[0]
        if is_loose.any():
            legend[_UNPROVEN] = axes.plot(xs[is_loose], side[is_loose], "s", color=ORANGE, ms=3)[0]
    if (is_empty := np.isnan(ends[:, 0])).any():
        crosses = axes.plot(xs[is_empty], np.full(is_empty.sum(), null), "x", color=INK, ms=4)
        legend["falsified or undefined"] = crosses[0]
    if (x := answer.breakdown) is not None:
        legend["breakdown value"] = axes.axvline(x, color=ORANGE, linewidth=0.9, linestyle="--")
        sign, edge = (1, "left") if x <= xs.mean() else (-1, "right")
        at, offset = axes.get_xaxis_transform(), "offset points"
        mark = axes.annotate(numeral(x), (x, 0.5), (4 * sign, 0), at, offset, color=ORANGE, ha=edge)
        mark.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 1})
    return legend
