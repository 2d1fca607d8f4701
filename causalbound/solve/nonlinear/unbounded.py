"""Shows that an objective has no bound, by a line of models along which it has a pole."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from causalbound.model.fold import Fold
from causalbound.model.polynomial import ONE, ZERO, Compound, Polynomial, Product, contents
from causalbound.model.program import Row
from causalbound.model.scalars import Number
from causalbound.solve.clock import Clock
from causalbound.solve.nonlinear.models import FoundModel, ModelFinder
from causalbound.solve.points import Point, ValueAt
from causalbound.tolerances import SAME, ZERO_MASS

# A factor that is smaller in a model of enormous value may be on its way to zero.
_SMALL = (1e-7, 1e-4)


class _LeadingTerm(NamedTuple):
    """`coefficient * t ** order`, as t goes to zero. The coefficient is NaN if it is not known."""

    coefficient: float
    order: float


def is_unbounded(finder: ModelFinder, model: FoundModel, clock: Clock) -> bool:
    """Whether the objective goes to infinity, with the sign that it has in this model.

    The line runs from the model to a point that meets the linear rows, and at which the model's
    small factors are zero. The other rows are checked along it.
    """
    program, value_of = finder.program, ValueAt(model.point)
    operands = (part for c in contents(program.polynomials)[1] for part in (c.left, c.right))
    forms = [form for form in operands if form.is_linear and not form.is_zero]
    forms += map(Polynomial.of, program.atoms)
    for small in _SMALL:
        vanishing = [form for form in forms if abs(value_of(form)) < small]
        linear = (replace(row, denominator=ONE) for row in program.linear_rows)
        rows = (*linear, *(Row(form, "=", None) for form in vanishing))
        limits = ModelFinder(replace(program, objective=ZERO, rows=rows), finder.space)
        limit = limits.near(model.weights, clock)
        if (
            limit is None
            or max(map(abs, map(ValueAt(limit.point), vanishing)), default=0) > ZERO_MASS
        ):
            continue
        between = (
            ValueAt({a: p + t * (model.point[a] - p) for a, p in limit.point.items()})
            for t in (0.5, 0.01)
        )
        lead = _leading_term(program.objective, limit.point, model.point)
        if (
            lead.order < 0
            and lead.coefficient * model.value > 0
            and all(at.meets(row) for at in between for row in program.nonlinear_rows)
        ):
            return True
    return False


def _leading_term(polynomial: Polynomial, limit: Point, model: Point) -> _LeadingTerm:
    """The polynomial at `limit + t * (model - limit)`, for small positive t."""
    at_limit, at_model = ValueAt(limit), ValueAt(model)

    def of_linear(form: Polynomial) -> _LeadingTerm:
        start, end = at_limit(form), at_model(form)
        if abs(start) > ZERO_MASS:
            return _LeadingTerm(start, 0)
        return _LeadingTerm(end, 1) if abs(end) > ZERO_MASS else _LeadingTerm(0.0, math.inf)

    def of_compound(compound: Compound, fold: Fold[_LeadingTerm]) -> _LeadingTerm:
        left, right = (of_linear(p) if p.is_linear else fold(p) for p in compound.operands[:2])
        if isinstance(compound, Product):
            return _LeadingTerm(left.coefficient * right.coefficient, left.order + right.order)
        ratio = left.coefficient / (right.coefficient or math.nan)
        return _LeadingTerm(ratio, left.order - right.order)

    def of_sum(parts: Iterable[tuple[Number, _LeadingTerm]]) -> _LeadingTerm:
        terms = [(float(weight) * c, order) for weight, (c, order) in parts if float(weight)]
        least = min((order for _, order in terms), default=math.inf)
        leading = [c for c, order in terms if not order > least]
        cancels = abs(sum(leading)) < SAME * sum(map(abs, leading))
        return _LeadingTerm(math.nan if cancels else sum(leading), least)

    return Fold(lambda atom: of_linear(Polynomial.of(atom)), of_compound, of_sum)(polynomial)
