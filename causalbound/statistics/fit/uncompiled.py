"""Tables too large to compile may still identify a query."""

from dataclasses import replace

from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.identify.point import identified_point
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import outline
from causalbound.problem.problem import Problem
from causalbound.solve.solver import Solver
from causalbound.statistics.fit.compilation import Fitted
from causalbound.statistics.fit.independence import require_within_rounding, strongest
from causalbound.statistics.fit.notes import describe, rejection


def uncompiled(problem: Problem, error: TooLargeError, significance: float) -> Fitted:
    """Only independences are tested. Raises the error if no query is identified."""
    if not any(identified_point(problem, query.quantity) for query in problem.queries):
        raise error
    evidence = outline(problem)
    require_within_rounding(evidence.factorizations, problem)
    p_value, dependence = strongest(e for e in evidence.factorizations if e.table.is_sample)
    if dependence and p_value < significance:
        raise FalsifiedError(rejection(dependence.message(problem), p_value, significance))
    fit = describe(evidence, {}, p_value, complete=False)
    note = "The data are too large to fit, so they are used as they are."
    return Fitted(
        Solver(Constraints(evidence)), evidence, error, fit=replace(fit, notes=(note, *fit.notes))
    )
