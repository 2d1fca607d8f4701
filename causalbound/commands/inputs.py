"""What the answers rest on, in words: the data, the levels and every assumption."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from causalbound.problem.expression import Arithmetic, Mean, Quantity, terms, walk
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.problem.variable import Numeric, Variable
from causalbound.results.base import Answer, Inputs, Levels, Result, Study, texts

R = TypeVar("R", bound=Result[Answer])


def of(problem: Problem) -> Inputs:
    return Inputs(
        model=problem.model,
        levels=tuple(map(_levels, problem.variables.values())),
        studies=tuple(_study(table) for table in problem.tables if table.has_numbers),
        assumptions=(*texts((*problem.assumptions, *problem.statements)), *_declared(problem)),
        parameters=dict(problem.parameters),
        graph=problem.graph,
        covariates=problem.covariates,
    )


def with_shares_labelled(result: R, problem: Problem) -> R:
    """The result, with a note on each answer whose mean is a share and may not look like one."""
    notes = {query.name: tuple(_shares(query, problem)) for query in problem.queries}
    answers = (
        replace(each, notes=(*each.notes, *notes[each.name])) if notes.get(each.name) else each
        for each in result.queries
    )
    return replace(result, queries=tuple(answers))


def _levels(variable: Variable) -> Levels:
    numeric = variable.numeric
    return Levels(
        variable=variable.name,
        labels=() if numeric else variable.labels,
        cuts=variable.cuts,
        declared=variable.declared,
        seen=numeric.seen if numeric else None,
    )


def _study(table: Table) -> Study:
    sample = table.sample if table.is_sample else None
    clusters = sample.clusters if sample else None
    return Study(
        distribution=table.text,
        n=table.size,
        units=float(sample.units.sum()) if sample and sample.is_weighted else None,
        clusters=None if clusters is None else int(np.count_nonzero(np.bincount(clusters))),
        notes=table.notes,
    )


def _declared(problem: Problem) -> Iterator[str]:
    """The assumptions that a spec makes by how it declares its variables."""
    sides = (side for each in problem.statements for side in (each.left, each.right))
    averaged = _averaged([*(query.quantity for query in problem.queries), *sides])
    for name, variable in problem.variables.items():
        if variable.numeric and (limits := _limits(variable.numeric)):
            yield f"{name} is {limits}"
        if variable.cuts and problem.graph.children[name]:
            yield f"only the bin of {name} matters to its children"
        if variable.cuts and name in averaged:
            cuts, values = _listed(variable.cuts), _listed(variable.scores)
            yield f"{name} is cut at {cuts}, and in a mean its bins count as {values}"
    if names := dict.fromkeys(name for table in problem.tables for name in table.indicators):
        yield f"an empty cell of {', '.join(names)} is a value of its own (missing: indicator)"
    if problem.randomized:
        yield f"no covariate affects {', '.join(problem.randomized)} (randomized)"


def _limits(numeric: Numeric) -> str:
    ends = {"at least": numeric.low, "at most": numeric.high}
    said = [f"{words} {end:.12g}" for words, end in ends.items() if math.isfinite(end)]
    return " and ".join(said) + (" (range: observed)" if numeric.is_observed else "")


def _shares(query: Query, problem: Problem) -> Iterator[str]:
    top = query.quantity.body if isinstance(query.quantity, Mean) else query.quantity
    is_difference = isinstance(top, Arithmetic) and top.operator == "-"
    for name in _averaged([query.quantity]):
        variable = problem.variables[name]
        if variable.cuts and variable.scores == (0, 1):
            share = f"with {name} above {_listed(variable.cuts)}"
            yield (
                f"This is a difference of shares {share}, and is not in the units of {name}."
                if is_difference
                else f"A mean of {name} is here the share {share}."
            )


def _averaged(quantities: Iterable[Quantity]) -> list[str]:
    """The variables whose means the quantities take."""
    means = (part for each in quantities for part in walk(each) if isinstance(part, Mean))
    return list(dict.fromkeys(term.variable for mean in means for term in terms(mean.body)))


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:.12g}" for number in numbers)
