"""The condition numbers of a query's bounds.

A bound is piecewise smooth in the data, so Theorem 5 applies to it. Its gradient is that of the
whole Lagrangian at the optimum: costs and matrix move with the data, as the right sides do.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from causalbound.arrays import Floats, group_rows, sum_by
from causalbound.errors import FalsifiedError, UndefinedError
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.model.scalars import Circuit, Scalar
from causalbound.model.substitution import Substitution
from causalbound.model.tangent import tangent
from causalbound.plan.identified import by_expression
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.polytope import InfeasibleError, Polytope
from causalbound.solve.solver import Solver
from causalbound.statistics.fit import Fitted
from causalbound.statistics.kappa.exact import conditioning

Gradient = dict[Table, Floats]

# The relative change in the cells with which the gradient is tried on both sides.
_STEP = 1e-4


@dataclass(frozen=True)
class Kappas:
    identified: float | None = None
    lower: float | None = None
    upper: float | None = None
    notes: tuple[str, ...] = ()


def bound_kappas(model: Fitted, query: Query, found: Interval, clock: Clock) -> Kappas:
    evidence = model.solver.constraints.evidence
    problem = evidence.problem
    is_pooled = model.is_moved and len(problem.tables) > 1
    if not is_pooled and (identified := by_expression(model.observed, query)):
        return Kappas(_kappa(identified.gradient(), found.lower.outer))
    if not any(table.has_numbers for table in problem.tables):
        return Kappas(notes=("There is no kappa without a table of data.",))
    if any(fact.value != 0 and not isinstance(fact.value, Scalar) for fact in evidence.facts):
        return Kappas(notes=("A bound has no kappa when the data were moved onto the model.",))

    program, ends = model.program(query), (found.lower, found.upper)
    gradients = [
        _gradient(program, found.lower, 1, clock),
        _gradient(program, found.upper, -1, clock),
    ]
    lower, upper = (
        None if gradient is None else _kappa(gradient, end.outer)
        for gradient, end in zip(gradients, ends, strict=True)
    )
    notes = []
    if None in (lower, upper):
        notes.append("An end that is zero, infinite or not reached by a model has no kappa.")
    if not _is_smooth(problem, query, ends, gradients, clock):
        notes.append(
            "The data sit on a kink of a bound, or on the model's boundary, so kappa holds on one "
            "side only."
        )
    return Kappas(None, lower, upper, tuple(notes))


def _gradient(program: Program, end: End, sign: float, clock: Clock) -> Gradient | None:
    if not program.atoms:
        return Circuit([program.objective.constant]).gradient([1.0])
    point = end.point
    if point is None or not end.is_sharp or not math.isfinite(end.outer):
        return None
    line = tangent(program, point)
    try:
        polytope = Polytope(line)
        optimum = polytope.minimize(polytope.form(line.objective.scaled(sign)), clock)
    except InfeasibleError:
        return None
    if abs(sign * optimum.bound - end.outer) > 1e-4 * max(1.0, abs(end.outer)):
        return None
    put_in = Substitution(lambda atom: Polynomial.number(point[atom]))
    parts = [program.objective, *(row.polynomial for row in program.rows if row.relation != ">")]
    values = [value.constant for part in parts if (value := put_in(part)) is not None]
    return Circuit(values).gradient([1.0, *(-sign * optimum.multipliers / polytope.system.scale)])


def _kappa(gradient: Gradient, value: float) -> float | None:
    """Each stratum of each table sums to one, and errs by itself."""
    sensitivity = 0.0
    for table, slopes in gradient.items():
        strata, rows = group_rows(table.cells[:, : table.conditions])
        totals = sum_by(strata, table.weights, len(rows))[strata]
        sensitivity += conditioning(
            table.weights / totals, slopes * totals, value, strata
        ).sensitivity
    # Slopes that cancel leave rounding behind: a bound that the data cannot move has kappa 0.
    return round(sensitivity / abs(value), 12) if value else None


def _is_smooth(
    problem: Problem,
    query: Query,
    ends: tuple[End, End],
    gradients: list[Gradient | None],
    clock: Clock,
) -> bool:
    """Whether the gradients predict the bounds a small step away, in both directions."""
    random = np.random.default_rng(0)
    steps = {t: _STEP * t.weights * random.uniform(-1, 1, len(t.weights)) for t in problem.tables}
    for sign in (1, -1):
        tables = tuple(replace(t, weights=t.weights + sign * step) for t, step in steps.items())
        moved = None
        with suppress(InfeasibleError, FalsifiedError, UndefinedError):
            constraints = Constraints(gather(replace(problem, tables=tables)))
            moved = Solver(constraints).interval(constraints.program(query), clock.share(2))
        if moved is None:
            return False
        for end, new, gradient in zip(ends, (moved.lower, moved.upper), gradients, strict=True):
            if gradient is not None and new.is_sharp:
                parts = np.concatenate([[0.0], *(gradient[t] * steps[t] for t in gradient)])
                slack = 1e-3 * abs(parts).sum() + 2 * abs(new.outer - (new.inner or 0)) + 1e-12
                slack += 2 * abs(end.outer - (end.inner or 0))
                if abs(new.outer - end.outer - sign * parts.sum()) > slack:
                    return False
    return True
