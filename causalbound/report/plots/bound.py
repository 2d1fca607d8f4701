"""The figure of `bound`: the graph, and each query's interval or its band over a sweep."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist

from causalbound.report import wording
from causalbound.report.plots import graph, sweep
from causalbound.report.plots.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    UNPROVEN,
    WIDTH,
    Canvas,
    label,
)
from causalbound.report.plots.scale import AxisScale, ends_of, numeral, span
from causalbound.results.bound import Bound, BoundResult

MAX_ROWS = 60
# The name in the legend, and the colour, of an interval with each verdict.
_BARS = {
    "identified": ("sharp bounds", BLUE),
    "sharp": ("sharp bounds", BLUE),
    "estimated": ("estimated bounds", INK),
    "not sharp": (UNPROVEN, ORANGE),
}


def draw(result: BoundResult, canvas: Canvas) -> None:
    if result.inputs and result.inputs.graph:
        graph.draw(result.inputs.graph, result.inputs.covariates, canvas)
    legend: dict[str, Artist] = {}
    if result.swept:
        panels = canvas.panels(list(map(wording.full_title, result.queries)))
        for axes, answer in zip(panels, result.queries, strict=False):
            legend |= sweep.draw(axes, answer, result)
    else:
        shown = result.queries[:MAX_ROWS]
        left = max(canvas.measure(_label(answer))[0] for answer in shown) + 0.25
        for rows in wording.by_query(shown) if result.scenarios else _by_scale(shown):
            if result.scenarios:
                canvas.heading(wording.title(rows[0]))
            legend |= _intervals(rows, left, result.ci_level, canvas)
        canvas.left_out(len(result.queries) - len(shown))
    if legend:
        canvas.legend(legend)
    if result.inputs:
        assumed = wording.assumptions(result.inputs)
        given = wording.parameters(result.inputs, but=result.swept)
        caption = [f"Assumes {'; '.join(assumed)}."] if assumed else []
        caption += [f"Scenario {line}." for line in wording.scenarios(result)]
        caption += [f"Given {', '.join(given)}."] if given else []
        for line in caption:
            canvas.line(line, color=GREY)
            canvas.skip(-0.08)


def _by_scale(answers: Sequence[Bound]) -> list[list[Bound]]:
    """The answers that share an axis: differences and probabilities, and then ratios."""
    groups = ([a for a in answers if wording.is_ratio(a) == is_log] for is_log in (False, True))
    return [group for group in groups if group]


def _label(answer: Bound) -> str:
    return label(answer.scenario or wording.title(answer), 36)


def _intervals(
    rows: Sequence[Bound], left: float, level: float | None, canvas: Canvas
) -> dict[str, Artist]:
    """Draws the answers on one axis, and returns their entries for the legend."""
    bounds = [ends_of(answer.lower, answer.upper) for answer in rows]
    bands = [ends_of(answer.ci_lower, answer.ci_upper) for answer in rows]
    answered = [answer for answer in rows if answer.lower is not None]
    null = float(bool(answered) and all(map(wording.is_ratio, answered)))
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
        if band:
            legend[wording.confidence(level)] = bar(band, y, PALE, 9)
            remark(f"({span(*band)})", y - 0.065, GREY)
        if not ends:
            remark(answer.status.replace("_", " ") if answer.message else "no model", y, ORANGE)
            continue
        if answer.identified and np.isfinite(ends).all():
            legend["identified"] = axes.plot(scale.clip(ends[0]), y, "o", color=BLUE, ms=5)[0]
        else:
            name, color = _BARS[wording.verdict(answer)]
            legend[name] = bar(ends, y, color, 3.5)
            # A narrow interval would otherwise not show.
            inside = [end for end in ends if end == scale.clip(end)]
            axes.plot(inside, [y] * len(inside), "|", color=color, ms=7, mew=1)
        if wording.verdict(answer) == "not sharp" and answer.inner:
            legend["reached by models that fit"] = bar(answer.inner, y, INK, 1.2)
        remark(
            numeral(ends[0]) if wording.is_point(answer) else span(*ends),
            y + 0.065 * bool(band),
            INK,
        )
    return legend
