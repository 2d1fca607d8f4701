"""Probabilities, means and arithmetic on them as polynomials, with nothing known put in yet."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from causalbound.errors import TooLargeError, UndefinedError
from causalbound.model.conditions import (
    Condition,
    Conditions,
    Within,
    all_of,
    equals,
    nodes_of,
    parts_of,
)
from causalbound.model.entries import Atom, Entries
from causalbound.model.expansion import Expansion
from causalbound.model.nodes import IndexLevels, Node, Nodes, Source, ancestry
from causalbound.model.polynomial import ONE, ZERO, Polynomial, Ratio
from causalbound.model.scalars import Number as Coefficient
from causalbound.model.scalars import parameter
from causalbound.problem.expression import (
    Arithmetic,
    Event,
    Index,
    Mean,
    Number,
    Operator,
    Parameter,
    Probability,
    Quantity,
    Sum,
    Term,
    partial_mean,
    terms,
)
from causalbound.problem.graph import connected
from causalbound.problem.problem import Problem

MAX_SUMMANDS = 200_000


class Conditional(NamedTuple):
    """`joint / given`, after the `cancelled` factors were taken out of both."""

    joint: Polynomial
    given: Polynomial
    cancelled: tuple[Polynomial, ...]


class Vocabulary:
    """The entries and nodes that all polynomials of one problem share."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.entries = Entries(problem.model_graph, problem.variables)
        self.nodes = Nodes(problem.graph)
        self.conditions = Conditions(self.nodes, problem.variables)
        # Conditional probabilities by event and condition. A sweep writes each of them once.
        self.ratios: dict[tuple[Condition, Condition], Polynomial] = {}

    def at(self, parameters: Mapping[str, float]) -> "Vocabulary":
        """The same entries and nodes, with other values of some parameters."""
        other = copy(self)
        other.problem = replace(self.problem, parameters={**self.problem.parameters, **parameters})
        return other


