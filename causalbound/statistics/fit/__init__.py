"""Brings the data and the model together, or says why they cannot meet.

Data that fit as they are need only `compilation` and `notes`; the rest is imported late.
"""

from dataclasses import replace

from causalbound.domains import Method
from causalbound.errors import TooLargeError
from causalbound.model.dependence import dependences
from causalbound.model.evidence import Evidence, gather
from causalbound.problem.problem import Problem
from causalbound.solve.clock import Clock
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
    """Evidence that is gathered already, such as `Evidence.at(parameters)`, is not read again.

    Raises FalsifiedError if the misfit is more than noise or rounding explains.
    """
    try:
        evidence = problem if isinstance(problem, Evidence) else gather(problem)
        model = attempt(evidence, method, clock)
        dependent = [each for each in evidence.factorizations if any(dependences(each))]
        if isinstance(model, Fitted) and model.fit.complete and not dependent:
            return replace(model, fit=describe(evidence, {}, 1.0, complete=True))
        from causalbound.statistics.fit.repair import Repair

        return Repair(evidence, model, dependent, method, clock, seed).run(significance)
    except TooLargeError as error:
        from causalbound.statistics.fit.uncompiled import uncompiled

        whole = problem.problem if isinstance(problem, Evidence) else problem
        return uncompiled(whole, error, significance)
