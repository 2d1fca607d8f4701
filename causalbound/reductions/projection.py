"""Takes variables as unmeasured. Whatever bounds the smaller problem bounds the whole one."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from causalbound.problem.expression import Expression, Term, terms
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING, Table


def names_in(expressions: Iterable[Expression]) -> tuple[set[str], set[str]]:
    """The variables that some expressions read, and those that they set."""
    read: set[str] = set()
    assigned: set[str] = set()
    stack = [term for expression in expressions for term in terms(expression)]
    while stack:
        term = stack.pop()
        read.add(term.variable)
        assigned.update(name for name, _ in term.settings)
        stack += (value for _, value in term.settings if isinstance(value, Term))
    return read, assigned


def sentences(problem: Problem) -> list[Expression]:
    """All that a problem asks, states and assumes."""
    sides = (side for said in problem.statements for side in (said.left, said.right))
    return [*(q.quantity for q in problem.queries), *sides, *(a.event for a in problem.assumptions)]


def needed(problem: Problem) -> set[str]:
    """The variables that a sentence names, or that a table has as more than an outcome."""
    columns = (
        term
        for table in problem.tables
        for k, term in enumerate(table.columns)
        if k < table.conditions or term.settings or not table.is_sample
    )
    named = set().union(*names_in([*sentences(problem), *columns]))
    return named.union(*(_responses(table, named) for table in problem.tables))


def _responses(table: Table, names: set[str]) -> Iterator[str]:
    """The variables that say just when one of these is missing. They may identify its law."""
    is_missing = table.cells == MISSING
    for term, lacks in zip(table.columns, is_missing.T, strict=True):
        if term.variable in names and lacks.any():
            apart = ~np.any([np.isin(c[~lacks], c[lacks]) for c in table.cells.T], axis=1)
            yield from (table.columns[k].variable for k in np.flatnonzero(apart))


def incomplete(problem: Problem) -> set[str]:
    """The variables with missing cells that do not count as a value of their own."""
    return {
        term.variable
        for table in problem.tables
        for term, lacks in zip(table.columns, (table.cells == MISSING).any(axis=0), strict=True)
        if lacks and term.variable not in table.indicators
    }


def without(problem: Problem, names: Collection[str]) -> Problem:
    """The problem with these variables, none of which is `needed`, as latents.

    A statement about the strata of a covariate that goes does not hold for the wider strata.
    """
    if not names:
        return problem
    kept = {name: variable for name, variable in problem.variables.items() if name not in names}
    covariates = tuple(name for name in problem.covariates if name in kept)
    is_same = covariates == problem.covariates
    tables = (without_columns(table, names) for table in problem.tables)
    return replace(
        problem,
        graph=problem.graph.project(kept),
        variables=kept,
        tables=tuple(table for table in tables if table.outcomes),
        covariates=covariates,
        statements=tuple(said for said in problem.statements if is_same or not said.per_stratum),
    )


def without_columns(table: Table, names: Collection[str]) -> Table:
    """A sample's margin on its other variables. Its rows stay as they are."""
    kept = [k for k, term in enumerate(table.columns) if term.variable not in names]
    if len(kept) == len(table.columns):
        return table
    rows = table.rows
    numbers = {kept.index(k): values for k, values in rows.numbers.items() if k in kept}
    outcomes = tuple(term for term in table.outcomes if term.variable not in names)
    margin = replace(table, outcomes=outcomes)
    return margin.tallied(table.cells[:, kept], replace(rows, numbers=numbers))


def without_bystanders(problem: Problem) -> Problem:
    """Without the numeric or incomplete variables that cause nothing of interest.

    They would make the program larger or polynomial. One that shares a latent could still narrow
    the bounds, and stays.
    """
    graph = problem.graph
    causes = graph.ancestors(needed(problem))
    numeric = {name for name, variable in problem.variables.items() if variable.numeric}
    confounded = frozenset().union(*problem.model_graph.latents)
    informative = graph.ancestors(causes | (confounded - numeric))
    return without(problem, (numeric | incomplete(problem)) - informative)
