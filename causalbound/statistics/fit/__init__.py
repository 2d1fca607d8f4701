"""Brings the data and the model together, or says why they cannot meet.

Data that fit as they are need only `compilation` and `notes`; the rest is imported late.
"""

from dataclasses import replace

from causalbound.domains import Method
from causalbound.errors import TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.dependence import dependences
from causalbound.model.evidence import Evidence, gather, outline
from causalbound.plan.identified import by_expression
from causalbound.problem.problem import Problem
from causalbound.solve.clock import Clock
from causalbound.solve.solver import Solver
from causalbound.statistics.fit.compilation import Fitted, attempt, compiled
from causalbound.statistics.fit.notes import describe

__all__ = ["Fitted", "compiled", "fitted"]


def fitted(
    problem: Problem | Evidence,
    method: Method,
    clock: Clock,
    significance: float = 0.01,
    seed: int = 0,
) -> Fitted:
    """The problem at its data if they are not shown to miss the model, and otherwise at their fit.

    Evidence that is gathered already, such as `Evidence.at(parameters)`, is not read again.
    Raises FalsifiedError if the misfit is more than noise or rounding explains.
    """
    try:
        evidence = problem if isinstance(problem, Evidence) else gather(problem)
        model = attempt(evidence, method, clock)
        dependent = [each for each in evidence.factorizations if any(dependences(each))]
        if isinstance(model, Fitted) and not dependent:
            complete = model.fit.complete
            return replace(model, fit=describe(evidence, {}, 1.0 if complete else None, complete))
        from causalbound.statistics.fit.repair import Repair

        return Repair(evidence, model, method, clock, seed).run(dependent, significance)
    except TooLargeError as error:
        # Tables that are too large to fit may still identify a query.
        whole = problem.problem if isinstance(problem, Evidence) else problem
        if not any(by_expression(whole, query) for query in whole.queries):
            raise
        from causalbound.statistics.fit.independence import check_independences

        bare = outline(whole)
        fit = describe(bare, {}, check_independences(bare, significance), complete=False)
        notes = ("The data are too large to fit, so they are used as they are.", *fit.notes)
        return Fitted(Solver(Constraints(bare)), bare, error, fit=replace(fit, notes=notes))
