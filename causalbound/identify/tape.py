"""Arrays of numbers that may be undefined, and the record of the operations that made them.

The record is run backwards for the gradient. It works on whole arrays, so that its length is that
of the expression and not that of the table. It can also be run forwards again on other numbers,
such as the `Scalar`s of model/scalars.py.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Bools, Floats, Ints, sum_by
from causalbound.problem.expression import Operator
from causalbound.problem.table import Table

# A sum this small beside its terms is what rounding leaves of zero in sums over many rows.
CANCELLATION = 1e-13

# An array of any numbers that can be added, multiplied and divided.
Objects: TypeAlias = NDArray[Any]
# The sum of a table's weights within each of so many groups of its cells.
Totals: TypeAlias = Callable[[Table, Ints, int], list[Any]]


@dataclass(eq=False)
class Recorded:
    """The result of one operation."""

    # Zero where undefined.
    values: Floats
    # The number of the zero denominator that left each entry undefined, from one; else zero.
    causes: Ints
    adjoint: Floats | float = 0.0

    @property
    def is_defined(self) -> Bools:
        return np.asarray(self.causes == 0)

    @property
    def is_zero(self) -> Bools:
        return np.asarray((self.values == 0) & self.is_defined)


@dataclass
class Replay:
    """The results of the operations that have been run again."""

    totals: Totals
    done: dict[Recorded, Objects] = field(default_factory=dict)

    def __getitem__(self, node: Recorded) -> Objects:
        return self.done[node] if node in self.done else node.values.astype(object)


Forward: TypeAlias = Callable[[Replay], Objects]
Backward: TypeAlias = Callable[[Floats], None]


@dataclass
class Tape:
    """The operations done so far, each with its step forwards and its step backwards."""

    _steps: list[tuple[Recorded, Forward, Backward]] = field(default_factory=list)
    # For each division by zero: the first cause that it numbered, and the words for each.
    _divisions: list[tuple[int, Callable[[int], str]]] = field(default_factory=list)
    _next_cause: int = 1

    def record(
        self, values: Floats, forward: Forward, back: Backward, causes: Ints | None = None
    ) -> Recorded:
        node = constant(values) if causes is None else Recorded(np.where(causes, 0, values), causes)
        self._steps.append((node, forward, back))
        return node

    def differentiate(self, result: Recorded) -> None:
        """Passes the derivative of the result back through every operation."""
        result.adjoint = np.ones(len(result.values))
        for node, _, back in reversed(self._steps):
            back(np.where(node.causes, 0.0, node.adjoint))

    def replay(self, result: Recorded, totals: Totals) -> Objects:
        """The result, computed from the numbers that `totals` gives for the tables' margins."""
        run = Replay(totals)
        for node, forward, _ in self._steps:
            run.done[node] = np.where(node.causes, 0.0, forward(run))
        return run[result]

    def reason(self, cause: int) -> str:
        """The words for the zero denominator of this number."""
        first, describe = next(entry for entry in reversed(self._divisions) if entry[0] <= cause)
        return describe(cause - first)

    def take(self, node: Recorded, rows: Ints) -> Recorded:
        def back(adjoint: Floats) -> None:
            node.adjoint += sum_by(rows, adjoint, len(node.values))

        return self.record(node.values[rows], lambda run: run[node][rows], back, node.causes[rows])

    def total(self, node: Recorded, group: Ints, size: int) -> Recorded:
        """The sum within each group, which is undefined if any term is."""

        def back(adjoint: Floats) -> None:
            node.adjoint += adjoint[group]

        causes = np.zeros(size, np.int64)
        undefined = np.flatnonzero(node.causes)[::-1]
        causes[group[undefined]] = node.causes[undefined]
        values = snapped(sum_by(group, node.values, size), sum_by(group, abs(node.values), size))
        return self.record(values, lambda run: added(group, run[node], size), back, causes)

    def combine(self, operator: Operator, left: Recorded, right: Recorded) -> Recorded:
        """A sum, difference or product. Zero times an undefined number is zero."""
        operation = {"+": np.add, "-": np.subtract, "*": np.multiply}[operator]
        sign = -1 if operator == "-" else 1

        def back(adjoint: Floats) -> None:
            left.adjoint += adjoint * (right.values if operator == "*" else 1)
            right.adjoint += adjoint * (left.values if operator == "*" else sign)

        values = operation(left.values, right.values)
        causes = np.where(left.causes, left.causes, right.causes)
        if operator == "*":
            causes[left.is_zero | right.is_zero] = 0
        else:
            values = snapped(values, abs(left.values) + abs(right.values))
        return self.record(values, lambda run: operation(run[left], run[right]), back, causes)

    def divide(self, above: Recorded, below: Recorded, describe: Callable[[int], str]) -> Recorded:
        """A quotient. It is undefined wherever its denominator is zero, even if 0 / 0."""
        zero = below.is_zero
        causes = np.where(below.causes, below.causes, above.causes)
        if zero.any():
            causes = np.where(zero, self._next_cause + np.arange(len(zero)), causes)
            self._divisions.append((self._next_cause, describe))
            self._next_cause += len(zero)
        divisor = np.where(below.values == 0, 1.0, below.values)
        values = above.values / divisor

        def forward(run: Replay) -> Objects:
            return np.asarray(run[above] / np.where(below.values == 0, 1.0, run[below]))

        def back(adjoint: Floats) -> None:
            above.adjoint += adjoint / divisor
            below.adjoint -= adjoint * values / divisor

        return self.record(values, forward, back, causes)


def constant(values: Floats) -> Recorded:
    return Recorded(values, np.zeros(len(values), np.int64))


def added(group: Ints, terms: Objects, size: int) -> Objects:
    """The sum of the terms within each group."""
    sums = np.full(size, 0.0, object)
    np.add.at(sums, group, terms)
    return sums


def snapped(values: Floats, magnitudes: Floats) -> Floats:
    """The values, with zero for those that are rounding error beside their magnitudes."""
    return np.where(abs(values) <= CANCELLATION * magnitudes, 0.0, values)
