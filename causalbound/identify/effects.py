"""Any quantity, rewritten as arithmetic on the probabilities that the ID algorithm takes.

Those are *effects*: `P(Y = y, ... | Z = z, ...)`, where every term has the same settings.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from typing import TypeAlias

from causalbound.errors import TooLargeError
from causalbound.identify.indices import at_levels, joined
from causalbound.identify.worlds import common_world, shortest
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Event,
    Expression,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Probability,
    Quantity,
    Sum,
    Term,
    Value,
    conjuncts,
    terms,
)
from causalbound.problem.graph import Graph
from causalbound.problem.variable import Variable

# The most effects that one event or sum is split into.
MAX_EFFECTS = 200
# Marks an index that is made here. It gets its name when the expression is written.
UNNAMED = "\0"

Case: TypeAlias = dict[Term, int | Index]


class _NeedsLevels(Exception):
    """An index stands where its level decides what the event is."""


def is_observational(expression: Expression) -> bool:
    return not any(term.settings for term in terms(expression))


@dataclass
class Splitter:
    graph: Graph
    variables: Mapping[str, Variable]
    # The probabilities of conditions met so far. The query is defined only if they are positive.
    conditions: list[Probability] = field(default_factory=list)

    def split(self, quantity: Quantity) -> Quantity:
        """The same quantity in effects. Parts with no intervention are kept as written."""
        match quantity:
            case _ if is_observational(quantity):
                return quantity
            case Arithmetic(operator, left, right):
                return Arithmetic(operator, self.split(left), self.split(right))
            case Sum(indices, body):
                try:
                    return Sum(indices, self.split(body))
                except _NeedsLevels:
                    sizes = (range(self.variables[index.variable].size) for index in indices)
                    each = (dict(zip(indices, n, strict=True)) for n in product(*sizes))
                    return _total(self.split(at_levels(body, n, self.variables)) for n in each)
            case Mean(body, given):
                self.conditions.append(Probability(given))
                return self._mean(body, given)
            case Probability(event, given):
                self.conditions.append(Probability(given))
                return self._probability(event, given)
        return quantity

    def _mean(self, body: Quantity, given: Event) -> Quantity:
        match body:
            case _ if not terms(body):
                return body
            case _ if is_observational(Mean(body, given)):
                return Mean(body, given)
            case Arithmetic("+" | "-" as operator, left, right):
                return Arithmetic(operator, self._mean(left, given), self._mean(right, given))
            case Arithmetic("*" | "/" as operator, left, right) if not terms(right):
                return Arithmetic(operator, self._mean(left, given), right)
            case Arithmetic("*", left, right) if not terms(left):
                return Arithmetic("*", left, self._mean(right, given))
            case Term(name) if self.variables[name].scores == (0, 1):
                return self._probability(Compare(body, "=", 1), given)
        indices = {t: Index(f"{UNNAMED}{n}", t.variable) for n, t in enumerate(terms(body))}
        event = And(tuple(Compare(term, "=", index) for term, index in indices.items()))
        weighted = Arithmetic("*", _scored(body, indices), Probability(event, given))
        return self.split(Sum(tuple(indices.values()), weighted))

    def _probability(self, event: Event, given: Event) -> Quantity:
        # Conditions that fix a level go to IDC. The others divide.
        fixed, vague = self._equalities(given, {})
        above = self._given_levels(And((event, *vague)), fixed)
        return Arithmetic("/", above, self._given_levels(And(vague), fixed)) if vague else above

    def _given_levels(self, event: Event, fixed: Case) -> Quantity:
        known, vague = self._equalities(event, fixed)
        return _total(self._effect(case, fixed) for case in self._cases(And(vague), known))

    def _effect(self, case: Case, fixed: Case) -> Quantity:
        if len(case) == len(fixed):
            return Number(1)
        world = tuple(sorted(common_world(case, self.graph, self.variables).items()))
        events = [Compare(Term(term.variable, world), "=", to) for term, to in case.items()]
        given = And(tuple(events[: len(fixed)])) if fixed else SURE
        return Probability(And(tuple(events[len(fixed) :])), given)

    def _equalities(self, event: Event, known: Case) -> tuple[Case, tuple[Event, ...]]:
        """`known` with the levels that the event's conjuncts add, and its other conjuncts."""
        known, vague = dict(known), []
        for part in conjuncts(event):
            if isinstance(part, Compare) and part.relation == "=":
                term, to = shortest(part.left, self.graph), part.right
                own = isinstance(to, Index) and to.variable == part.left.variable
                fixes = isinstance(term, Term) and (own or isinstance(to, int))
                if fixes and known.setdefault(term, to) == to:  # type: ignore[arg-type]
                    continue
            vague.append(part)
        return known, tuple(vague)

    def _cases(self, event: Event, known: Case) -> Iterator[Case]:
        """Disjoint extensions of `known` whose union is the event."""
        outcome = self._decide(event, known)
        if isinstance(outcome, Term):
            for level in range(self.variables[outcome.variable].size):
                yield from self._cases(event, {**known, outcome: level})
        elif outcome:
            yield known

    def _decide(self, event: Event, known: Case) -> bool | Term:
        """Whether the event holds, or else the next term to read."""
        match event:
            case Compare(left, relation, right):
                own = self.variables[left.variable]
                other = own if isinstance(right, int) else self.variables[right.variable]
                first, second = self._read(left, known), self._read(right, known)
                if isinstance(first, Term):
                    return first
                if isinstance(second, Term):
                    return second
                return own.compare(first, relation, other, second)
            case Not(inner):
                outcome = self._decide(inner, known)
                return outcome if isinstance(outcome, Term) else not outcome
            case And(events) | Or(events):
                decisive = isinstance(event, Or)
                outcomes = [self._decide(inner, known) for inner in events]
                if decisive in outcomes:
                    return decisive
                return next((o for o in outcomes if isinstance(o, Term)), not decisive)
        raise AssertionError(event)

    def _read(self, value: Value, known: Case) -> int | Term:
        if isinstance(value, Term):
            value = shortest(value, self.graph)
        if isinstance(value, Term):
            value = known.get(value, value)
        if isinstance(value, Index):
            raise _NeedsLevels
        return value


def _scored(body: Quantity, indices: Mapping[Term, Index]) -> Quantity:
    if isinstance(body, Arithmetic):
        return Arithmetic(body.operator, _scored(body.left, indices), _scored(body.right, indices))
    return indices[body] if isinstance(body, Term) else body


def _total(summands: Iterator[Quantity]) -> Quantity:
    found = list(islice(summands, MAX_EFFECTS + 1))
    if len(found) > MAX_EFFECTS:
        raise TooLargeError(
            f"the query splits into more than {MAX_EFFECTS} interventional probabilities: "
            "write its event with fewer `or`, `not` and inequalities"
        )
    return joined("+", [summand for summand in found if summand != Number(0)])
