"""Statements such as `P(Y = 1) = 0.1`, read as tables where they give a whole distribution."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from causalbound.identify.worlds import case_of
from causalbound.problem.expression import Number, Parameter, Probability, Term, conjuncts
from causalbound.problem.problem import Problem, Statement
from causalbound.problem.table import Table
from causalbound.problem.text import quoted
from causalbound.tolerances import SHARP_WITHIN

# Pairs of a variable and its level, sorted by name.
Cell = tuple[tuple[str, int], ...]


def stated_tables(problem: Problem) -> Iterator[Table]:
    """A table for each stratum in which all cells of some variables are stated, or all but one."""
    groups: dict[tuple[Cell, Cell, tuple[str, ...]], dict[tuple[int, ...], float]] = {}
    first: dict[object, Statement] = {}
    for statement in problem.statements:
        if found := stated_cell(statement, problem):
            arms, given, outcomes, value = found
            names, levels = zip(*outcomes, strict=True)
            groups.setdefault((arms, given, names), {})[levels] = value
            first.setdefault((arms, given, names), statement)
    for (arms, given, names), values in groups.items():
        sizes = [problem.variables[name].size for name in names]
        if len(values) < math.prod(sizes) - 1:
            continue
        rest, cells = max(1 - sum(values.values()), 0.0), list(product(*map(range, sizes)))
        weights = np.array([values.get(cell, rest) for cell in cells])
        if weights.min() < 0 or abs(weights.sum() - 1) > SHARP_WITHIN:
            continue
        stratum = [level for _, level in (*arms, *given)]
        statement = first[arms, given, names]
        yield Table(
            text=f"P({', '.join(map(quoted, names))}), from {statement.text}",
            where=statement.where,
            arms=tuple(name for name, _ in arms),
            given=tuple(Term(name) for name, _ in given),
            outcomes=tuple(map(Term, names)),
            cells=np.array([[*stratum, *cell] for cell in cells])[weights > 0],
            weights=weights[weights > 0],
            is_sample=False,
            fixed=dict(enumerate(stratum)),
        )


def stated_cell(statement: Statement, problem: Problem) -> tuple[Cell, Cell, Cell, float] | None:
    """The arm, the stratum, the outcomes and the probability, if it states those of one cell."""
    if statement.relation != "=" or statement.per_stratum:
        return None
    match statement.left, statement.right:
        case (Probability() as part, Number(value)) | (Number(value), Probability() as part):
            pass
        case (Probability() as part, Parameter(name)) | (Parameter(name), Probability() as part):
            value = problem.parameters[name]
        case _:
            return None
    event, given = case_of(part.event), case_of(part.given)
    worlds = {term.settings for term in event | given}
    if not event or len(worlds) > 1:
        return None
    pairs = [worlds.pop(), *([(t.variable, to) for t, to in c.items()] for c in (given, event))]
    arms, stratum, outcomes = (
        tuple(sorted((name, to) for name, to in each if isinstance(to, int))) for each in pairs
    )
    # Each setting and each conjunct must fix the level of a variable of its own.
    written = len(pairs[0]) + len(conjuncts(part.event)) + len(conjuncts(part.given))
    is_cell = len(dict(arms + stratum + outcomes)) == written
    return (arms, stratum, outcomes, value) if is_cell else None
