"""Any quantity, rewritten as arithmetic on probabilities of conjunctions.

Those are `P(Y(...) = y, ... | Z(...) = z, ...)`, with each term in its shortest form.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, product

from causalbound.errors import TooLargeError
from causalbound.identify.failures import NoExpressionError
from causalbound.identify.indices import IndexNames, at_levels, joined
from causalbound.identify.kernel import Kernel, indicators, is_readable
from causalbound.identify.worlds import Case, shortest
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Event,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Probability,
    Quantity,
    Sum,
    Term,
    Threshold,
    Value,
    conjuncts,
    rewritten,
    terms,
    walk,
)
from causalbound.problem.graph import Graph
from causalbound.problem.variable import Variable

# The most effects that one event or sum is split into.
MAX_EFFECTS = 200


class _NeedsLevels(Exception):
    """An index stands where its level decides what the event is."""


@dataclass
class Splitter:
    graph: Graph
    variables: Mapping[str, Variable]
    kernels: Sequence[Kernel]
    names: IndexNames
    # The probabilities of conditions met so far. The query is defined only if they are positive.
    conditions: list[Probability] = field(default_factory=list)

    def split(self, quantity: Quantity) -> Quantity:
        """The same quantity in conjunctions. Parts that a table holds are kept as written."""
        match quantity:
            case _ if is_readable(quantity, self.kernels):
                return quantity
            case Arithmetic(operator, left, right):
                return Arithmetic(operator, self.split(left), self.split(right))
            case Sum(indices, body):
                # A variable that a table holds at one level may need a table for each.
                if indicators(self.kernels).isdisjoint(index.variable for index in indices):
                    with suppress(_NeedsLevels):
                        return Sum(indices, self.split(body))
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
            case _ if is_readable(Mean(body, given), self.kernels):
                return Mean(body, given)
            case Arithmetic("+" | "-" as operator, left, right):
                return Arithmetic(operator, self._mean(left, given), self._mean(right, given))
            case Arithmetic("*" | "/" as operator, left, right) if not terms(right):
                return Arithmetic(operator, self._mean(left, given), right)
            case Arithmetic("*", left, right) if not terms(left):
                return Arithmetic("*", left, self._mean(right, given))
            case Term(name) if self.variables[name].scores == (0, 1):
                return self._probability(Compare(body, "=", 1), given)
        indices = {t: self.names.index(t.variable, n) for n, t in enumerate(terms(body))}
        event = And(tuple(Compare(term, "=", index) for term, index in indices.items()))
        weighted = Arithmetic("*", _scored(body, indices), Probability(event, given))
        return self.split(Sum(tuple(indices.values()), weighted))

    def _probability(self, event: Event, given: Event) -> Quantity:
        # Conditions that fix a level go to IDC. The others divide.
        fixed, vague = self._equalities(given, {})
        above = self._given_levels(And((event, *vague)), fixed)
        return Arithmetic("/", above, self._given_levels(And(vague), fixed)) if vague else above

    def _given_levels(self, event: Event, fixed: Case) -> Quantity:
        if on_number := next((part for part in walk(event) if isinstance(part, Threshold)), None):
            return self._over_numbers(on_number.term, event, fixed)
        known, vague = self._equalities(event, fixed)
        return _total(self._effect(case, fixed) for case in self._cases(And(vague), known))

    def _over_numbers(self, term: Term, event: Event, fixed: Case) -> Quantity:
        """The event as a sum over the values of a numeric term, each of which meets it or not."""
        own = [part for part in conjuncts(event) if term in terms(part)]
        if len(terms(all_of(own))) > 1:
            raise NoExpressionError()
        index = self.names.index(
            term.variable, sum(isinstance(part, Threshold) for part in walk(event)) - 1
        )
        rest = (part for part in conjuncts(event) if part not in own)
        plain = rewritten(all_of(own), lambda p: Term(p.variable) if isinstance(p, Term) else p)
        is_met = Probability(plain, Compare(Term(term.variable), "=", index))
        mass = self._given_levels(And((Compare(term, "=", index), *rest)), fixed)
        return Sum((index,), Arithmetic("*", is_met, mass))

    def _effect(self, case: Case, fixed: Case) -> Quantity:
        if len(case) == len(fixed):
            return Number(1)
        events = [Compare(term, "=", to) for term, to in case.items()]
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
            each = [{**known, outcome: n} for n in range(self.variables[outcome.variable].size)]
            if all(self._decide(event, case) is True for case in each):
                yield known
            else:
                yield from (found for case in each for found in self._cases(event, case))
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
            f"the query splits into more than {MAX_EFFECTS} probabilities: "
            "write its event with fewer `or`, `not` and inequalities"
        )
    return joined("+", [summand for summand in found if summand != Number(0)])