class Translator:
    """Writes quantities as polynomials. Atoms that `is_empty` are left out of them."""

    def __init__(
        self, vocabulary: Vocabulary, is_empty: Callable[[Atom], bool] | None = None
    ) -> None:
        self.vocabulary = vocabulary
        self.variables = vocabulary.problem.variables
        self.conditions = vocabulary.conditions
        expansion = Expansion(vocabulary.entries, self.conditions, is_empty or (lambda _: False))
        self.probability = expansion.probability
        self._ratios = {} if is_empty else vocabulary.ratios
        values = vocabulary.problem.parameters
        self._parameters = {name: parameter(name, value) for name, value in values.items()}
        self._summands_left = MAX_SUMMANDS

    def quantity(self, item: Quantity, scope: IndexLevels, within: Condition = True) -> Polynomial:
        """The polynomial of a quantity, with `within` added to the condition of each part."""

        def condition(given: Event) -> Condition:
            return all_of(self.conditions.of(given, scope), within)

        match item:
            case Probability(event, given):
                return self._ratio(self.conditions.of(event, scope), condition(given))
            case Mean(body, given):
                return self._mean(body, True, condition(given), scope)
            case Arithmetic("*", Probability(event, given), Mean(body)) if item == partial_mean(
                body, event, given
            ):
                # The event's probability cancels, so it need not be known for this to be linear.
                return self._mean(body, self.conditions.of(event, scope), condition(given), scope)
            case Arithmetic(operator, left, right):
                first, second = (self.quantity(side, scope, within) for side in (left, right))
                return _combined(operator, first, second)
            case Sum(indices, body):
                names = [index.name for index in indices]
                scopes = (
                    {**scope, **dict(zip(names, levels, strict=True))}
                    for levels in self._levels([index.variable for index in indices])
                )
                return _total([(1.0, self.quantity(body, inner, within)) for inner in scopes])
        return Polynomial.number(self._score(item, scope, {}))

    def conditional(self, event: Condition, given: Condition) -> Conditional:
        """A conditional probability, less the parts of `given` in districts of their own."""
        if given is True or given is False:
            return Conditional(self.probability(all_of(event, given)), self.probability(given), ())
        event, parts = self._use_consistency(event, given)
        district_of = self.vocabulary.entries.district_of
        readers: dict[int, list[int]] = {}
        for number, part in enumerate([event, *parts]):
            for node in ancestry(nodes_of(part)):
                readers.setdefault(district_of[node.variable], []).append(number)
        groups = connected(range(len(parts) + 1), readers.values())
        given, *apart = (all_of(*(parts[k - 1] for k in group if k)) for group in groups)
        joint = self.probability(all_of(event, given))
        return Conditional(joint, self.probability(given), tuple(map(self.probability, apart)))

    def _use_consistency(
        self, event: Condition, given: Condition
    ) -> tuple[Condition, list[Condition]]:
        """The event and the parts of `given`, each reading the levels that `given` pins."""
        parts = parts_of(given, is_and=True)
        pins = [part for part in parts if isinstance(part, Within) and len(part.levels) == 1]
        pinned = {pin.node: min(pin.levels) for pin in pins}
        replaced: dict[Node, Source] = {}
        levels: dict[Node, int] = {}
        nodes = ancestry([*nodes_of(event), *nodes_of(given)])
        for _, copies in itertools.groupby(nodes, key=lambda node: node.variable):
            rebuilt = {node: self.vocabulary.nodes.with_inputs(node, replaced) for node in copies}
            levels |= {new: pinned[old] for old, new in rebuilt.items() if old in pinned}
            replaced |= {old: levels.get(new, new) for old, new in rebuilt.items()}
        rest = parts_of(self.conditions.replace(given, replaced), is_and=True)
        kept = [*(equals(node, level) for node, level in levels.items()), *rest]
        return self.conditions.replace(event, replaced), kept

    def _ratio(self, event: Condition, given: Condition) -> Polynomial:
        """The probability of an event given another."""
        if (event, given) not in self._ratios:
            joint, below, cancelled = self.conditional(event, given)
            self._ratios[event, given] = joint.over(below, is_probability=True, guards=cancelled)
        return self._ratios[event, given]

    def _mean(
        self, body: Quantity, part: Condition, given: Condition, scope: IndexLevels
    ) -> Polynomial:
        """The conditional mean of what is `body` in the event `part`, and zero outside it.

        Linear parts are averaged apart, so that a difference never reads two worlds jointly.
        """
        if isinstance(body, Arithmetic):
            operator, left, right = body.operator, body.left, body.right
            if operator in "+-":
                first, second = (self._mean(side, part, given, scope) for side in (left, right))
                return _combined(operator, first, second)
            if operator == "*" and not terms(left):
                return self.quantity(left, scope) * self._mean(right, part, given, scope)
            if not terms(right):
                mean = self._mean(left, part, given, scope)
                return _combined(operator, mean, self.quantity(right, scope))
        read = terms(body)
        sources = [self.vocabulary.nodes.source(term, scope) for term in read]
        parts: list[tuple[Coefficient, Polynomial]] = [(1.0, self._ratio(False, given))]
        for levels in self._levels([term.variable for term in read]):
            if (event := all_of(part, *map(equals, sources, levels))) is False:
                continue
            try:
                score = self._score(body, scope, dict(zip(read, levels, strict=True)))
            except UndefinedError:
                # These levels have no score, which does no harm if they turn out to have no mass.
                parts.append((1.0, self._ratio(event, given) * ONE.over(ZERO)))
                continue
            if score != 0:
                parts.append((score, self._ratio(event, given)))
        # The first part is zero; it is there to keep a mean of nothing but zeros conditional.
        return _total(parts[1:] or parts)

    def _score(self, item: Quantity, scope: IndexLevels, levels: Mapping[Term, int]) -> Coefficient:
        """The value of arithmetic without probabilities, with its terms at these levels."""
        match item:
            case Number(value):
                return value
            case Parameter(name):
                return self._parameters[name]
            case Index(name, variable):
                return self.variables[variable].scores[scope[name]]
            case Term(variable):
                return self.variables[variable].scores[levels[item]]
        assert isinstance(item, Arithmetic)
        left, right = self._score(item.left, scope, levels), self._score(item.right, scope, levels)
        if item.operator in "+-":
            return left + right if item.operator == "+" else left - right
        if item.operator == "/" and float(right) == 0:
            raise UndefinedError("the mean divides by a level that is zero")
        return left * right if item.operator == "*" else left / right

    def _levels(self, names: list[str]) -> Iterator[tuple[int, ...]]:
        """Each combination of the variables' levels. They count towards the limit on summands."""
        sizes = [self.variables[name].size for name in names]
        self._summands_left -= math.prod(sizes)
        if self._summands_left < 0:
            raise TooLargeError(f"the sums and means have more than {MAX_SUMMANDS:,} terms")
        return itertools.product(*map(range, sizes))


def _combined(operator: Operator, first: Polynomial, second: Polynomial) -> Polynomial:
    if operator in "+-":
        return _total([(1.0, first), (1.0 if operator == "+" else -1.0, second)])
    return first * second if operator == "*" else first.over(second)


def _total(parts: list[tuple[Coefficient, Polynomial]]) -> Polynomial:
    """A weighted sum. A ratio that cancels leaves a zero that is defined only where it was."""
    total = Polynomial.combine(parts)
    ratios = {s: None for _, part in parts for s in part.terms if isinstance(s, Ratio)}
    zeros = (ZERO.over(r.right, r.is_probability, r.guards) for r in ratios if r not in total.terms)
    return Polynomial.combine((1.0, part) for part in (total, *zeros))
