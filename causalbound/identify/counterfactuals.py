"""A conjunction across worlds, as a sum of products of c-factors.

This is the ancestral factorisation of Correa, Lee and Bareinboim (2021), "Nested Counterfactual
Identification from Arbitrary Surrogate Experiments". Within one world it is Tian's, which Lee,
Correa and Bareinboim (2019) use to take each c-factor from whichever table gives it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import TypeAlias

from causalbound.identify.algorithm import Effect
from causalbound.identify.effects import MAX_EFFECTS
from causalbound.identify.failures import CrossWorldError, NoExpressionError
from causalbound.identify.formula import (
    ZERO,
    Addition,
    Formula,
    addition,
    at,
    marginal,
    product,
    ratio,
)
from causalbound.identify.graphs import Names
from causalbound.identify.kernel import Levels
from causalbound.identify.worlds import Case
from causalbound.problem.expression import Index, Term, Value
from causalbound.problem.graph import Graph, connected
from causalbound.problem.variable import Variable

World: TypeAlias = tuple[tuple[str, Value], ...]


@dataclass(frozen=True, eq=False)
class _Summed:
    """The value of a response that the conjunction does not fix."""

    variable: str


@dataclass(frozen=True)
class _Response:
    """That a variable takes a value when its parents are set to these."""

    variable: str
    parents: tuple[int | Index | _Summed, ...]
    value: int | Index | _Summed


@dataclass(frozen=True)
class CounterfactualFactors:
    graph: Graph
    # The formula of an effect at these levels. It raises NoExpressionError if there is none.
    effect: Callable[[Effect, Levels], Formula]
    variables: Mapping[str, Variable]
    # The variables whose sums must be written out.
    indicators: Names
    _summed: dict[tuple[str, object], _Summed] = field(default_factory=dict)

    def formula(self, event: Case, given: Case) -> Formula:
        """P(event | given). Raises CrossWorldError or NoExpressionError."""
        joint, condition = self._independent(event | given), self._independent(given)
        if joint is None or condition is None:
            return ZERO
        # The parts that are independent of the event cancel, and need not be identified.
        above, below = (
            [each for part in own if part not in other for each in part]
            for own, other in ((joint, condition), (condition, joint))
        )
        return at(_fixed(above), ratio(self._probability(above), self._probability(below)))

    def _independent(self, case: Case) -> list[tuple[_Response, ...]] | None:
        """The case's responses in groups that share no latent and no sum; None if they conflict."""
        if (responses := self._responses(case)) is None:
            return None
        links: dict[object, list[_Response]] = {}
        districts = self.graph.districts({each.variable for each in responses})
        district_of = {name: district for district in districts for name in district}
        for each in responses:
            summed = (value for value in (*each.parents, each.value) if isinstance(value, _Summed))
            for link in (district_of[each.variable], *summed):
                links.setdefault(link, []).append(each)
        return connected(responses, links.values())

    def _responses(self, case: Case) -> list[_Response] | None:
        """The responses of the terms' ancestors, in topological order; None if they conflict."""
        needed: dict[World, set[str]] = {}
        for term in (inner for outer in case for inner in nested(outer)):
            ancestors = self.graph.ancestors([term.variable], settings := dict(term.settings))
            needed.setdefault(term.settings, set()).update(ancestors.difference(settings))
        found: dict[tuple[World, str], _Response] = {}

        def value(name: str, world: World) -> int | Index | _Summed:
            to = dict(world).get(name, Term(name, world))
            return found[to.settings, name].value if isinstance(to, Term) else to

        for name, parents in self.graph.parents.items():
            worlds = (world for world, names in needed.items() if name in names)
            inputs = {world: tuple(value(parent, world) for parent in parents) for world in worlds}
            # Worlds in which the parents agree show the same response.
            levels: dict[object, int | Index] = {}
            for term, level in ((t, to) for t, to in case.items() if t.variable == name):
                if (other := levels.setdefault(inputs[term.settings], level)) != level:
                    if isinstance(other, Index) or isinstance(level, Index):
                        raise CrossWorldError(name)
                    return None
            for world, key in inputs.items():
                summed = self._summed.setdefault((name, key), _Summed(name))
                found[world, name] = _Response(name, key, levels.get(key, summed))
        return list(dict.fromkeys(found.values()))

    def _probability(self, responses: list[_Response]) -> Formula:
        """The probability of some responses, summed over the values that are not fixed."""
        own: dict[str, _Response] = {}
        for each in responses:
            if own.setdefault(each.variable, each) != each:
                raise CrossWorldError(each.variable)
        fixed = _fixed(responses)
        written = [name for name in own if name in self.indicators and name not in fixed]
        sizes = [self.variables[name].size for name in written]
        if prod(sizes) > MAX_EFFECTS:
            raise NoExpressionError()
        summed, summands = frozenset(own).difference(fixed, written), []
        for choice in itertools.product(*map(range, sizes)):
            levels = dict(zip(written, choice, strict=True))
            factors = (self._c_factor(d, own, fixed | levels) for d in self.graph.districts(own))
            summands.append(at(levels, marginal(summed, product(factors))))
        return addition(summands)

    def _c_factor(
        self, district: tuple[str, ...], own: Mapping[str, _Response], levels: Levels
    ) -> Formula:
        """The probability of a district's responses, if one experiment shows them all."""
        values = {name: own[name].value for name in district}
        read: dict[str, int | Index | _Summed] = {}
        for name in district:
            for parent, value in zip(self.graph.parents[name], own[name].parents, strict=True):
                if read.setdefault(parent, value) != value:
                    raise CrossWorldError(parent)
        for name, value in read.items():
            if values.setdefault(name, value) != value:
                return self._complement(district, own, levels, replace(own[name], value=value))
        settings = {
            name: value
            for name, value in values.items()
            if not isinstance(value, _Summed) and levels.get(name) != value
        }
        effect = Effect(frozenset(district), frozenset(values).difference(district))
        known = {name: to for name, to in {**levels, **settings}.items() if name in values}
        return at(settings, self.effect(effect, known))

    def _complement(
        self,
        district: tuple[str, ...],
        own: Mapping[str, _Response],
        levels: Levels,
        other: _Response,
    ) -> Formula:
        """A district's probability where a binary variable has one level and is set to the other.

        P(Y(x) = y, X = x') is P(Y(x) = y) - P(Y = y, X = x), since X has no third level.
        """
        name = other.variable
        are_levels = isinstance(other.value, int) and isinstance(own[name].value, int)
        if not are_levels or self.variables[name].size != 2:
            raise CrossWorldError(name)
        rest = self.graph.districts({*district} - {name})
        either = product(self._c_factor(part, own, levels) for part in rest)
        return Addition((either,), (self._c_factor(district, {**own, name: other}, levels),))


def _fixed(responses: list[_Response]) -> dict[str, int | Index]:
    return {each.variable: each.value for each in responses if not isinstance(each.value, _Summed)}


def nested(term: Term) -> Iterator[Term]:
    """The term, and those within its settings at any depth."""
    yield term
    for _, to in term.settings:
        if isinstance(to, Term):
            yield from nested(to)
