"""The refusals of the commands that list response types, of which a number has too many."""

from causalbound.errors import InvalidError, Location
from causalbound.problem.expression import Quantile, walk
from causalbound.problem.problem import Problem


def require_discrete(problem: Problem, command: str) -> None:
    """Raises InvalidError if a variable is numeric, or a query has a quantile."""
    if numeric := [name for name, variable in problem.variables.items() if variable.numeric]:
        raise InvalidError(
            f"`{command}` needs variables with levels, and {', '.join(numeric)} "
            f"{'is' if len(numeric) == 1 else 'are'} numeric. `bound` takes numbers as they are, "
            "with --ci for sampling error and --explain for the term that binds.",
            Location(problem.source),
        )
    for query in problem.queries:
        if any(isinstance(part, Quantile) for part in walk(query.quantity)):
            raise InvalidError(
                f"`{command}` does not take quantiles. Use `bound`, or ask for the probability "
                "that the term is at most a level.",
                query.where,
            )
