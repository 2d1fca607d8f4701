"""Numeric variables in identification. Each value in the data is a level, but none is printed."""

from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats, Sparse, group_rows, sum_by
from causalbound.identify.indices import free_indices
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Index,
    Mean,
    Probability,
    Quantity,
    Sum,
    Term,
    conjuncts,
    rewritten,
)
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING, Table
from causalbound.problem.text import number_text


def with_values_as_levels(problem: Problem) -> Problem:
    """The problem with a level for each value that a numeric variable has in the data."""
    seen: dict[str, list[Floats]] = {}
    for table in problem.tables:
        for place, numbers in table.rows.numbers.items():
            seen.setdefault(table.columns[place].variable, []).append(numbers[~np.isnan(numbers)])
    values = {name: np.unique(np.concatenate(columns)) for name, columns in seen.items()}
    variables = dict(problem.variables)
    for name, distinct in values.items():
        scores = tuple(distinct.tolist()) or variables[name].scores
        variables[name] = replace(
            variables[name], labels=tuple(map(number_text, scores)), scores=scores
        )
    tables = (_tallied(t, values) if t.rows.numbers else t for t in problem.tables)
    return replace(problem, variables=variables, tables=tuple(tables))


def _tallied(table: Table, values: dict[str, Floats]) -> Table:
    """The table with a cell for each distinct row."""
    sample = table.rows
    old = sample.cells.column[np.argsort(sample.cells.row)]
    rows = table.cells[old]
    for place, numbers in sample.numbers.items():
        levels = np.searchsorted(values[table.columns[place].variable], numbers)
        rows[:, place] = np.where(np.isnan(numbers), MISSING, levels)
    cell, first = group_rows(rows)
    shares = sample.mass / sum_by(old, sample.mass, len(table.cells))[old]
    cells = Sparse.ones(np.arange(len(cell)), cell, (len(cell), len(first)))
    return replace(
        table,
        cells=rows[first],
        weights=sum_by(cell, table.weights[old] * shares, len(first)),
        rounding=None,
        sample=replace(sample, cells=cells, numbers={}),
    )


def summed_out(index: Index, weight: Quantity, mass: Quantity) -> Quantity | None:
    """The sum of `weight * mass` over an index, with the sum done inside one probability.

    The weight is the index, which gives a mean, or P(event | the variable is at the index), which
    gives the event's probability. None if the mass is not linear in the variable's distribution.
    """
    match mass:
        case Probability(event, given) if index not in free_indices(given):
            own = [part for part in conjuncts(event) if index in free_indices(part)]
            rest = [part for part in conjuncts(event) if part not in own]
            match own, weight:
                case [Compare(term, "=")], Index():
                    mean = Mean(term, And((*conjuncts(given), *rest)))
                    return Arithmetic("*", Probability(all_of(rest), given), mean) if rest else mean
                case [Compare(term, "=")], Probability(met, Compare(Term(), "=", at)) if (
                    at == index
                ):
                    met = rewritten(met, lambda part: term if isinstance(part, Term) else part)
                    return Probability(all_of([*rest, *conjuncts(met)]), given)
        case Sum(indices, body):
            inner = summed_out(index, weight, body)
            return inner and Sum(indices, inner)
        case Arithmetic(operator, left, right):
            reads = [index in free_indices(side) for side in (left, right)]
            linear = {"*": [[True, False], [False, True]], "/": [[True, False]]}
            first, second = (
                summed_out(index, weight, side) if is_read else side
                for side, is_read in zip((left, right), reads, strict=True)
            )
            if first and second and reads in linear.get(operator, [[True, True]]):
                return Arithmetic(operator, first, second)
    return None
