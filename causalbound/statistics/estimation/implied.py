"""The range that the assumptions give a query before any data."""

import math
from dataclasses import replace

from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.plan import Linear, plan
from causalbound.problem.expression import Quantity
from causalbound.problem.extent import Range, extent
from causalbound.problem.problem import Problem, Query
from causalbound.reductions.conditioning import Conditioned
from causalbound.reductions.projection import names_in
from causalbound.solve.clock import Clock


def logical_range(quantity: Quantity, problem: Problem) -> Range:
    """The range before any assumption, in which the knot of an open end counts as infinite."""
    return extent(quantity, _receded(problem, math.inf))


def _receded(problem: Problem, spans: float) -> Problem:
    """The problem with each open end's knot further out, by so many spans of all knots."""
    variables = dict(problem.variables)
    for name, each in problem.variables.items():
        if each.knots and each.knots.open_levels:
            scores, step = list(each.scores), spans * (each.scores[-1] - each.scores[0])
            for level in each.knots.open_levels:
                scores[level] += step if level else -step
            variables[name] = replace(each, scores=tuple(scores))
    return replace(problem, variables=variables)


def implied_range(problem: Problem, conditioned: Conditioned, query: Query) -> Range:
    """As far as one LP shows it. What holds in every stratum holds for a mean over them."""
    logical = logical_range(query.quantity, problem)
    within = replace(conditioned.problem, parameters=problem.parameters)
    is_within = names_in([query.quantity])[0] <= within.variables.keys()
    if not is_within and problem.has_numbers:
        return logical
    statements = tuple(said for said in problem.statements if not said.per_stratum)
    bare = replace(within if is_within else problem, tables=(), statements=())
    if not conditioned.columns:
        bare = replace(bare, statements=statements)
    if not bare.assumptions and not bare.statements:
        return logical
    found = _by_one_lp(bare, query) or logical
    if not bare.has_open_range:
        return found
    # An end that moves with the knot of an open end is none.
    far = _by_one_lp(_receded(bare, 1.0), query) or logical
    low, high = (a if a == b else c for a, b, c in zip(found, far, logical, strict=True))
    return low, high


def _by_one_lp(problem: Problem, query: Query) -> Range | None:
    try:
        if not isinstance(route := plan(problem, query), Linear):
            return None
        found = route.bounds(Clock())
    except (FalsifiedError, TooLargeError, UndefinedError):
        # The same end comes, in better words, when the data are taken in.
        return None
    return found.lower.outer, found.upper.outer
