"""The figure of `posterior`: each query's histogram, between the bands of its bounds."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from causalbound.arrays import Floats
from causalbound.report import wording
from causalbound.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALE, Canvas
from causalbound.report.plots.scale import AxisScale, numeral
from causalbound.results.posterior import Posterior, PosteriorResult

_BINS = 48
# Values that span more than this factor, and are not all probabilities, get a log scale.
_WIDE = 20


def draw(result: PosteriorResult, canvas: Canvas) -> None:
    legend: dict[str, Artist] = {}
    panels = canvas.panels([wording.full_title(answer) for answer in result.queries])
    for axes, answer in zip(panels, result.queries, strict=False):
        legend |= _panel(axes, answer)
    if legend:
        canvas.legend(legend)
    answered = [answer for answer in result.queries if answer.value]
    caption = "The default prior" if result.alpha is None else f"Dirichlet({result.alpha:g}) prior"
    if share := max(answer.prior_share or 0 for answer in answered):
        caption += f", with up to {float(f'{100 * share:.2g}'):g}% of a stratum's weight"
    if not all(answer.identified for answer in answered):
        caption += (
            ". Where a value lies between its bounds comes from the prior, at any sample size"
        )
    if any(answer.from_margins for answer in answered):
        caption += ". The orange bounds use only each world's margin of the data"
    canvas.line(f"{caption}.", color=GREY)


def _panel(axes: Axes, answer: Posterior) -> dict[str, Artist]:
    if answer.samples is None:
        axes.set_axis_off()
        axes.text(0, 0.9, answer.status.replace("_", " "), color=ORANGE)
        return {}
    value, prior = answer.samples.value, answer.samples.prior
    bands = answer.bounds
    first, last = np.quantile(value, [0.001, 0.999], method="nearest").tolist()
    marks = [
        first,
        last,
        *(end for b in bands for end in (b.q025, b.q975)),
        *(answer.plug_in or ()),
    ]
    is_log = min(marks) >= 0 and first > 0 and max(marks) > max(1, _WIDE * min(marks))
    scale = AxisScale.around(marks, is_log)
    scale.apply(axes, "x")
    axes.set(yticks=[], ylabel="density")
    legend: dict[str, Artist] = {}
    heights, edges = _histogram(value, first, last, scale)
    legend["posterior"] = axes.stairs(
        heights, edges, fill=True, facecolor=PALE, edgecolor=BLUE, lw=0.6, zorder=3
    )
    top = heights.max()
    if len(prior):
        outline = _histogram(
            prior, scale.low, scale.high, scale, min(_BINS // 2, 3 + len(prior) // 40)
        )
        legend["prior"] = axes.stairs(*outline, baseline=None, color=INK, lw=0.7, zorder=4)
        top = np.clip(outline[0].max(), top, 2 * top)
    axes.set_ylim(0, 1.12 * top)
    for band in bands:
        low, middle, high = map(scale.clip, (band.q025, band.median, band.q975))
        if low < high:
            legend["95% of a bound's posterior"] = axes.axvspan(
                low, high, color=ORANGE, alpha=0.18, linewidth=0
            )
        if middle == band.median:
            legend["median of a bound"] = axes.axvline(middle, color=ORANGE, lw=1.1, zorder=5)
        else:
            side, text = (0, "← {}") if middle == scale.low else (1, "{} →")
            mark = axes.text(0.01 + 0.98 * side, 0.92, text.format(numeral(band.median)))
            mark.set(transform=axes.transAxes, ha=("left", "right")[side], color=ORANGE)
    if ends := [end for end in answer.plug_in or () if end == scale.clip(end)]:
        style: dict[str, Any] = {"color": INK, "ms": 5, "clip_on": False, "zorder": 6}
        legend["estimate without a prior"] = axes.plot(ends, [0] * len(ends), "^", **style)[0]
    return legend


def _histogram(
    draws: Floats, low: float, high: float, scale: AxisScale, bins: int = _BINS
) -> tuple[Floats, Floats]:
    """The bars' heights and edges. Heights are densities on the axis as it is drawn."""
    if high - low <= 1e-9 * abs(high):
        low, high = scale.low, scale.high
    edges = (np.geomspace if scale.is_log else np.linspace)(low, high, bins + 1)
    widths = np.diff(np.log(edges) if scale.is_log else edges)
    return np.histogram(draws, edges)[0] / len(draws) / widths, edges
