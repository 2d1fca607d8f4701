"""A number's law over its levels, from its regression and the residuals' own distribution."""

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.problem.knots import Knots

# The residuals are reduced to so many points, and means and scales are rounded to so many values.
_RESIDUALS, _MEANS, _SCALES = 200, 256, 8
# This much of a law is spread over all levels. One without mass would get any multiplier at all.
_SPREAD = 1e-4


class ShiftedLaws:
    """The laws of `mean + scale * residual`, for one context's predictions."""

    def __init__(self, knots: Knots, means: Floats, scales: Floats, residuals: Floats) -> None:
        blocks = np.array_split(np.sort(residuals), min(_RESIDUALS, len(residuals)))
        # Means of blocks keep the weight of a long tail, which quantiles would lose.
        points, sizes = np.array([(block.mean(), len(block)) for block in blocks]).T
        sizes /= sizes.sum()
        mean, centres = _rounded(means, _MEANS)
        scale, widths = _rounded(scales, _SCALES)
        pairs, self._place = np.unique(mean * _SCALES + scale, return_inverse=True)
        centre, width = centres[pairs // _SCALES, None], widths[pairs % _SCALES, None]
        shares = knots.shares((centre + width * (points - points @ sizes)).ravel())
        (pair, point), levels = np.divmod(shares.row, len(points)), shares.shape[1]
        table = sum_by(
            shares.column * len(pairs) + pair, shares.value * sizes[point], levels * len(pairs)
        )
        is_closed = ~np.isin(np.arange(levels), knots.open_levels)
        spread = (_SPREAD / is_closed.sum() * is_closed)[:, None]
        self._table = (1 - _SPREAD) * table.reshape(levels, len(pairs)) + spread

    def at(self, pieces: Ints) -> Floats:
        """The probability of each level, with a column for each piece."""
        return np.asarray(self._table[:, self._place[pieces]])


def _rounded(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The group of each value, and each group's mean. Groups are narrow where values are dense."""
    sample = values[:: len(values) // (50 * count) + 1]
    edges = np.quantile(sample, np.linspace(0, 1, count + 1)[1:-1])
    even = np.linspace(values.min(), values.max(), count + 1)[1:-1]
    group = np.searchsorted(np.sort(np.append(edges[::2], even[1::2])), values)
    return group, sum_by(group, values, count) / np.maximum(np.bincount(group, minlength=count), 1)
