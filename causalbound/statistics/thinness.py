"""Whether a table can stand for its population without a closer look."""

import math

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING, Table

# With so few cells there are few terms for noise to choose among, as in every published table.
_FEW_CELLS = 32
# With so many units in a cell, noise moves a bound by about a hundredth at most.
_AMPLE_UNITS = 1000
# With fewer strata, one LP for all takes less time than importing the means to share it.
_MANY_STRATA = 256


def is_ample(problem: Problem) -> bool:
    """Whether every table is exact, has few cells, or has ample units in its thinnest arm."""
    return all(not table.is_sample or _is_ample(table, problem) for table in problem.tables)


def has_many_strata(problem: Problem) -> bool:
    """Whether a table may have strata that are better solved as draws of one program."""
    tables = [table for table in problem.tables if len(table.cells) >= _MANY_STRATA]
    arms = (table.cells[:, arm_columns(table, problem)] for table in tables)
    return any(len(group_rows(each)[1]) >= _MANY_STRATA for each in arms)


def _is_ample(table: Table, problem: Problem) -> bool:
    """The more cells there are, the more units each needs: the largest error among them grows."""
    arms = arm_columns(table, problem)
    arm, first = group_rows(table.cells[:, arms])
    responses = len(group_rows(np.delete(table.cells, arms, axis=1))[1])
    cells = len(first) * responses
    thinnest = sum_by(arm, table.weights, len(first)).min(initial=math.inf) / max(responses, 1)
    return cells <= _FEW_CELLS or bool(thinnest >= min(cells, _AMPLE_UNITS))


def arm_columns(table: Table, problem: Problem) -> list[int]:
    """The table's conditions, and its complete columns that are covariates or have no cause."""
    graph, confounded = problem.graph, frozenset().union(*problem.model_graph.latents)

    def is_arm(name: str) -> bool:
        is_root = not graph.parents[name] and name not in confounded
        return name in problem.covariates or (is_root and bool(graph.children[name]))

    is_complete = (table.cells != MISSING).all(axis=0)
    return [
        k
        for k, term in enumerate(table.columns)
        if is_complete[k] and (k < table.conditions or is_arm(term.variable))
    ]
