"""Queries and statements as quotients of goals: exactly, or by the delta method."""

from collections.abc import Mapping

from causalbound.errors import UndefinedError
from causalbound.problem.expression import Arithmetic, Quantity
from causalbound.problem.problem import Statement
from causalbound.statistics.estimation.ends import Bounder
from causalbound.statistics.estimation.goals import (
    ONE,
    Combination,
    Goal,
    GoalRatio,
    NotSeparableError,
    as_quotient,
    combined,
    value_of,
)
from causalbound.statistics.estimation.moments import Moments
from causalbound.tolerances import SAME

# A step along the imaginary axis gives a derivative with no cancellation, however small it is.
_STEP = 1e-30


def quotient_of(
    quantity: Quantity, sign: int, parameters: Mapping[str, float], bounder: Bounder
) -> GoalRatio:
    """The quantity times a sign, to be bounded from below. Raises NotSeparableError."""
    if found := as_quotient(quantity, parameters):
        return GoalRatio(combined((sign, found.numerator)), found.denominator)
    return GoalRatio(_tangent(quantity, sign, parameters, bounder), {ONE: 1.0})


def shared_statement(
    said: Statement, parameters: Mapping[str, float], bounder: Bounder
) -> tuple[Combination, bool]:
    """A combination that the statement holds at zero or below, and whether it holds it at zero."""
    if said.indices or said.rising:
        raise NotSeparableError
    excess, sign = Arithmetic("-", said.left, said.right), -1 if said.relation == ">=" else 1
    above, below = quotient_of(excess, sign, parameters, bounder)
    if bounder.floor(below) < 0:
        raise NotSeparableError
    return above, said.relation == "="


def _tangent(
    quantity: Quantity, sign: int, parameters: Mapping[str, float], bounder: Bounder
) -> Combination:
    """The quantity to first order. It must be linear in the goals that are not identified."""
    means: dict[Goal, float] = {}

    def mean(goal: Goal, side: float = 1.0) -> float:
        return side * float(Moments(bounder.laws, [bounder.scores({goal: side})]).means[0])

    def slopes(at: Mapping[Goal, float]) -> dict[Goal, float]:
        return {goal: sign * value({**at, goal: at[goal] + _STEP * 1j}).imag / _STEP for goal in at}

    def value(at: Mapping[Goal, complex]) -> complex:
        return value_of(quantity, parameters, at.__getitem__)

    try:
        value_of(
            quantity, parameters, lambda g: means[g] if g in means else means.setdefault(g, mean(g))
        )
        free = [goal for goal in means if not bounder.is_identified({goal: 1.0})]
        first = slopes(means)
        means |= {goal: mean(goal, -1.0) for goal in free if first[goal] < 0}
        found = slopes(means)
        moved = slopes(means | {goal: 1.1 * means[goal] + 0.1 for goal in free})
    except ZeroDivisionError:
        raise UndefinedError("it divides by something that is zero at these data") from None
    if any(abs(moved[goal] - found[goal]) > SAME * abs(found[goal]) for goal in free):
        raise NotSeparableError
    constant = sign * value(means).real - sum(found[goal] * means[goal] for goal in means)
    return {**found, ONE: constant}
