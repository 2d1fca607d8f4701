"""Queries that are bounded part by part: quantile effects, and ratios of means without a range."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from causalbound.errors import InvalidError, UndefinedError
from causalbound.problem.expression import (
    Arithmetic,
    Number,
    Operator,
    Parameter,
    Quantile,
    Quantity,
)
from causalbound.problem.extent import Range, extent, inverse, times
from causalbound.problem.problem import Query, Statement
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.answers import Confidence, Estimate
from causalbound.statistics.numeric.on_knots import answer_on_knots
from causalbound.statistics.numeric.quantiles import Inversion

if TYPE_CHECKING:
    from causalbound.statistics.numeric.analysis import NumericAnalysis


class _Value(NamedTuple):
    """An end, with statements under which a model reaches it. None if no such are known."""

    number: float
    reached_if: tuple[Statement, ...] | None = None


def combined(analysis: "NumericAnalysis", query: Query, clock: Clock) -> Estimate:
    """Interval arithmetic on the parts. An end is sharp if one model reaches all that it uses."""
    parts: list[Estimate] = []

    def bounds(item: Quantity, clock: Clock) -> tuple[list[_Value], Range]:
        """Both ends of a part, and its confidence limits."""
        own = replace(query, quantity=item)
        if isinstance(item, Number | Parameter):
            value = extent(item, analysis.problem)
            return [_Value(value[0], ())] * 2, value
        if isinstance(item, Quantile):
            found, conditions = Inversion(analysis, own, item).answer(clock)
        elif not analysis.is_composite(own, clock):
            found, conditions = answer_on_knots(analysis.grids(own), clock), (None, None)
        elif isinstance(item, Arithmetic):
            left, first = bounds(item.left, clock.share(2))
            right, second = bounds(item.right, clock)
            return _ends(item.operator, left, right), _applied(item.operator, first, second)
        else:
            raise InvalidError(
                "sum[...] cannot hold a quantile, or a product or ratio of means that have no "
                "range. Write its terms out.",
                query.where,
            )
        parts.append(found)
        ends = found.interval.lower.outer, found.interval.upper.outer
        values = [
            _Value(end, () if found.identified else if_)
            for end, if_ in zip(ends, conditions, strict=True)
        ]
        limits = found.confidence
        return values, (limits.lower, limits.upper) if limits else ends

    values, limits = bounds(query.quantity, clock.share(1.2))
    is_identified = all(part.identified for part in parts)
    reached = [
        value.reached_if is not None
        and (len(value.reached_if) < 2 or analysis.has_model(value.reached_if, clock.share(2)))
        for value in values
    ]
    lower, upper = (
        End(v.number, v.number if is_reached else None)
        for v, is_reached in zip(values, reached, strict=True)
    )
    reasons = (reason for part in parts for reason in part.interval.reasons)
    method = next((part.confidence.method for part in parts if part.confidence), None)
    return Estimate(
        interval=Interval(lower, upper, reasons=tuple(dict.fromkeys(reasons))),
        estimator="plug-in" if all(p.estimator == "plug-in" for p in parts) else "cross-fit",
        identified=is_identified,
        confidence=Confidence(*limits, method) if method else None,
        adjustment=parts[0].adjustment,
        resolution=max((part.resolution or 0 for part in parts), default=0) or None,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _ends(operator: Operator, left: list[_Value], right: list[_Value]) -> list[_Value]:
    """The result's ends, each with the conditions of the pair of ends that gives it."""
    first, second = (left[0].number, left[1].number), (right[0].number, right[1].number)
    if operator == "/" and second == (0, 0):
        raise UndefinedError("it divides by something that is zero in every model that fits")
    corners = {}
    for a, b in ((a, b) for a in left for b in right):
        low, high = _applied(operator, (a.number, a.number), (b.number, b.number))
        if a.reached_if is not None and b.reached_if is not None and low == high:
            corners[low] = (*a.reached_if, *b.reached_if)
    return [_Value(end, corners.get(end)) for end in _applied(operator, first, second)]


def _applied(operator: Operator, first: Range, second: Range) -> Range:
    if operator in "*/":
        return times(first, second if operator == "*" else inverse(second))
    low, high = second if operator == "+" else (-second[1], -second[0])
    return first[0] + low, first[1] + high
