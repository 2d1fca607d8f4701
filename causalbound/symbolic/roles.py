"""Which assumptions bind: each is dropped in turn, and the query bounded again."""

from collections.abc import Iterator
from dataclasses import replace

from causalbound.errors import CausalboundError
from causalbound.model.constraints import Constraints
from causalbound.model.joint_table import absorbed
from causalbound.plan import CompiledProblem, plan
from causalbound.problem.problem import Query
from causalbound.results.explanation import Role
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.solver import Solver
from causalbound.tolerances import SAME, SHARP_WITHIN

MAX_ASSUMPTIONS = 50


def roles(
    model: CompiledProblem, query: Query, found: Interval, clock: Clock
) -> Iterator[tuple[Role, Role]]:
    """For each line of assumptions or statements, its role at the lower end and at the upper."""
    problem = model.observed
    # A named assumption, or one with `for`, is many premises with one text.
    premises = dict.fromkeys(
        [a.text for a in problem.assumptions] + [s.text for s in problem.statements]
    )
    tried = min(len(premises), MAX_ASSUMPTIONS)
    for done, premise in enumerate(premises):
        has_time = done < tried and clock.left
        wider = _without(premise, model, query, clock.share(tried - done)) if has_time else None
        if wider is None:
            unknown = Role(assumption=premise, binds=None, without=None)
            yield unknown, unknown
        else:
            pair = (
                _role(premise, found.lower, wider.lower, 1),
                _role(premise, -found.upper, -wider.upper, -1),
            )
            # The knots were chosen for these ends, and would misstate any others.
            is_on_knots = any(variable.knots for variable in problem.variables.values())
            lower, upper = (replace(r, without=None) if is_on_knots else r for r in pair)
            yield lower, upper


def _without(premise: str, model: CompiledProblem, query: Query, clock: Clock) -> Interval | None:
    """The bounds without one line of the spec, at the same fit. None if there are none to give."""
    evidence, problem = model.evidence, model.observed
    in_tables = absorbed(each.table for each in evidence.factorizations)
    try:
        if any(each.text == premise for each in in_tables):
            # The line is part of a joint table, and so of its facts.
            kept = tuple(each for each in problem.statements if each.text != premise)
            return plan(replace(problem, statements=kept), query).bounds(clock)
        weaker = replace(
            evidence,
            statements=tuple(pair for pair in evidence.statements if pair[0].text != premise),
            violations=tuple(pair for pair in evidence.violations if pair[0].text != premise),
        )
        solver = Solver(Constraints(weaker), model.solver.method)
        return plan(replace(model, solver=solver, programs={}), query).bounds(clock)
    except CausalboundError:
        return None


def _role(premise: str, end: End, wider: End, sign: int) -> Role:
    """The role at an end, as a least value. Only a model past the bound shows that it binds."""
    binds = None
    margin = SAME if end.inner == end.outer else SHARP_WITHIN
    if wider.inner is not None and wider.inner < end.outer - margin * max(1, abs(end.outer)):
        binds = True
    elif end.inner is not None and wider.outer >= end.inner - 2 * SHARP_WITHIN:
        binds = False
    return Role(assumption=premise, binds=binds, without=sign * wider.outer + 0.0)
