"""A problem's constraints and solver, which the plans of all its queries share."""

from dataclasses import dataclass, field

from causalbound.domains import Method
from causalbound.errors import CausalboundError, TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import Evidence, gather, outline
from causalbound.model.program import Program
from causalbound.problem.problem import Problem, Query
from causalbound.solve.solver import Solver


@dataclass(frozen=True, eq=False)
class CompiledProblem:
    """`gathered` is the evidence as read, and `evidence` what the programs are made of.

    They differ only where a fit moved the data onto the model. Both share the problem, its tables
    with the observed counts, and all atoms. A fact that was moved has a plain float for its value.
    """

    solver: Solver
    gathered: Evidence
    # Why the tables could not be compiled. The evidence then has no facts.
    too_large: TooLargeError | None = None
    # By query name, as far as they were asked for.
    programs: dict[str, Program | CausalboundError] = field(default_factory=dict)

    @property
    def observed(self) -> Problem:
        """The problem as read."""
        return self.gathered.problem

    @property
    def evidence(self) -> Evidence:
        return self.solver.constraints.evidence

    @property
    def is_moved(self) -> bool:
        return self.evidence is not self.gathered

    def attempt(self, query: Query) -> Program | CausalboundError:
        """The query's program, or the reason why it has none."""
        if query.name not in self.programs:
            try:
                self.programs[query.name] = self.too_large or self.solver.constraints.program(query)
            except CausalboundError as error:
                self.programs[query.name] = error
        return self.programs[query.name]

    def program(self, query: Query) -> Program:
        if isinstance(found := self.attempt(query), CausalboundError):
            raise found
        return found


def compile_problem(problem: Problem, method: Method = "diagram") -> CompiledProblem:
    """The problem at its data as they are. Whether any model fits them is not checked."""
    try:
        evidence, too_large = gather(problem), None
    except TooLargeError as error:
        evidence, too_large = outline(problem), error
    return CompiledProblem(Solver(Constraints(evidence), method), evidence, too_large)
