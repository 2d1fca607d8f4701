"""`kappa`: identification, and how far its answer can be trusted."""

from collections.abc import Mapping

from causalbound.commands import frame
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.results.kappa import Kappa, KappaResult
from causalbound.spec import Source
from causalbound.statistics.kappa.analysis import KappaAnalysis
from causalbound.statistics.kappa.vectors import with_vector_kappas


def kappa(source: Source, *, parameters: Mapping[str, float] | None = None) -> KappaResult:
    """Each query's expression in the spec's tables, its value and its condition number.

    `source` is a spec's path, or its keys as a mapping. `parameters` override the spec's own.
    """
    return frame.run(KappaResult, source, _solve, parameters=parameters)


def _solve(problem: Problem) -> KappaResult:
    analysis = KappaAnalysis(problem, _identity)
    answers = [frame.answer(Kappa, query, analysis.answer) for query in problem.queries]
    return KappaResult(queries=with_vector_kappas(answers))


def _identity(problem: Problem, query: Query) -> Quantity | None:
    # Few queries need the symbolic solver, and it is slow to import.
    from causalbound.symbolic.identity import identity

    return identity(problem, query)
