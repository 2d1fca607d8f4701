"""The linear program of some goals, from their plans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from causalbound.errors import Location
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import Evidence
from causalbound.model.polynomial import ZERO, Polynomial
from causalbound.model.program import Independence, Program, Row
from causalbound.model.quantities import Translator
from causalbound.plan import CompiledProblem, Identified, Plan, plan
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Query
from causalbound.solve.solver import Solver
from causalbound.statistics.estimation.goals import Goal
from causalbound.statistics.estimation.multipliers import Lagrangian
from causalbound.statistics.estimation.population import Population


class StaysPolynomialError(Exception):
    """A goal or a row of its program stays polynomial."""


class GoalPrograms:
    """The programs of one population, at some values of the parameters."""

    def __init__(self, population: Population, parameters: Mapping[str, float]) -> None:
        self._population, self.parameters = population, parameters
        self._lagrangians: dict[tuple[tuple[Goal, ...], bool, bool], Lagrangian] = {}

    @cached_property
    def compiled(self) -> CompiledProblem:
        return self._compile(self._population.evidence)

    def plan(self, quantity: Quantity) -> Plan:
        return plan(self.compiled, _query(quantity))

    def lagrangian(self, goals: Sequence[Goal], keeps_atoms: bool, is_relaxed: bool) -> Lagrangian:
        """Raises StaysPolynomialError, unless `is_relaxed` lets a wider linear program stand in.

        With `keeps_atoms`, what the data fix stays a row of the LP, which a term can ignore.
        """
        key = tuple(goals), keeps_atoms, is_relaxed
        if key not in self._lagrangians:
            try:
                self._lagrangians[key] = _lagrangian(self.compiled, goals, keeps_atoms, is_relaxed)
            except StaysPolynomialError:
                if not is_relaxed:
                    raise
                self._lagrangians[key] = _lagrangian(self._joint, goals, keeps_atoms, True)
        return self._lagrangians[key]

    @cached_property
    def of_all_rows(self) -> Lagrangian:
        """The linear rows that the data could break, with nothing to optimise."""
        return _of_all_rows(self.compiled)

    @property
    def of_tested_rows(self) -> Lagrangian:
        """The same before studies are pooled, which would hide that they disagree."""
        if len(self._population.grids) == 1:
            return self.of_all_rows
        return _of_all_rows(self._compile(self._population.unpooled_evidence))

    @property
    def is_linear(self) -> bool:
        """Whether those rows are all that the model says."""
        constraints = self.compiled.solver.constraints
        return constraints.apart_from(Program(constraints.entries)).is_exact_lp

    @cached_property
    def _joint(self) -> CompiledProblem:
        return self._compile(self._population.joint_evidence)

    def _compile(self, evidence: Evidence) -> CompiledProblem:
        if evidence.problem.parameters != self.parameters:
            evidence = evidence.at(self.parameters)
        return CompiledProblem(Solver(Constraints(evidence)), evidence)


def _of_all_rows(compiled: CompiledProblem) -> Lagrangian:
    constraints = compiled.solver.constraints
    program = constraints.apart_from(Program(constraints.entries), only_doubtful=True)
    return Lagrangian(replace(program, rows=program.linear_rows), [ZERO])


def _query(quantity: Quantity) -> Query:
    return Query(repr(quantity), "the query", Location("<goal>"), quantity)


def _lagrangian(
    compiled: CompiledProblem, goals: Sequence[Goal], keeps_atoms: bool, is_relaxed: bool
) -> Lagrangian:
    constraints, objectives = compiled.solver.constraints, []
    for goal in goals:
        route = plan(compiled, _query(goal.quantity))
        if isinstance(route, Identified):
            objectives.append(Polynomial.number(route.number()))
            continue
        objectives.append(route.program.objective)
        if keeps_atoms:
            translator = Translator(compiled.evidence.vocabulary, constraints.known.is_empty)
            if (written := translator.quantity(goal.quantity, {})).is_linear:
                objectives[-1] = written
    program = constraints.around(ZERO, (Row(each, ">", None) for each in objectives))
    # Without the independence of a district's latents, a program only has more models.
    rows = [
        r for r in program.nonlinear_rows if not (is_relaxed and isinstance(r.origin, Independence))
    ]
    if rows or not all(each.is_linear for each in objectives):
        raise StaysPolynomialError
    program = replace(program, rows=program.linear_rows, watched=tuple(program.atoms))
    return Lagrangian(program, objectives)
