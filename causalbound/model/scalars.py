"""Numbers that remember how they came from the table cells and the parameters.

A program is compiled once, at the spec's own data. Its coefficients can then be recomputed for
other data or parameters, in bulk, and differentiated.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.problem.table import Table

# A sum below this share of what went into it is a zero with rounding on it.
CANCELLED = 2.0**-50
_serials = itertools.count()
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


@dataclass(frozen=True, eq=False)
class Margin:
    """A table's weights, summed within groups of its cells."""

    table: Table
    group: Ints
    size: int

    def totals(self, weights: Floats | None = None) -> Floats:
        return sum_by(self.group, self.table.weights if weights is None else weights, self.size)

    def scalars(self) -> list[Scalar]:
        totals = self.totals().tolist()
        return [Scalar(total, "margin", self, index, True) for index, total in enumerate(totals)]


class Scalar:
    """A node of the expression graph, with its value at the spec's own data.

    `operation` is one of + - * / on two numbers, "margin" (a Margin and a group) or "parameter"
    (a name). `nonnegative` holds whatever the data and parameters are. The value's rounding error
    is at most that of a number as large as `size`.
    """

    __slots__ = ("left", "nonnegative", "operation", "right", "serial", "size", "value")

    def __init__(
        self,
        value: float,
        operation: str,
        left: Any,
        right: Any,
        nonnegative: bool,
        size: float = 0.0,
    ) -> None:
        self.value = value
        self.size = size + abs(value)
        self.operation = operation
        self.left = left
        self.right = right
        self.nonnegative = nonnegative
        self.serial = next(_serials)

    def __float__(self) -> float:
        return self.value

    def __add__(self, other: Number) -> Number:
        return self if other == 0 else _apply("+", self, other)

    __radd__ = __add__

    def __mul__(self, other: Number) -> Number:
        return 0.0 if other == 0 else self if other == 1 else _apply("*", self, other)

    __rmul__ = __mul__

    def __sub__(self, other: Number) -> Number:
        return _apply("-", self, other)

    def __rsub__(self, other: Number) -> Number:
        return _apply("-", other, self)

    def __neg__(self) -> Number:
        return self * -1.0

    def __truediv__(self, other: Number) -> Number:
        return _apply("/", self, other)

    def __rtruediv__(self, other: Number) -> Number:
        return 0.0 if other == 0 else _apply("/", other, self)


# A plain float is a constant of the problem. Only a plain zero is known to stay zero.
Number: TypeAlias = float | Scalar


def _apply(operation: str, left: Number, right: Number) -> Scalar:
    a, a_size = (left.value, left.size) if isinstance(left, Scalar) else (left, abs(left))
    b, b_size = (right.value, right.size) if isinstance(right, Scalar) else (right, abs(right))
    value = OPERATIONS[operation](a, b)
    if operation == "*":
        size = a_size * abs(b) + b_size * abs(a)
    elif operation == "/":
        size = (a_size + b_size * abs(value)) / abs(b)
    elif abs(value) <= CANCELLED * (size := a_size + b_size):
        # Left as it is, it could be scaled up into a constraint, or be divided by.
        value = 0.0
    nonnegative = operation != "-" and is_nonnegative(left) and is_nonnegative(right)
    return Scalar(float(value), operation, left, right, nonnegative, size)


def is_nonnegative(number: Number) -> bool:
    return number.nonnegative if isinstance(number, Scalar) else number >= 0


def is_zero(number: Number) -> bool:
    """At the spec's own data."""
    return float(number) == 0


def settled(difference: Number) -> Number:
    """A probability that was found by subtraction, without the rounding that hides a zero."""
    if isinstance(difference, Scalar):
        return Scalar(max(difference.value, 0.0), "+", difference, 0.0, True, difference.size)
    return difference if difference > CANCELLED else 0.0


def parameter(name: str, value: float) -> Scalar:
    return Scalar(value, "parameter", name, None, False)


