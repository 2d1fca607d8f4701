"""The one check of an LP. A solver only proposes; this finds what its proposal proves.

Take `min cost . x` over the x of a simple set at which `matrix @ x - target` is zero or of each
row's sign. For any multipliers y of those signs,

    y . target + min over the simple set of (cost - y . matrix) . x

is a lower bound. It is the minimum if some x of the set meets the rows and has that cost.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, sum_by

# A matrix is multiplied as a dense one if at least one place in so many has an entry.
_DENSE = 30
# A larger multiplier could overflow, and its bound would be all rounding.
_LARGEST_MULTIPLIER = 1e100


class Draws(NamedTuple):
    """The entries of an LP's matrix, its right sides and its costs.

    Each array has a column for each draw, or one column for all.
    """

    values: Floats
    target: Floats
    cost: Floats

    def at(self, draws: Ints) -> "Draws":
        return Draws(*(part if part.shape[1] == 1 else part[:, draws] for part in self))


class Checked(NamedTuple):
    """What a proposal shows, with a column or an item for each draw."""

    # The multipliers as they were used, and the lower bound that they prove.
    multipliers: Floats
    bound: Floats
    # The point's cost, and how far it is from meeting each row.
    value: Floats
    shortfall: Floats


def check(
    matrix: Sparse,
    sign: Floats,
    lp: Draws,
    point: Floats,
    multipliers: Floats,
    least: Callable[[Floats], Floats],
) -> Checked:
    """`least` minimises costs over the simple set, and the point must lie in that set."""
    multipliers = usable(multipliers, sign[:, None])
    reduced = lp.cost - product(matrix.T, lp.values, multipliers)
    return Checked(
        multipliers,
        (multipliers * lp.target).sum(axis=0) + least(reduced),
        (lp.cost * point).sum(axis=0),
        shortfall(product(matrix, lp.values, point) - lp.target, sign[:, None]),
    )


def usable(multipliers: Floats, sign: Floats) -> Floats:
    """The multipliers, with zeros for those that would not give a valid bound."""
    is_usable = (np.abs(multipliers) < _LARGEST_MULTIPLIER) & ~(sign * np.sign(multipliers) < 0)
    return np.where(is_usable, multipliers, 0.0)


def shortfall(excess: Floats, sign: Floats) -> Floats:
    """How far each row is from holding, given its left side less its right."""
    return np.where(sign * excess > 0, 0.0, np.abs(excess))


def product(matrix: Sparse, values: Floats, vectors: Floats) -> Floats:
    """For each draw, the matrix with that draw's values times that draw's vector."""
    rows, columns = matrix.shape
    if values.shape[1] > 1 or vectors.shape[1] == 1 or rows * columns > _DENSE * len(values):
        return sum_by(matrix.row, values * vectors[matrix.column], rows)
    dense = np.zeros(matrix.shape)
    dense[matrix.row, matrix.column] = values[:, 0]
    return dense @ vectors
