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
from causalbound.statistics.estimation.population import has_open_range


def logical_range(quantity: Quantity, problem: Problem) -> Range:
    """The range before any assumption, in which the knot of an open end counts as infinite."""
    variables = dict(problem.variables)
    for name, each in problem.variables.items():
        if each.knots and (levels := each.knots.open_levels):
            scores = (*each.scores, *(math.inf if level else -math.inf for level in levels))
            variables[name] = replace(each, scores=scores)
    return extent(quantity, replace(problem, variables=variables))


def implied_range(problem: Problem, conditioned: Conditioned, query: Query) -> Range:
    """As far as one LP shows it. What holds in every stratum holds for a mean over them."""
    logical = logical_range(query.quantity, problem)
    within = replace(conditioned.problem, parameters=problem.parameters)
    is_within = names_in([query.quantity])[0] <= within.variables.keys()
    if not is_within and any(variable.numeric for variable in problem.variables.values()):
        return logical
    statements = tuple(said for said in problem.statements if not said.per_stratum)
    bare = replace(within if is_within else problem, tables=(), statements=())
    if not conditioned.columns:
        bare = replace(bare, statements=statements)
    if not bare.assumptions and not bare.statements:
        return logical
    try:
        if not isinstance(route := plan(bare, query), Linear):
            return logical
        found = route.bounds(Clock())
    except (FalsifiedError, TooLargeError, UndefinedError):
        # The same end comes, in better words, when the data are taken in.
        return logical
    low, high = found.lower.outer, found.upper.outer
    if has_open_range(problem):
        # Any end but zero, as under a monotone response, may be that of an open end's knot.
        return logical[0] if low else 0.0, logical[1] if high else 0.0
    return low, high
