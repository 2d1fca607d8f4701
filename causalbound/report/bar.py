"""Intervals drawn on one scale about the value that means no effect."""

import math
from collections.abc import Sequence

from causalbound.report.numbers import NOISE, without_noise

# Cells on each side of the centre.
HALF = 5


def bars(intervals: Sequence[tuple[float, float]], ratio: bool, ascii_only: bool) -> list[str]:
    """A bar for each interval, which touches the centre only if the interval holds that value.

    Ratios are on a log scale about 1.
    """
    track, full, left, right = ".=<>" if ascii_only else "·━◀▶"
    scaled = [
        without_noise(*(map(_log, interval) if ratio else interval)) for interval in intervals
    ]
    reach = max((abs(end) for ends in scaled for end in ends if math.isfinite(end)), default=0) or 1

    def cell(end: float, nearest: int) -> int:
        distance = max(nearest, round(HALF * min(abs(end) / reach, 1))) if end else 0
        return HALF + int(math.copysign(distance, end))

    drawn = []
    for lower, upper in scaled:
        nearest = 1 if lower <= 0 <= upper else 2
        first, last = cell(lower, nearest), cell(upper, nearest)
        cells = [full if first <= i <= last else track for i in range(2 * HALF + 1)]
        cells[HALF] = "1" if ratio else "0"
        if lower == -math.inf and not ratio:
            cells[0] = left
        if upper == math.inf:
            cells[-1] = right
        drawn.append("".join(cells))
    return drawn


def _log(value: float) -> float:
    if value <= 0:
        return -math.inf
    return math.log(value) if abs(value - 1) > NOISE else 0.0
