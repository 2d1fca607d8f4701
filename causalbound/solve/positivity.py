"""Which probabilities can be positive: those that are conditioned on, and factors of products."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from causalbound.domains import Method
from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.model.constraints import Constraints
from causalbound.model.facts import Imputed
from causalbound.model.polynomial import ZERO, Polynomial, contents
from causalbound.model.program import Row
from causalbound.problem.problem import Query
from causalbound.solve.clock import Clock
from causalbound.solve.linear import form_range
from causalbound.solve.points import ValueAt, point_of
from causalbound.solve.polytope import Polytope
from causalbound.solve.refutation import listed, no_model
from causalbound.tolerances import SAME, ZERO_MASS

NO_MASS = "it conditions on an event that has no mass in any model that fits"


def require_positive(polytope: Polytope, rows: tuple[Row, ...], clock: Clock) -> None:
    """Raises if one of these strict rows is zero all over the polytope.

    If none is, models that meet them all are dense in the polytope, because it is convex. So bounds
    over the whole of it are the limits that are wanted.
    """
    # A stratum that only incomplete rows could fill may be empty.
    needed = [row for row in rows if not isinstance(row.origin, Imputed)]
    empty = _vanishing(polytope, [row.polynomial for row in needed], clock)
    failing = [row for row in needed if row.polynomial in empty]
    stated = [row.origin for row in failing if not isinstance(row.origin, Query)]
    if stated:
        program = polytope.program
        others = tuple(row for row in program.rows if row.origin not in stated)
        rest = Polytope(replace(program, rows=others, watched=tuple(program.atoms)))
        if not _vanishing(rest, empty, clock):
            # The condition can have mass. It is what is said given the condition that cannot hold.
            raise FalsifiedError(no_model(program.origins))
        raise FalsifiedError(
            f"There is a condition in {listed(stated)} that has no mass in any model that fits the "
            "rest. Drop it, or what empties the condition."
        )
    if failing:
        raise UndefinedError(NO_MASS)


def zero_factors(constraints: Constraints, method: Method, clock: Clock) -> set[Hashable]:
    """The keys of those `constraints.doubtful` that are shown to be zero in every model."""
    doubtful = constraints.doubtful
    if not doubtful:
        return set()
    whole = constraints.around(ZERO, watched=contents(doubtful.values())[0])
    # What may be undefined waits for the answer.
    rows = (row for row in whole.rows if row.relation != ">" and not row.polynomial.divides)
    program = replace(whole, rows=tuple(rows))
    try:
        polytope = Polytope(program, method)
    except TooLargeError:
        return set()
    zeros = _vanishing(polytope, [p for p in doubtful.values() if p.is_nonnegative], clock)
    for signed in (p for p in doubtful.values() if p.is_linear and not p.is_nonnegative):
        ends = form_range(polytope, polytope.form(signed), clock)
        zeros += [signed] * (max(-ends.lower.outer, ends.upper.outer) <= ZERO_MASS)
    if program.nonlinear_rows and not zeros:
        from causalbound.solve.nonlinear import always_zero

        zeros = always_zero(program, list(doubtful.values()), method, clock)
    return {key for key, value in doubtful.items() if value in zeros}


def _vanishing(
    polytope: Polytope, polynomials: Sequence[Polynomial], clock: Clock
) -> list[Polynomial]:
    """Those of some non-negative polynomials that are zero all over the polytope.

    Whether one is positive depends only on which atoms are, so each LP gives mass to some more.
    """
    if not polynomials:
        return []
    support = point_of(polytope, polytope.member(clock))
    if not polytope.rows:
        spread = polytope.domain.completes @ polytope.domain.even_flow()
        support = dict(zip(polytope.position, (spread > 0).astype(float).tolist(), strict=True))
    while True:
        value_of = ValueAt(support)
        failing = [each for each in polynomials if not value_of(each) > ZERO_MASS]
        lacking = [atom for atom in contents(failing)[0] if support[atom] < 1]
        if not lacking:
            return failing
        total = polytope.form(Polynomial(dict.fromkeys(lacking, 1.0)))
        most = polytope.minimize(-total, clock)
        found = point_of(polytope, most)
        gained = [atom for atom in lacking if found[atom] > ZERO_MASS]
        if not gained:
            # An LP that was cut short proves nothing.
            return failing if most.fits and -most.bound <= SAME else []
        support |= dict.fromkeys(gained, 1.0)
