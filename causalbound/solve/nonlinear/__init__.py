"""Programs that stay polynomial once the identified parts are put in, or that are relaxations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from causalbound.deadline import OutOfTimeError
from causalbound.domains import Method
from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.model.polynomial import ZERO, Polynomial
from causalbound.model.program import Program
from causalbound.problem.extent import Range
from causalbound.problem.problem import Query
from causalbound.reductions.joining import Joining, joined
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.nonlinear.landscape import ACCEPTED
from causalbound.solve.nonlinear.models import ENORMOUS
from causalbound.solve.nonlinear.ranges import Ranges
from causalbound.solve.nonlinear.total import GAP, SumSearch, intervals
from causalbound.solve.points import ValueAt
from causalbound.solve.positivity import NO_MASS


def polynomial_range(
    program: Program,
    method: Method,
    clock: Clock,
    report: Callable[[Interval], None],
    extent: Callable[[], Range],
) -> Interval:
    """The objective's range, as far as the search gets. The linear rows must have a model."""
    joining, found = _joined(program, method), Interval()

    def in_own_terms(end: End) -> End:
        point = joining.original(end.point)
        return replace(end, point=point if point and point.keys() >= {*program.atoms} else None)

    try:
        for found in intervals(joining.program, method, clock, extent):
            report(found)
    except OutOfTimeError:
        return found.without_models("time ran out")
    except TooLargeError as error:
        return relaxed_range(program, method, clock, f"they are a relaxation's, since {error}")
    except FalsifiedError:
        stated = [row for row in program.rows if not isinstance(row.origin, Query)]
        if len(stated) < len(program.rows):
            some_model(replace(program, rows=tuple(stated)), method, clock)
            raise UndefinedError(NO_MASS) from None
        raise
    reasons = tuple(_reasons(program, found.within(*extent())))
    return Interval(in_own_terms(found.lower), in_own_terms(found.upper), found.columns, reasons)


def relaxed_range(program: Program, method: Method, clock: Clock, reason: str) -> Interval:
    """Outer bounds from the linear rows alone, or by interval arithmetic if there are no others."""
    found, linear = Interval(), replace(program, rows=program.linear_rows, relaxed=())
    if program.nonlinear_rows or program.relaxed:
        found = polynomial_range(
            linear, method, clock, lambda _: None, lambda: (-math.inf, math.inf)
        )
    found = found.within(*Ranges(linear).of(program.objective))
    return replace(found, reasons=()).without_models(reason)


def some_model(program: Program, method: Method, clock: Clock) -> End:
    """An end with an `inner` if a model was found in time. Raises if there is provably none."""
    joining = _joined(replace(program, objective=ZERO), method)
    search = SumSearch(joining.program, method, clock, (1.0,), GAP)
    for _ in search.run():
        pass
    return replace(search.end(1.0), point=joining.original(search.end(1.0).point))


def always_zero(
    program: Program, polynomials: Sequence[Polynomial], method: Method, clock: Clock
) -> list[Polynomial]:
    """Those that the search shows to be zero in every model. The program must watch their atoms."""
    point = some_model(program, method, clock.share(2)).point
    if point is None or not point.keys() >= set(program.watched):
        return []

    def is_zero(polynomial: Polynomial) -> bool:
        for now in intervals(
            replace(program, objective=polynomial), method, clock, lambda: (-1, 1)
        ):
            if max(abs(now.lower.inner or 0.0), abs(now.upper.inner or 0.0)) > ACCEPTED:
                return False
        return now.is_sharp

    value_of = ValueAt(point)
    return [p for p in polynomials if abs(value_of(p)) <= ACCEPTED and clock.left and is_zero(p)]


def _joined(program: Program, method: Method) -> Joining:
    # Only the diagram has atoms that span districts.
    return joined(program) if method == "diagram" and not program.relaxed else Joining(program)


def _reasons(program: Program, found: Interval) -> list[str]:
    ends = {"lower": found.lower, "upper": found.upper}
    reasons = [
        f"the {side} end is probably infinite, since a model was found at {end.inner:.3g}"
        for side, end in ends.items()
        if math.isinf(end.outer) and end.inner and ENORMOUS <= abs(end.inner) < math.inf
    ]
    if program.relaxed:
        names = "; ".join(", ".join(district) for district in program.relaxed)
        gaps = [
            f"reach the {side} bound"
            if end.is_sharp
            else f"come within {abs(end.inner - end.outer):.2g} of the {side} bound"
            for side, end in ends.items()
            if end.inner is not None and (end.is_sharp or math.isfinite(end.outer))
        ]
        has_models = any(end.inner is not None for end in ends.values())
        reached = f"models with independent latents {' and '.join(gaps) or 'were found'}"
        reasons.append(
            f"the latents behind {names} imply more than the independences that were imposed; "
            + (reached if has_models else "no model with independent latents was found")
        )
    return reasons
