"""Bounds on a linear form, or on a ratio of two, over a polytope."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from causalbound.errors import UndefinedError
from causalbound.model.polynomial import Fraction, Polynomial
from causalbound.model.program import Row
from causalbound.solve.clock import Clock
from causalbound.solve.dinkelbach import Dinkelbach
from causalbound.solve.interval import End, Interval, tidy
from causalbound.solve.points import point_of
from causalbound.solve.polytope import ROUNDINGS, Optimum, Polytope
from causalbound.solve.system import Form
from causalbound.tolerances import EPSILON, SAME, SHARP_WITHIN

# How far a model's value may be in doubt and still count as reached.
_MAX_VALUE_ERROR = SHARP_WITHIN / 5
# Is told each interval that is proven on the way, in case the search is interrupted.
Report: TypeAlias = Callable[[Interval], None] | None


def linear_range(
    polytope: Polytope, objective: Polynomial, clock: Clock, report: Report = None
) -> Interval:
    """The range of a linear objective, or of one ratio, with its proofs and its models."""
    fraction = objective.as_fraction()
    if fraction is None:
        return _with_points(polytope, form_range(polytope, polytope.form(objective), clock, report))
    numerator, denominator = map(polytope.form, (fraction.numerator, fraction.denominator))
    if fraction.signed:
        sides = form_range(polytope, denominator, clock)
        if sides.lower.outer < 0 < sides.upper.outer:
            return _either_sign(polytope, fraction, clock)
        if sides.lower.outer < 0:
            numerator, denominator = -numerator, -denominator
    return _with_points(polytope, ratio_range(polytope, numerator, denominator, clock, report))


def _with_points(polytope: Polytope, found: Interval) -> Interval:
    """The interval with what its proofs and models refer to, and a failure of the solver."""
    lower, upper = (
        replace(
            end, polytope=polytope, point=point_of(polytope, end.witness) if end.witness else None
        )
        for end in (found.lower, found.upper)
    )
    failure = "the LP solver gave no solution that passes the check"
    reasons = (failure,) if polytope.has_failed and not found.is_sharp else ()
    return replace(found, lower=lower, upper=upper, reasons=reasons)


def form_range(polytope: Polytope, form: Form, clock: Clock, report: Report = None) -> Interval:
    """The least and the greatest value of a form."""
    columns = polytope.domain.columns

    def on_lower(bound: float) -> None:
        if report:
            report(Interval(End(bound), columns=columns))

    def on_upper(bound: float) -> None:
        if report:
            report(Interval(lower, -End(bound), columns))

    lower = _least(polytope.minimize(form, clock.share(2), report and on_lower))
    on_upper(-math.inf)
    upper = -_least(polytope.minimize(-form, clock, report and on_upper))
    return Interval(lower, upper, columns)


def _least(optimum: Optimum) -> End:
    """The end that an optimum proves, with its flow as the model if that fits."""
    outer = tidy(optimum.bound, optimum.rounding_error)
    if not optimum.fits or optimum.value_error > _MAX_VALUE_ERROR:
        return End(outer, None, optimum)
    return End(outer, outer if optimum.is_tight else max(outer, optimum.value), optimum, optimum)


def ratio_range(
    polytope: Polytope, numerator: Form, denominator: Form, clock: Clock, report: Report = None
) -> Interval:
    """The range of a ratio over the models in which its denominator, never negative, is not 0."""
    largest = polytope.minimize(-denominator, clock)
    is_exact = largest.rounding_error <= SAME * abs(denominator.weights).max(initial=1.0)
    if is_exact and -largest.bound <= 10 * largest.rounding_error:
        raise UndefinedError("it divides by something that is zero in every model that fits")
    smallest = polytope.minimize(denominator, clock)
    floor = smallest.bound if smallest.bound > ROUNDINGS * smallest.rounding_error else 0.0
    lower = _least_ratio(polytope, numerator, denominator, largest, floor, clock.share(2))
    if report:
        report(Interval(lower, columns=polytope.domain.columns))
    upper = -_least_ratio(polytope, -numerator, denominator, largest, floor, clock)
    return Interval(lower, upper, polytope.domain.columns)


def _least_ratio(
    polytope: Polytope, above: Form, below: Form, start: Optimum, floor: float, clock: Clock
) -> End:
    """The least of `above / below`, given a model to start from and a floor, if any, of `below`."""
    witness, size = start, below.at(start.point)
    if size <= 0:
        return End()
    search = Dinkelbach(above.at(start.point) / size)
    for _ in search:
        ratio = float(search.ratios[0])
        proof = polytope.minimize(above.plus(-ratio, below), clock)
        # The cost's own terms cancel, so their rounding does not show in the optimum's.
        sizes = _size(above, proof), _size(below, proof)
        rounding = proof.rounding_error + EPSILON / 2 * (sizes[0] + abs(ratio) * sizes[1])
        mass = below.at(proof.point)
        mass *= mass > 8 * EPSILON * sizes[1]
        if proof.fits and search.offer(above.at(proof.point), mass, 10 * rounding)[0]:
            witness, size = proof, mass
    if search.ratios[0] == -math.inf:
        is_shown = proof.value < -ROUNDINGS * rounding and start.fits
        return End(-math.inf, -math.inf if is_shown else None)
    shortfall = max(-proof.bound, 0.0)
    if not floor and shortfall <= ROUNDINGS * rounding:
        # What is left is rounding. It could hide a model only at the scale of the finest datum.
        floor = min(size, polytope.system.finest)
    outer = tidy(ratio, (shortfall + rounding) / floor) if floor else -math.inf
    if witness.fits and (witness.value_error + proof.value_error) / size <= _MAX_VALUE_ERROR:
        return End(outer, max(outer, ratio), proof, witness)
    return End(outer, None, proof)


def _size(form: Form, optimum: Optimum) -> float:
    """The sum of the sizes of a form's terms at a model."""
    return Form(abs(form.weights), abs(form.constant)).at(optimum.point)


def _either_sign(polytope: Polytope, fraction: Fraction, clock: Clock) -> Interval:
    """The hull of the ratio's ranges on the two sides of its denominator's zero."""
    sides = []
    for sign in (1.0, -1.0):
        above, below = fraction.numerator.scaled(sign), fraction.denominator.scaled(sign)
        program = replace(polytope.program, rows=(*polytope.program.rows, Row(below, ">=", None)))
        half = Polytope(program, polytope.method)
        sides.append(ratio_range(half, half.form(above), half.form(below), clock))
    lower = min((side.lower for side in sides), key=lambda end: end.outer)
    upper = max((side.upper for side in sides), key=lambda end: end.outer)
    return Interval(End(lower.outer, lower.inner), End(upper.outer, upper.inner), sides[0].columns)
