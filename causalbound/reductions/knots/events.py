"""Events on numbers as events on levels, with each tie counted on the side that is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from causalbound.arrays import Ints
from causalbound.errors import InvalidError, Location
from causalbound.problem.events import all_of, any_of
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Event,
    Expression,
    Not,
    Or,
    Probability,
    Quantity,
    Sum,
    Term,
    Threshold,
    rewritten,
    terms,
    walk,
)
from causalbound.problem.extent import extent
from causalbound.problem.knots import Places
from causalbound.problem.problem import Problem
from causalbound.reductions.knots.values import shifted

Spans = tuple[Places, Places]


@dataclass(frozen=True, eq=False)
class LevelEvents:
    """Rewrites the expressions of a problem, given the numbers that each level can stand for."""

    problem: Problem
    spans: Mapping[str, Spans]
    # If so, a greater number never has a lower level. If not, a level is one number for each unit.
    is_garbled: bool
    # A higher level is never a smaller number.
    is_ordered: bool = False
    # The hidden variables that decide the ties of some comparisons.
    breakers: Mapping[Threshold, str] = field(default_factory=dict)

    def has_ties(self, expression: Expression) -> bool:
        """Whether it compares two terms, which their levels may leave undecided."""
        events = (part for part in walk(expression) if isinstance(part, Threshold))
        return any(e.minus and self._is_numeric(e) and e not in self.breakers for e in events)

    def quantity(self, item: Quantity, is_high: bool, where: Location) -> Quantity:
        """A quantity in levels that is at least this one in every model, or else at most."""
        if not self.has_ties(item):
            return rewritten(item, lambda e: self.event(e, True) if isinstance(e, Threshold) else e)
        match item:
            case Probability(event, given) if self.has_ties(given):
                hit = self.event(And((event, given)), not is_high)
                return Probability(hit, Or((hit, self.event(And((Not(event), given)), is_high))))
            case Probability(event, given):
                return Probability(self.event(event, not is_high), self.event(given, True))
            case Sum():
                return replace(item, body=self.quantity(item.body, is_high, where))
        assert isinstance(item, Arithmetic)
        left, right = (
            self.quantity(side, is_high == self._rises(item, is_left, where), where)
            for side, is_left in ((item.left, True), (item.right, False))
        )
        return Arithmetic(item.operator, left, right)

    def _rises(self, item: Arithmetic, is_left: bool, where: Location) -> bool:
        """Whether the result rises with one operand. If that has no ties, it does not matter."""
        own, other = (item.left, item.right) if is_left else (item.right, item.left)
        is_inverse = not is_left and item.operator in "-/"
        if item.operator in "+-" or not self.has_ties(own):
            return not is_inverse
        low, high = extent(other, self.problem)
        own_low, own_high = extent(own, self.problem)
        if low < 0 < high or (own_low < 0 < own_high and (is_inverse or self.has_ties(other))):
            raise InvalidError(
                "a comparison of two numeric terms can be multiplied or divided only where the "
                "signs are known. Ask for the parts separately.",
                where,
            )
        return (low >= 0) != is_inverse

    def event(self, item: Event, surely: bool) -> Event:
        """The levels at which the event surely holds, or else those at which it can."""
        match item:
            case Not(event):
                return Not(self.event(event, not surely))
            case And(events) | Or(events):
                return replace(item, events=tuple(self.event(part, surely) for part in events))
            case Threshold(term, relation, number, None) if self._is_numeric(item):
                at = Places(np.array([number]), np.zeros(1, np.int64))
                steps = _first_above(self._spans(term)[0], at, relation in (">", "<="))
                above = self._from(term, int(steps[0]))
                return above if ">" in relation else Not(above)
            case Threshold(term, relation, number, Term() as minus) if self._is_numeric(item):
                if "<" in relation:
                    term, number, minus = minus, -number, term
                is_strict = "=" not in relation
                sure = self._exceeds(term, minus, number, is_strict)
                possible = Not(self._exceeds(minus, term, -number, not is_strict))
                if item in self.breakers:
                    return Or((sure, And((possible, Compare(Term(self.breakers[item]), "=", 1)))))
                return sure if surely else possible
        return item

    def _exceeds(self, term: Term, minus: Term, margin: float, is_strict: bool) -> Event:
        """The levels at which `term` is surely above `minus + margin`, or at or above it."""
        low, (bottom, top) = self._spans(term)[0], self._spans(minus)
        steps = _first_above(
            low, Places(shifted(top.value, margin, low.value), top.side), is_strict
        )
        levels, is_same = np.arange(len(steps)), term.variable == minus.variable
        if is_same and self.is_garbled and margin == 0:
            steps = levels + (is_strict | (bottom.value < top.value))
        elif is_same and self.is_ordered:
            steps = levels
        if is_same and np.array_equal(steps, levels + is_strict):
            return Compare(term, ">" if is_strict else ">=", minus)
        ways: list[Event] = [
            And((Compare(minus, "=", level), Compare(term, ">=", step)))
            for level, step in enumerate(steps.tolist())
            if step < len(low.value)
        ]
        if not is_same or margin > 0 or (margin == 0 and is_strict):
            return Or(tuple(ways))
        if self.is_garbled:
            return any_of([Or(tuple(ways)), *self._same_causes(term, minus)])
        if margin == 0 and np.all(steps <= levels + 1):
            return Compare(term, ">=", minus)
        return Or((Or(tuple(ways)), Compare(term, "=", minus)))

    def _same_causes(self, first: Term, second: Term) -> list[Event]:
        """The event that two terms of a variable have the same parents, unless none can be said."""
        graph, equal = self.problem.graph, []
        settings = {name for name, _ in (*first.settings, *second.settings)}
        for parent in graph.parents[first.variable]:
            one, other = (
                dict(t.settings).get(parent, Term(parent, t.settings)) for t in (first, second)
            )
            if one == other or not settings & graph.ancestors([parent]):
                continue
            one, other = (one, other) if isinstance(one, Term) else (other, one)
            if not isinstance(one, Term) or self.problem.variables[parent].numeric:
                return []
            equal.append(Compare(one, "=", other))
        return [all_of(equal)]

    def _from(self, term: Term, level: int) -> Event:
        if level == len(self.spans[term.variable][0].value):
            return Or(())
        return Compare(term, ">=", level) if level else SURE

    def _spans(self, term: Term) -> Spans:
        if term.variable in self.spans:
            return self.spans[term.variable]
        variable = self.problem.variables[term.variable]
        if variable.numeric:
            raise InvalidError(
                f"an outcome cannot be compared with the numeric cause {variable.name}. Put their "
                "difference in a column of its own, and compare that with a number.",
                Location(self.problem.source),
            )
        scores = np.array(variable.scores)
        points = Places(scores, np.zeros(len(scores), np.int64))
        return points, points

    def _is_numeric(self, event: Threshold) -> bool:
        return any(term.variable in self.spans for term in terms(event))


def _first_above(places: Places, targets: Places, is_strict: bool) -> Ints:
    """For each target, the first of some ascending places that is above it, or at or above it."""
    ranks = np.unique(np.concatenate([places.value, targets.value]), return_inverse=True)[1]
    keys = 3 * ranks + np.concatenate([places.side, targets.side])
    count = len(places.value)
    found: Ints = np.searchsorted(keys[:count], keys[count:], "right" if is_strict else "left")
    return found
