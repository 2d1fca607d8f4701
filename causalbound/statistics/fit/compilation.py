"""Evidence that some model meets, with the program of each query."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeAlias

from causalbound.domains import Method
from causalbound.errors import FalsifiedError
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import Evidence
from causalbound.model.program import Program
from causalbound.plan import CompiledProblem
from causalbound.plan.identified import by_expression
from causalbound.results.bound import Fit
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import InfeasibleError
from causalbound.solve.positivity import zero_factors
from causalbound.solve.solver import Solver

# Why no model has the facts' values.
Miss: TypeAlias = InfeasibleError | FalsifiedError
# A search for a model that no answer depends on gets this long, if it has so many rows at most.
_COURTESY_SECONDS, _COURTESY_ROWS = 1.0, 100


@dataclass(frozen=True, eq=False)
class Fitted(CompiledProblem):
    """The problem at its fit.

    Empty cells among which the fit may share mass freely have no fact. A broken independence moves
    no fact: the facts are the conditionals of each variable on its pillow, which are the fit
    already.
    """

    fit: Fit = field(default_factory=Fit)


def compiled(evidence: Evidence, method: Method, clock: Clock) -> Fitted:
    """Raises InfeasibleError or FalsifiedError if no model has the facts' values."""
    zeros: set[Hashable] = set()
    while True:
        solver = Solver(Constraints(evidence, zeros), method)
        unchecked = CompiledProblem(solver, evidence)
        programs = list(map(unchecked.attempt, evidence.problem.queries))
        found = zero_factors(solver.constraints, method, clock.share(4))
        if found <= zeros:
            break
        zeros |= found
    if _needs_no_model(solver.constraints):
        is_small = len(solver.constraints.rows) <= _COURTESY_ROWS
        clock = Clock.after(min(clock.left, _COURTESY_SECONDS) * is_small)
    solver.check([program for program in programs if isinstance(program, Program)], clock)
    fit = Fit(complete=solver.is_complete)
    return Fitted(solver, evidence, programs=unchecked.programs, fit=fit)


def _needs_no_model(constraints: Constraints) -> bool:
    """Whether finding a model takes a search, though an expression gives every query."""
    problem = constraints.evidence.problem
    is_hard = any(constraints.entries.is_split) or any(
        not row.polynomial.is_linear for row in constraints.rows
    )
    return (
        is_hard
        and bool(problem.queries)
        and all(by_expression(problem, query) for query in problem.queries)
    )


def attempt(evidence: Evidence, method: Method, clock: Clock) -> Fitted | Miss:
    try:
        return compiled(evidence, method, clock)
    except (InfeasibleError, FalsifiedError) as miss:
        return miss
