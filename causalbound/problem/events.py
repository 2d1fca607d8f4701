"""Events built from others, and events on numbers as events on levels."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from causalbound.problem.expression import And, Compare, Event, Not, Or, Relation, Term, Threshold
from causalbound.problem.variable import RELATIONS, Variable


def all_of(events: Sequence[Event]) -> Event:
    return events[0] if len(events) == 1 else And(tuple(events))


def any_of(events: Sequence[Event]) -> Event:
    return events[0] if len(events) == 1 else Or(tuple(events))


def holds(event: Event, levels: Mapping[str, int], variables: Mapping[str, Variable]) -> bool:
    """Whether an event on plain variables holds when they are at these levels."""
    if isinstance(event, Compare):
        name, right = event.left.variable, event.right
        other, level = (name, right) if isinstance(right, int) else (right.variable, None)
        level = levels[other] if level is None else level
        return variables[name].compare(levels[name], event.relation, variables[other], level)
    if isinstance(event, Not):
        return not holds(event.event, levels, variables)
    assert not isinstance(event, Threshold)
    found = (holds(part, levels, variables) for part in event.events)
    return all(found) if isinstance(event, And) else any(found)


def on_levels(event: Threshold, variables: Mapping[str, Variable]) -> Event:
    """The same event in levels, each of which counts as its score."""
    term, relation, minus = event.term, event.relation, event.minus
    if minus and event.number == 0:
        return Compare(term, relation, minus)
    # In decimals, 0.3 - 0.1 is 0.2, as the user expects.
    scores, margin = _decimals(variables[term.variable].scores), Decimal(repr(event.number))
    if minus is None:
        return _beyond(term, relation, margin, scores)
    return any_of(
        [
            And((Compare(minus, "=", level), _beyond(term, relation, score + margin, scores)))
            for level, score in enumerate(_decimals(variables[minus.variable].scores))
        ]
    )


def _decimals(numbers: Iterable[float]) -> list[Decimal]:
    return [Decimal(repr(float(number))) for number in numbers]


def _beyond(term: Term, relation: Relation, number: Decimal, scores: Sequence[Decimal]) -> Event:
    """An order comparison with a number, as one with the nearest level that satisfies it."""
    meeting = [score for score in scores if RELATIONS[relation](score, number)]
    if relation in (">", ">="):
        edge = min(meeting, default=max(scores))
        return Compare(term, ">=" if meeting else ">", scores.index(edge))
    edge = max(meeting, default=min(scores))
    return Compare(term, "<=" if meeting else "<", scores.index(edge))
