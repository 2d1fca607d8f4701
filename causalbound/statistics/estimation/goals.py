"""A quantity as a function of goals: means over all units, which add up across strata."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from causalbound.model.scalars import OPERATIONS
from causalbound.problem.events import all_of, any_of
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Event,
    Expression,
    Mean,
    Not,
    Number,
    Or,
    Parameter,
    Probability,
    Quantity,
    conjuncts,
    partial_mean,
    rewritten,
)

NEVER = Or(())


class Goal(NamedTuple):
    """The mean of what is `body` in the event and zero outside it, or else its probability."""

    event: Event = SURE
    body: Quantity | None = None

    @property
    def quantity(self) -> Quantity:
        if self.body is None:
            return Probability(self.event)
        return Mean(self.body) if self.event == SURE else partial_mean(self.body, self.event)

    def given(self, decided: Mapping[Expression, bool]) -> "Goal":
        """The goal among the units for which some comparisons are decided."""

        def simplified(part: Expression) -> Expression:
            if part in decided:
                return SURE if decided[part] else NEVER
            match part:
                case Not(event) if event in (SURE, NEVER):
                    return NEVER if event == SURE else SURE
                case And():
                    return _both(part)
                case Or(events):
                    return SURE if SURE in events else any_of([e for e in events if e != NEVER])
            return part

        return Goal(rewritten(self.event, simplified), self.body)


ONE = Goal()
# A weighted sum of goals. The weight of ONE is its constant.
Combination: TypeAlias = Mapping[Goal, float]


class GoalRatio(NamedTuple):
    numerator: Combination
    denominator: Combination


class NotSeparableError(Exception):
    """A quantity is not a function of means over the units."""


def combined(*parts: tuple[float, Combination]) -> dict[Goal, float]:
    """A weighted sum of combinations."""
    total: dict[Goal, float] = {}
    for factor, part in parts:
        for goal, weight in part.items():
            total[goal] = total.get(goal, 0.0) + factor * weight
    return {goal: weight for goal, weight in total.items() if weight and goal.event != NEVER}


def as_quotient(quantity: Quantity, parameters: Mapping[str, float]) -> GoalRatio | None:
    """The quantity as one combination over another, if it is that."""
    if not isinstance(quantity, Arithmetic):
        return _leaf(quantity, parameters)
    left, right = (as_quotient(side, parameters) for side in (quantity.left, quantity.right))
    if left is None or right is None:
        return None
    if quantity.operator == "/":
        right = GoalRatio(right.denominator, right.numerator)
    if quantity.operator in "*/":
        above = [left.numerator, right.numerator]
        below = [left.denominator, right.denominator]
        for common in [each for each in above if each in below]:
            if common in above and common in below:
                above[above.index(common)] = below[below.index(common)] = {ONE: 1.0}
        numerator, denominator = _product(*above), _product(*below)
        if numerator is None or not denominator:
            return None
        # The denominator's largest weight is one, so that tolerances mean the same in any units.
        unit = (
            denominator[ONE] if denominator.keys() == {ONE} else max(map(abs, denominator.values()))
        )
        above_one, below_one = (
            {g: w / unit for g, w in part.items()} for part in (numerator, denominator)
        )
        return GoalRatio(above_one, below_one)
    below_both = left.denominator if right.denominator == {ONE: 1.0} else right.denominator
    first, second = (
        side.numerator
        if side.denominator == below_both
        else _product(side.numerator, below_both)
        if side.denominator == {ONE: 1.0}
        else None
        for side in (left, right)
    )
    if first is None or second is None:
        return None
    sign = 1.0 if quantity.operator == "+" else -1.0
    return GoalRatio(combined((1.0, first), (sign, second)), below_both)


def value_of(
    quantity: Quantity, parameters: Mapping[str, float], mean: Callable[[Goal], complex]
) -> complex:
    """The quantity at some values of its goals, which may be complex to give a derivative."""
    if isinstance(quantity, Arithmetic):
        sides = (value_of(side, parameters, mean) for side in (quantity.left, quantity.right))
        return complex(OPERATIONS[quantity.operator](*sides))
    above, below = (
        sum(weight * (1.0 if goal == ONE else mean(goal)) for goal, weight in part.items())
        for part in _leaf(quantity, parameters)
    )
    return above / below


def _leaf(quantity: Quantity, parameters: Mapping[str, float]) -> GoalRatio:
    match quantity:
        case Number(value):
            return GoalRatio({ONE: value}, {ONE: 1.0})
        case Parameter(name):
            return GoalRatio({ONE: parameters[name]}, {ONE: 1.0})
        case Probability(event, given):
            return GoalRatio({Goal(_both(event, given)): 1.0}, {Goal(_both(given)): 1.0})
        case Mean(body, given):
            return GoalRatio({Goal(_both(given), body): 1.0}, {Goal(_both(given)): 1.0})
    raise NotSeparableError


def _product(first: Combination, second: Combination) -> Combination | None:
    """None unless one of them is a constant."""
    for one, other in ((first, second), (second, first)):
        if one.keys() <= {ONE}:
            return combined((one.get(ONE, 0.0), other))
    return None


def _both(*events: Event) -> Event:
    """A conjunction in one form, however it was ordered and bracketed."""
    found = {part for event in events for part in conjuncts(event)}
    return NEVER if NEVER in found else all_of(sorted(found, key=repr))
