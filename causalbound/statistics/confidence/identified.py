"""An identified query has no terms to choose among, so only the estimating halves are read."""

from collections.abc import Callable, Sequence

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FailedError
from causalbound.model.scalars import Circuit, Number, Scalar
from causalbound.solve.clock import Clock
from causalbound.solve.layout import BATCH
from causalbound.statistics.confidence.splits import Halves, Weights, at_draws


class Compiled:
    """A query that the facts fix."""

    def __init__(self, value: Number) -> None:
        self.circuit = Circuit([value])
        self.size = len(self.circuit.nodes) + 1

    def bounds(self, halves: Halves, clock: Clock) -> Callable[[Sequence[float]], Floats]:
        values = _in_batches(self.circuit, halves.estimating, clock)[0]
        values += passes_pole(self.circuit, halves.estimating, clock)
        return lambda mix: mix[0] * values

    def slopes(self, halves: Halves, mix: Sequence[float], clock: Clock) -> Weights:
        return self.circuit.gradient(mix)


def passes_pole(circuit: Circuit, weights: Weights, clock: Clock) -> Floats:
    """NaN at the draws where a divisor has changed its sign, and so was zero on the way; else 0."""
    divisors = [node.right for node in circuit.nodes if node.operation == "/"]
    signed = [
        divisor for divisor in divisors if isinstance(divisor, Scalar) and not divisor.nonnegative
    ]
    signs = np.sign([divisor.value for divisor in signed])[:, None]
    drawn = _in_batches(Circuit(signed), weights, clock)
    return np.where((np.sign(drawn) == signs).all(axis=0), 0.0, np.nan)


def _in_batches(circuit: Circuit, weights: Weights, clock: Clock) -> Floats:
    count, step = next(iter(weights.values())).shape[1], 10 * BATCH // (len(circuit.nodes) + 1) + 1
    parts = []
    for start in range(0, count, step):
        if not clock.left:
            raise FailedError("the time ran out before every draw was evaluated")
        parts.append(circuit.evaluate(at_draws(weights, slice(start, start + step))))
    return np.hstack(parts)
