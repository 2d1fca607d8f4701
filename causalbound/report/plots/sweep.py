"""The panel of one query's sweep: its bounds, their confidence band, and where each breaks down."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from causalbound.arrays import Floats
from causalbound.report import wording
from causalbound.report.plots.canvas import BLUE, FAINT, GREY, INK, ORANGE, PALE, UNPROVEN, label
from causalbound.report.plots.scale import AxisScale, ends_of, numeral, span
from causalbound.results.bound import Bound, BoundResult


def draw(axes: Axes, answer: Bound, result: BoundResult) -> dict[str, Artist]:
    """Draws the panel, and returns its entries for the legend."""
    points, legend = answer.sweep or (), dict[str, Artist]()
    if not points:
        axes.set_axis_off()
        axes.text(0, 0.9, answer.status.replace("_", " "), color=ORANGE)
        return legend
    nothing, null = (math.nan, math.nan), answer.no_effect
    xs = np.array([point.value for point in points])
    ends = np.array([ends_of(point.lower, point.upper) or nothing for point in points])
    band = np.array([ends_of(point.ci_lower, point.ci_upper) or nothing for point in points])
    scale = AxisScale.around([null, *ends.ravel(), *band.ravel()], wording.is_ratio(answer))
    scale.apply(axes, "y")
    AxisScale.around(xs).apply(axes, "x")
    axes.set_xlabel(label(result.swept or "", 45))
    axes.axhline(null, color=GREY, linewidth=0.7)
    if not np.isnan(band).all():
        limits = np.clip(band, scale.low, scale.high).T
        name = wording.confidence(result.ci_level)
        legend[name] = axes.fill_between(xs, *limits, color=FAINT, linewidth=0)
    shown = np.clip(ends, scale.low, scale.high)
    name = "estimated bounds" if answer.estimator == "cross-fit" else "bounds"
    legend[name] = axes.fill_between(xs, *shown.T, color=PALE, linewidth=0)
    for given, side, arrowhead in zip(ends.T, shown.T, "v^", strict=True):
        legend |= _curve(axes, answer, xs, given, side, arrowhead)
    if (is_empty := np.isnan(ends[:, 0])).any():
        crosses = axes.plot(xs[is_empty], np.full(is_empty.sum(), null), "x", color=INK, ms=4)
        legend["falsified or undefined"] = crosses[0]
    return legend | _breakdowns(axes, answer)


def _curve(
    axes: Axes, answer: Bound, xs: Floats, given: Floats, shown: Floats, arrowhead: str
) -> dict[str, Artist]:
    """Draws one bound, where `shown` is `given` clipped to the panel, and returns its legend."""
    points, legend = answer.sweep or (), dict[str, Artist]()
    inside = np.where(given == shown, shown, math.nan)
    axes.plot(xs, inside, color=BLUE, lw=1.2, marker="o", ms=2.5 * (len(xs) <= 30))
    off = "unbounded" if np.isinf(given).any() else "down to 0"
    verdicts = np.array([wording.verdict(wording.step(answer, point)) for point in points])
    marks: dict[str, tuple[Any, dict[str, Any]]] = {
        off: (given != shown, {"marker": arrowhead, "mew": 0, "clip_on": False}),
        "data moved onto the model": ([bool(p.fitted) for p in points], {"mfc": "white"}),
        UNPROVEN: (verdicts == "not sharp", {"marker": "s", "color": ORANGE, "ms": 3}),
    }
    for name, (applies, style) in marks.items():
        if (at := applies & ~np.isnan(shown)).any():
            style = {"marker": "o", "color": BLUE, "ms": 4, "linestyle": "", **style}
            legend[name] = axes.plot(xs[at], shown[at], **style)[0]
    return legend


def _breakdowns(axes: Axes, answer: Bound) -> dict[str, Artist]:
    """Draws each breakdown value, with its number above the panel, where it covers no curve."""
    legend: dict[str, Artist] = {}
    marks: list[tuple[float, str, str]] = []
    if (x := answer.breakdown) is not None:
        legend["breakdown value"] = axes.axvline(x, color=ORANGE, linewidth=0.9, linestyle="--")
        marks.append((x, numeral(x), ORANGE))
    elif answer.breakdown_bracket:
        low, high = sorted(answer.breakdown_bracket)
        name = "breakdown value lies here"
        legend[name] = axes.axvspan(low, high, color=ORANGE, alpha=0.18, linewidth=0)
        marks.append(((low + high) / 2, span(low, high), ORANGE))
    if (x := answer.ci_breakdown) is not None:
        name = "breakdown of the confidence interval"
        legend[name] = axes.axvline(x, color=INK, linewidth=0.9, linestyle=":")
        marks.append((x, numeral(x), INK))
    # Two numbers face away from each other, however close their lines are.
    sides = [("center", 0)] if len(marks) == 1 else [("right", -2), ("left", 2)]
    for (x, text, color), (side, shift) in zip(sorted(marks), sides, strict=False):
        top = axes.get_xaxis_transform()
        axes.annotate(text, (x, 1), (shift, 3), top, "offset points", color=color, ha=side)
    return legend
