"""Queries on numeric outcomes, and quantiles. docs/numeric.md has the method."""

from causalbound.problem.expression import Quantile, walk
from causalbound.problem.problem import Problem
from causalbound.statistics.analysis import Analysis
from causalbound.statistics.answers import Analyst, Options


def analyst(problem: Problem, options: Options) -> Analyst:
    """What answers the problem's queries. A discrete problem imports nothing more."""
    parts = (part for query in problem.queries for part in walk(query.quantity))
    if not problem.has_numbers and not any(isinstance(part, Quantile) for part in parts):
        return Analysis(problem, options)
    from causalbound.statistics.numeric.analysis import NumericAnalysis

    return NumericAnalysis(problem, options)
