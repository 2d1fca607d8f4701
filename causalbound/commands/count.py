"""`count`: how many states a query needs, from the graph alone."""

from collections.abc import Mapping

from causalbound.commands import frame
from causalbound.commands.discrete import require_discrete
from causalbound.counting.counts import StateCounter
from causalbound.problem.problem import Problem
from causalbound.results.count import Count, CountResult
from causalbound.spec import Source


def count(source: Source, *, parameters: Mapping[str, float] | None = None) -> CountResult:
    """Each query's layer, its contexts, and the sizes of the domains that can represent it.

    `source` is a spec's path, or its keys as a mapping. Its tables need no numbers.
    """
    return frame.run(CountResult, source, _solve, parameters=parameters)


def _solve(problem: Problem) -> CountResult:
    require_discrete(problem, "count")
    counter = StateCounter(problem)
    answers = (frame.answer(Count, query, counter.count) for query in problem.queries)
    return CountResult(queries=tuple(answers))
