"""The value of a query that means no effect, such as 1 for a risk ratio or an odds ratio."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from causalbound.arrays import group_rows
from causalbound.errors import CausalboundError, Location
from causalbound.problem.events import on_levels
from causalbound.problem.expression import (
    Arithmetic,
    Expression,
    Mean,
    Probability,
    Quantile,
    Quantity,
    Term,
    Threshold,
    rewritten,
    terms,
    walk,
)
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table
from causalbound.problem.variable import Variable
from causalbound.tolerances import SAME

_UNITS = 200


def no_effect(quantity: Quantity, problem: Problem) -> float:
    """A quantity's value whenever settings and conditions make no difference, or 0 if it has none.

    The value is that in two random populations, if they agree.
    """
    if not any(isinstance(part, Arithmetic) and part.operator == "/" for part in walk(quantity)):
        return 0.0
    variables = {name: _with_levels(each, quantity) for name, each in problem.variables.items()}
    plain = rewritten(quantity, lambda part: _unconditional(part, variables))
    try:
        first, second = (
            _at_random(plain, replace(problem, variables=variables), k) for k in (0, 1)
        )
    except CausalboundError:
        return 0.0
    return round(first, 9) + 0.0 if math.isclose(first, second, rel_tol=SAME) else 0.0


def _at_random(quantity: Quantity, problem: Problem, seed: int) -> float:
    """The value of a quantity in a population that shows every level of every variable."""
    from causalbound.identify.evaluate import evaluate
    from causalbound.identify.tables import KernelTable, stacked

    random, columns = np.random.default_rng(seed), tuple(terms(quantity))
    sizes = [problem.variables[term.variable].size for term in columns]
    units = max([_UNITS, *sizes])
    cells = stacked([random.permutation(units) % size for size in sizes], units)
    cells = cells[group_rows(cells)[1]]
    table = Table("", Location(""), (), (), columns, cells, 1 + random.random(len(cells)), False)
    population = KernelTable.of(table, problem.variables)
    return evaluate(quantity, [population], problem).value if population else 0.0


def _unconditional(item: Expression, variables: Mapping[str, Variable]) -> Expression:
    """A part of a quantity without its settings or its condition, on variables with levels."""
    match item:
        case Term(name):
            return Term(name)
        case Threshold():
            return on_levels(item, variables)
        case Probability(event):
            return Probability(event)
        case Mean(body) | Quantile(body):
            return Mean(body)
    return item


def _with_levels(variable: Variable, quantity: Quantity) -> Variable:
    """A numeric variable with a level on each side of every number that it is compared with."""
    if not variable.numeric:
        return variable
    marks = {0.0, *(part.number for part in walk(quantity) if isinstance(part, Threshold))}
    scores = sorted({*marks, min(marks) - 1, 2 * max(marks) + 2})
    return Variable(variable.name, tuple(map(str, scores)), tuple(scores))
