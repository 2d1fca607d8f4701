"""The range that a quantity has before any data."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from causalbound.problem.expression import (
    Arithmetic,
    Index,
    Mean,
    Number,
    Parameter,
    Probability,
    Quantile,
    Quantity,
    Sum,
    Term,
)
from causalbound.problem.problem import Problem

Range: TypeAlias = tuple[float, float]


def extent(
    quantity: Quantity, problem: Problem, known: Mapping[Quantity, Range] | None = None
) -> Range:
    """A range that holds the quantity in every model, given those of any `known` parts."""
    if known and quantity in known:
        return known[quantity]
    match quantity:
        case Number(value):
            return value, value
        case Parameter(name):
            return problem.parameters[name], problem.parameters[name]
        case Index(_, name) | Term(name) | Quantile(Term(name)):
            if numeric := problem.variables[name].numeric:
                return numeric.low, numeric.high
            return min(problem.variables[name].scores), max(problem.variables[name].scores)
        case Probability():
            return 0.0, 1.0
        case Mean(body):
            return extent(body, problem)
        case Sum(indices, body):
            # A summand may be left out for a zero factor.
            count = math.prod(float(problem.variables[index.variable].size) for index in indices)
            return times((0.0, count), extent(body, problem))
        case Arithmetic(operator, left, right):
            first, second = extent(left, problem, known), extent(right, problem, known)
            if operator in "*/":
                return times(first, second if operator == "*" else inverse(second))
            low, high = second if operator == "+" else (-second[1], -second[0])
            return first[0] + low, first[1] + high


def times(first: Range, second: Range) -> Range:
    """The range of a product. Zero times an infinite end is zero."""
    corners = [a * b if a and b else 0.0 for a in first for b in second]
    return min(corners), max(corners)


def inverse(ends: Range) -> Range:
    """The range of 1 / x over the values that are not zero."""
    low, high = ends
    if low < 0 < high:
        return -math.inf, math.inf
    return (1 / high if high else -math.inf), (1 / low if low else math.inf)
