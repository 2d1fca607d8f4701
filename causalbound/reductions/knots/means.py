"""How a quantity depends on the means of numeric outcomes."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from causalbound.problem.expression import (
    Arithmetic,
    Mean,
    Number,
    Parameter,
    Quantity,
    Sum,
    Term,
)


def degree(quantity: Quantity, names: Collection[str]) -> int:
    """0 if the quantity reads no mean of these variables, 1 if it is affine in them, or more."""
    match quantity:
        case Term(name):
            return int(name in names)
        case Mean(body=body) | Sum(body=body):
            return degree(body, names)
        case Arithmetic(operator, left, right):
            first, second = degree(left, names), degree(right, names)
            if operator in "+-":
                return max(first, second)
            return first + second * (1 if operator == "*" else 2)
    return 0


def linear_part(quantity: Quantity, names: Collection[str]) -> Quantity:
    """An affine quantity less its value where these variables are zero."""
    if not degree(quantity, names):
        return Number(0.0)
    match quantity:
        case Mean() | Sum():
            return replace(quantity, body=linear_part(quantity.body, names))
        case Arithmetic(operator, left, right):
            first, second = (
                linear_part(side, names) if operator in "+-" or degree(side, names) else side
                for side in (left, right)
            )
            return Arithmetic(operator, first, second)
    return quantity


def magnitude(quantity: Quantity, sizes: Mapping[str, float]) -> float:
    """The size of the quantity's changes, given those of some variables and parameters."""
    match quantity:
        case Number(value):
            return abs(value)
        case Term(name) | Parameter(name):
            return sizes.get(name, 1.0)
        case Mean(body=body) | Sum(body=body):
            return magnitude(body, sizes)
        case Arithmetic(operator, left, right):
            first, second = magnitude(left, sizes), magnitude(right, sizes)
            if operator in "+-":
                return max(first, second)
            return first * second if operator == "*" else first / (second or 1.0)
    return 1.0
