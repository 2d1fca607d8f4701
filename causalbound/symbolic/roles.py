"""Which assumptions bind: each is dropped in turn, and the query bounded again."""

from collections.abc import Iterator
from dataclasses import replace

from causalbound.errors import CausalboundError
from causalbound.model.constraints import Constraints
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Assumption, Query, Statement
from causalbound.results.explanation import Role
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.solver import Solver
from causalbound.statistics.fit import Fitted
from causalbound.tolerances import SHARP_WITHIN

MAX_ASSUMPTIONS = 50


def roles(
    model: Fitted, query: Query, found: Interval, clock: Clock
) -> Iterator[tuple[Role, Role]]:
    """For each assumption and statement, its role at the lower end and at the upper."""
    problem = model.observed
    premises: list[Assumption | Statement] = [*problem.assumptions, *problem.statements]
    tried = min(len(premises), MAX_ASSUMPTIONS)
    for done, premise in enumerate(premises):
        has_time = done < tried and clock.left
        wider = _without(premise, model, query, clock.share(tried - done)) if has_time else None
        if wider is None:
            unknown = Role(assumption=premise.text, binds=None, without=None)
            yield unknown, unknown
        else:
            lower = _role(premise, found.lower, wider.lower, 1)
            yield lower, _role(premise, -found.upper, -wider.upper, -1)


def _without(
    premise: Assumption | Statement, model: Fitted, query: Query, clock: Clock
) -> Interval | None:
    """At the same fit, so that only the premise changes."""
    evidence = model.evidence
    weaker = replace(
        evidence,
        statements=tuple(pair for pair in evidence.statements if pair[0] is not premise),
        violations=tuple(pair for pair in evidence.violations if pair[0] is not premise),
    )
    try:
        model.program(query)  # Evidence that was too large to compile has nothing to drop.
        constraints = Constraints(weaker)
        solver = Solver(constraints, model.solver.method)
        loose = replace(model, solver=solver, programs={query.name: constraints.program(query)})
        wider = plan(loose, query).bounds(clock)
    except CausalboundError:
        return None
    return wider.within(*extent(query.quantity, model.observed))


def _role(premise: Assumption | Statement, end: End, wider: End, sign: int) -> Role:
    """Both ends are least values. Only a model past a proven bound shows that a premise binds."""
    binds = None
    margin = SHARP_WITHIN / 1000 if end.inner == end.outer else SHARP_WITHIN
    if wider.inner is not None and wider.inner < end.outer - margin * max(1, abs(end.outer)):
        binds = True
    elif end.inner is not None and wider.outer >= end.inner - 2 * SHARP_WITHIN:
        binds = False
    return Role(assumption=premise.text, binds=binds, without=sign * wider.outer + 0.0)
