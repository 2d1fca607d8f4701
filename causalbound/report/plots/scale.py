"""An axis for values that may be infinite, or span many orders of magnitude."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from causalbound.report.numbers import without_noise


@dataclass(frozen=True)
class AxisScale:
    low: float
    high: float
    is_log: bool

    @staticmethod
    def around(values: Iterable[float], is_log: bool = False) -> "AxisScale":
        """A scale that holds the values, with more room on a side where one is infinite."""
        known = (value for value in values if not math.isnan(value))
        given = [(math.log10(v) if v > 0 else -math.inf) if is_log else v for v in known]
        finite = [value for value in given if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        reach = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
        low -= reach * (0.4 if -math.inf in given else 0.06)
        high += reach * (0.4 if math.inf in given else 0.06)
        return AxisScale(10**low, 10**high, True) if is_log else AxisScale(low, high, False)

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def apply(self, axes: Axes, name: str) -> None:
        """Sets the limits and ticks of the axis that is named "x" or "y"."""
        axes.set(**{f"{name}scale": "log" if self.is_log else "linear"})
        axes.set(**{f"{name}lim": (self.low, self.high)})
        axis = axes.xaxis if name == "x" else axes.yaxis
        ratio = self.high / self.low if self.is_log else 1
        if ratio < 3:
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        else:
            steps = (1, 1.5, 2, 3, 5, 7) if ratio < 10 else (1, 2, 5) if ratio < 300 else (1,)
            axis.set_major_locator(LogLocator(subs=steps, numticks=7))
        axis.set_major_formatter(FuncFormatter(lambda value, _: numeral(round(value, 14), 8)))
        axis.set_minor_formatter(NullFormatter())


def ends_of(lower: float | None, upper: float | None) -> tuple[float, ...]:
    """Both ends as they are drawn, or nothing if there is no interval."""
    return () if lower is None or upper is None else without_noise(lower, upper)


def numeral(value: float, digits: int = 3, rounding: str = ROUND_HALF_EVEN) -> str:
    # The first rounding drops the noise of floating point, which would push an end out.
    rounded = float(Context(digits, rounding).create_decimal(f"{value:.11g}")) + 0.0
    return f"{rounded:,.10g}".replace("inf", "∞").replace("-", "\N{MINUS SIGN}")


def span(lower: float, upper: float) -> str:
    """The interval as short text, with its ends rounded outward."""
    width, digits = upper - lower, 3
    if 0 < width < math.inf:  # Enough to show two digits of the width.
        digits = min(max(3, 2 + math.ceil(math.log10(max(-lower, upper) / width))), 8)
    return f"{numeral(lower, digits, ROUND_FLOOR)} to {numeral(upper, digits, ROUND_CEILING)}"