class Circuit:
    """Some numbers as a function of the tables' weights and the parameters."""

    def __init__(self, outputs: Iterable[Number]) -> None:
        self.outputs = list(outputs)
        found: set[Scalar] = set()
        stack = list(self.outputs)
        while stack:
            top = stack.pop()
            if isinstance(top, Scalar) and top not in found:
                found.add(top)
                stack += (top.left, top.right)
        self.nodes = sorted(found, key=lambda node: node.serial)

    def at(
        self,
        weights: Mapping[Table, Floats] | None = None,
        parameters: Mapping[str, float | Floats] | None = None,
    ) -> Evaluation:
        """The circuit at other inputs, which may have a last axis of draws."""
        return Evaluation(self, weights or {}, parameters or {})

    def evaluate(
        self,
        weights: Mapping[Table, Floats] | None = None,
        parameters: Mapping[str, float | Floats] | None = None,
    ) -> Floats:
        """The outputs at other inputs. Inputs with an axis of draws give a column for each."""
        return self.at(weights, parameters).outputs

    def gradient(self, seeds: Sequence[float] | Floats) -> dict[Table, Floats]:
        """The derivative of `seeds . outputs` by each weight, at the spec's own data."""
        return self.at().gradient(seeds)


class Evaluation:
    """The value of every node of a circuit, at one draw of its inputs or at many."""

    def __init__(
        self,
        circuit: Circuit,
        weights: Mapping[Table, Floats],
        parameters: Mapping[str, float | Floats],
    ) -> None:
        self._circuit = circuit
        self._draws = np.broadcast_shapes(
            *(given.shape[1:] for given in weights.values()), *map(np.shape, parameters.values())
        )
        totals: dict[Margin, Floats] = {}
        self._values: dict[Any, Any] = {}
        values = self._values
        with np.errstate(divide="ignore", invalid="ignore"):
            for node in circuit.nodes:
                left, right = node.left, node.right
                if node.operation == "margin":
                    if left not in totals:
                        totals[left] = left.totals(weights.get(left.table))
                    values[node] = totals[left][right]
                elif node.operation == "parameter":
                    values[node] = np.asarray(parameters.get(left, node.value))
                else:
                    operands = values.get(left, left), values.get(right, right)
                    values[node] = OPERATIONS[node.operation](*operands)

    @cached_property
    def outputs(self) -> Floats:
        return self._by_output(lambda output: self._values.get(output, output))

    def gradient(self, seeds: Iterable[float | Floats]) -> dict[Table, Floats]:
        """The derivative of `seeds . outputs` by each weight. A seed may differ between draws."""
        slopes: dict[Any, Any] = {}

        def push(number: Number, slope: Any) -> None:
            if isinstance(number, Scalar):
                slopes[number] = slopes[number] + slope if number in slopes else slope

        for output, seed in zip(self._circuit.outputs, seeds, strict=True):
            push(output, seed)
        margins: dict[Margin, Floats] = {}
        value = self._values.get
        for node in reversed(self._circuit.nodes):
            slope, left, right = slopes.pop(node, 0.0), node.left, node.right
            match node.operation:
                case "margin":
                    if left not in margins:
                        margins[left] = np.zeros((left.size, *self._draws))
                    margins[left][right] += slope
                case "+" | "-":
                    push(left, slope)
                    push(right, slope if node.operation == "+" else -slope)
                case "*":
                    push(left, slope * value(right, right))
                    push(right, slope * value(left, left))
                case "/":
                    push(left, share := slope / value(right, right))
                    push(right, -share * value(node))
        result: dict[Table, Floats] = {}
        for margin, by_group in margins.items():
            result[margin.table] = result.get(margin.table, 0.0) + by_group[margin.group]
        return result

    @cached_property
    def leverage(self) -> Floats:
        """For each output, about the most that a unit of weight in one cell can move it.

        That of a conditional probability is one over the weight of its condition. A cell counts
        in one term of a sum, as a rule, so a sum has the largest leverage among its terms.
        """
        found: dict[Any, Any] = {}
        value = self._values.get
        for node in self._circuit.nodes:
            left, right = node.left, node.right
            if node.operation in ("margin", "parameter"):
                found[node] = float(node.operation == "margin")
                continue
            first, second = found.get(left, 0.0), found.get(right, 0.0)
            if node.operation == "*":
                first, second = first * abs(value(right, right)), second * abs(value(left, left))
            elif node.operation == "/":
                divisor = abs(value(right, right))
                first, second = first / divisor, second * abs(self._values[node]) / divisor
            found[node] = np.maximum(first, second)
        return self._by_output(lambda output: found.get(output, 0.0))

    def _by_output(self, read: Callable[[Number], Any]) -> Floats:
        result = np.empty((len(self._circuit.outputs), *self._draws))
        for position, output in enumerate(self._circuit.outputs):
            result[position] = read(output)
        return result
