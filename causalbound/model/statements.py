"""Statements written out: one polynomial for each stratum and each level of their indices."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product

import numpy as np

from causalbound import deadline
from causalbound.errors import TooLargeError
from causalbound.model.conditions import all_of, equals
from causalbound.model.nodes import IndexLevels
from causalbound.model.polynomial import Polynomial
from causalbound.model.quantities import Translator
from causalbound.problem.expression import Term
from causalbound.problem.problem import Problem, Statement
from causalbound.problem.table import MISSING

MAX_COPIES = 100_000


def excesses(said: Statement, translator: Translator) -> Iterator[Polynomial]:
    """The left side less the right, of each copy of a statement."""
    problem, nodes = translator.vocabulary.problem, translator.vocabulary.nodes
    covariates = problem.covariates if said.per_stratum else ()
    sources = [nodes.source(Term(name), {}) for name in covariates]
    for levels, scope in _copies(said, covariates, problem):
        deadline.check("writing out the statements")
        stratum = all_of(*map(equals, sources, levels))
        left, right = (translator.quantity(s, scope, stratum) for s in (said.left, said.right))
        yield left - right


def _copies(
    said: Statement, covariates: Sequence[str], problem: Problem
) -> Iterator[tuple[tuple[int, ...], IndexLevels]]:
    """The levels of the covariates, and those of the indices, in each copy."""
    strata = _support(covariates, problem)
    ranges = [range(problem.variables[name].size) for name in covariates]
    levels = [range(problem.variables[index.variable].size) for index in said.indices]
    count = math.prod(map(len, ranges)) if strata is None else len(strata)
    if count * math.prod(map(len, levels)) > MAX_COPIES:
        message = f"{said.text} stands for more than {MAX_COPIES:,} statements; use fewer strata"
        raise TooLargeError(message, said.where)
    names = [index.name for index in (*said.indices, *(said.rising or ()))]
    ordered = problem.variables[said.rising[0].variable] if said.rising else None
    seen = _support([*covariates, ordered.name], problem) if ordered else None
    for stratum in product(*ranges) if strata is None else sorted(strata):
        pairs: list[tuple[int, ...]] = [()]
        if ordered and seen is None:
            # A level without mass would break a chain of neighbours, and any might have none.
            pairs = list(combinations(range(ordered.size), 2))
        elif ordered and seen:
            pairs = list(pairwise(k for k in range(ordered.size) if (*stratum, k) in seen))
        for each, pair in product(product(*levels), pairs):
            yield stratum, dict(zip(names, (*each, *pair), strict=True))


def _support(names: Sequence[str], problem: Problem) -> set[tuple[int, ...]] | None:
    """The levels of some variables that have mass together. None if no table tells."""
    found: set[tuple[int, ...]] = set()
    wanted = [Term(name) for name in names]
    for table in problem.tables if names else ():
        if not table.conditions and set(wanted) <= set(table.outcomes):
            cells = table.cells[:, [table.outcomes.index(term) for term in wanted]]
            if not np.any(cells == MISSING):
                found.update(map(tuple, cells.tolist()))
    return found or None
