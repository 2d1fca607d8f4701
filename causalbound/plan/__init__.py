"""The one decision of how a query is solved: by an expression, an LP or a polynomial program."""

from typing import TypeAlias

from causalbound.errors import TooLargeError
from causalbound.plan.compiled import CompiledProblem, compile_problem
from causalbound.plan.identified import Identified, by_expression
from causalbound.plan.programs import Linear, Nonlinear
from causalbound.problem.problem import Problem, Query

__all__ = [
    "CompiledProblem",
    "Identified",
    "Linear",
    "Nonlinear",
    "Plan",
    "compile_problem",
    "plan",
]

Plan: TypeAlias = Identified | Linear | Nonlinear


def plan(problem: Problem | CompiledProblem, query: Query) -> Plan:
    """The simplest exact way to bound a query. Nothing is solved yet.

    An exact LP comes first, since it uses every table and assumption. An identifying expression
    comes before any search, and stands in for a program that is too large to write out.
    """
    compiled = compile_problem(problem) if isinstance(problem, Problem) else problem
    try:
        program = compiled.program(query)
    except TooLargeError:
        if identified := by_expression(compiled.observed, query):
            return identified
        raise
    # Moving one table onto the model's inequalities would bias an identified query.
    prefers_observed = compiled.is_moved and len(compiled.observed.tables) == 1
    if program.is_exact_lp and not prefers_observed:
        return Linear(compiled, query, program)
    kind = Linear if program.is_exact_lp else Nonlinear
    return by_expression(compiled.observed, query) or kind(compiled, query, program)
