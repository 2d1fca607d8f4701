"""A query that the ID algorithm writes in terms of one table, by its influence function."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from causalbound.arrays import Floats
from causalbound.identify.evaluate import evaluate
from causalbound.identify.point import Point
from causalbound.problem.expression import Arithmetic, Quantity
from causalbound.solve.clock import Clock
from causalbound.statistics.confidence.splits import Halves, Weights


class Expression:
    """The goals are the expression, or the two sides of its line if it is a ratio.

    Each level of a free variable gives an estimate, and they are weighed by their precision.
    """

    def __init__(self, point: Point, parameters: Mapping[str, float]) -> None:
        joint, forms = point.joint, [(point.expression, point.evaluated), *point.others]
        self.table, self.size = joint.table, len(joint.table.cells)
        self.is_ratio = all(_sides(whole) for whole, _ in forms)
        goals = [
            [evaluate(side, joint, parameters) for side in _sides(whole)]
            if self.is_ratio
            else [own]
            for whole, own in forms
        ]
        gradients = np.array([[goal.gradient for goal in each] for each in goals])
        slopes = (gradients - (gradients @ joint.probabilities)[..., None]) / joint.totals[0]
        values = np.array([[goal.value for goal in each] for each in goals])
        excess = slopes[:, 0] - point.value * slopes[:, 1] if self.is_ratio else slopes[:, 0]
        # With a unit more in each cell, a level that saw no event does not pass as exact.
        variances = excess**2 @ (joint.table.weights + 1) + 1e-300
        shares = variances.min() / variances * (values[:, 1] if self.is_ratio else 1.0)
        shares /= np.abs(shares).sum()
        self._values, self._slopes = shares @ values, np.tensordot(shares, slopes, 1)

    def bounds(self, halves: Halves, clock: Clock) -> Callable[[Sequence[float]], Floats]:
        values = self._values[:, None] + self._slopes @ halves.estimating[self.table]
        return lambda mix: np.array(mix) @ values

    def slopes(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Weights:
        return {self.table: np.array(mix) @ self._slopes}


def _sides(quantity: Quantity) -> tuple[Quantity, ...]:
    if isinstance(quantity, Arithmetic) and quantity.operator == "/":
        return quantity.left, quantity.right
    return ()
