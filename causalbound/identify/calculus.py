"""A bounded search of all that the do-calculus and the rules of probability derive from tables.

It follows Tikka, Hyttinen and Karvanen (2021), "Causal Effect Identification from Multiple
Incomplete Data Sources". Each distribution here has a single outcome, since a joint one is a chain
of those. Their rules for marginalising, conditioning, multiplying and dividing are then all forms
of Bayes' theorem. The shortest formulas are derived first. To find none proves nothing.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count, product
from typing import TypeAlias, cast

from causalbound import deadline
from causalbound.identify import formula as formulas
from causalbound.identify.algorithm import Effect
from causalbound.identify.formula import ONE, Formula, Observed, addition, at, marginal, ratio
from causalbound.identify.graphs import Names
from causalbound.identify.kernel import Kernel, Levels, indicators
from causalbound.problem.graph import Graph

# The most distributions that a search derives, which is all of them for seven binary variables.
MAX_DISTRIBUTIONS = 10_000
# The most conditionals that the tables may hold. With more, a search would not get far.
MAX_READ = 1_000

# P(outcome | do(treatments), conditions). The first three items are sets of variables, as bits.
# The last holds the level of each indicator among them, in a field of bits of its own.
Key: TypeAlias = tuple[int, int, int, int]
# How a formula is made from those of other distributions.
Rule: TypeAlias = Callable[..., Formula]


class Derivations:
    """All that follows from some kernels. `sizes` has each variable's number of levels."""

    def __init__(self, graph: Graph, kernels: Sequence[Kernel], sizes: Mapping[str, int]) -> None:
        self._names = {1 << place: name for place, name in enumerate(graph.order)}
        self._parents = {bit: self._bits(graph.parents[n]) for bit, n in self._names.items()}
        self._children = {bit: self._bits(graph.children[n]) for bit, n in self._names.items()}
        self._latents = [self._bits(latent) for latent in graph.latents]
        # For each variable: the values that its field can have, and the field itself.
        self._values: dict[int, list[int]] = {}
        self._field: dict[int, int] = {}
        self._indicators, shift = indicators(kernels), 0
        for bit, name in self._names.items():
            size = sizes[name] if name in self._indicators else 1
            self._values[bit] = [level << shift for level in range(size)]
            self._field[bit] = (1 << (size - 1).bit_length()) - 1 << shift
            shift += (size - 1).bit_length()
        self._moves = cache(self._reached)
        self._steps: dict[Key, tuple[int, Rule, Sequence[Key]]] = {}
        self._known: dict[Key, int] = {}
        self._queue: list[tuple[int, int, Key]] = []
        self._serials = count()
        self.is_exhausted = all(map(self._read, kernels)) and self._derive()

    def formula(self, effect: Effect, levels: Levels) -> Formula | None:
        """The effect's shortest formula as a chain of derived ones, at the indicators' levels."""
        treatments, conditions = self._bits(effect.treatments), self._bits(effect.conditions)
        outcomes = self._bits(effect.outcomes)
        named = ((name, levels[name]) for name in self._indicators & levels.keys())
        # A sum over an indicator is written out before this, so its level is no index.
        chosen = {self._bits([name]): cast(int, level) for name, level in named}
        chains: dict[int, list[Key]] = {0: []}
        for _ in effect.outcomes:
            shorter, chains = chains, {}
            for (done, chain), bit in product(shorter.items(), _members(outcomes)):
                read = bit | treatments | conditions | done
                values = (self._values[v][n] for v, n in chosen.items() if v & read)
                key = bit, treatments, conditions | done, sum(values)
                if key in self._known:
                    rival = chains.get(done | bit, [*chain, key])
                    chains[done | bit] = min(rival, [*chain, key], key=self._size)
        return formulas.product(map(self._formula, chains[outcomes])) if chains else None

    def _formula(self, key: Key) -> Formula:
        _, rule, premises = self._steps[key]
        return rule(*map(self._formula, premises))

    def _size(self, keys: Sequence[Key]) -> int:
        return sum(self._known[key] for key in keys)

    def _offer(self, key: Key, rule: Rule, premises: Sequence[Key], size: int) -> None:
        if key not in self._steps or size < self._steps[key][0]:
            self._steps[key] = size, rule, premises
            heapq.heappush(self._queue, (size, next(self._serials), key))

    def _read(self, kernel: Kernel) -> bool:
        """Offers each conditional of a table. Returns whether they are within the limit."""
        arms, given, outcomes = map(self._bits, (kernel.arms, kernel.given, kernel.outcomes))
        fixed = {self._bits([name]): level for name, level in kernel.fixed}
        # An arm that is not in the graph changes nothing in it.
        outside = {name: level for name, level in kernel.fixed if not self._bits([name])}
        for outcome in _members(outcomes):
            for choice in product(*((0, bit) for bit in _members(outcomes & ~outcome))):
                conditions = given | sum(choice)
                rule = partial(self._observed, kernel, outside, outcome, conditions)
                values = (
                    [self._values[v][fixed[v]]] if v in fixed else self._values[v]
                    for v in _members(outcome | arms | conditions)
                )
                for levels in product(*values):
                    self._offer((outcome, arms, conditions, sum(levels)), rule, (), len(levels))
                    if len(self._steps) > MAX_READ:
                        return False
        return True

    def _observed(self, kernel: Kernel, levels: Levels, outcome: int, conditions: int) -> Formula:
        return at(levels, Observed(self._set(outcome), self._set(conditions) | kernel.arms, kernel))

    def _derive(self) -> bool:
        """Applies the rules until nothing new follows. Returns False if the limit came first."""
        while self._queue:
            size, _, key = heapq.heappop(self._queue)
            if key in self._known:
                continue
            if len(self._known) == MAX_DISTRIBUTIONS:
                return False
            deadline.check("looking for an identifying expression")
            self._known[key] = size
            a, x, z, levels = key
            for b in self._names:
                if b == a:
                    continue
                self._do_calculus(key, b, size)
                if b & z:
                    self._bayes(a, b, x, z ^ b, levels)
                elif not b & x:
                    for value in self._values[b]:
                        self._bayes(a, b, x, z, levels | value)
        return True

    def _do_calculus(self, key: Key, b: int, size: int) -> None:
        """Rules 2 and 3 for the variable b, both ways. Rule 1 is one of them after the other."""
        a, x, z, levels = key
        if b & x:
            if not b & self._moves(a, x ^ b, z | b):
                self._offer((a, x ^ b, z | b, levels), _same, (key,), size)
            if not b & self._moves(a, x ^ b, z):
                dropped = a, x ^ b, z, levels & ~self._field[b]
                self._offer(dropped, partial(self._at, b, levels), (key,), size)
        elif not b & self._moves(a, x, z):
            for value in [0] if b & z else self._values[b]:
                self._offer((a, x | b, z & ~b, levels | value), _same, (key,), size)

    def _bayes(self, first: int, second: int, x: int, z: int, levels: int) -> None:
        """What P(a | b) P(b) = P(b | a) P(a) gives, within one world and stratum."""
        known = self._known
        for a, b in (first, second), (second, first):
            rest = levels & ~self._field[b]
            if (a_given_b := (a, x, z | b, levels)) not in known:
                continue
            b_given_a, only_a = (b, x, z | a, levels), (a, x, z, rest)
            only_b = b, x, z, levels & ~self._field[a]
            if only_a in known:
                if only_b in known and b_given_a not in known:
                    self._infer(b_given_a, _quotient, [only_b, a_given_b, only_a])
                continue
            each = [rest | value for value in self._values[b]]
            weighed = [k for n in each for k in ((b, x, z, n & ~self._field[a]), (a, x, z | b, n))]
            odds = [k for n in each for k in ((b, x, z | a, n), (a, x, z | b, n))]
            self._infer(only_a, partial(self._total, b, _times), weighed)
            self._infer(only_a, partial(self._divided, b, levels), [only_b, a_given_b, b_given_a])
            self._infer(only_a, partial(self._from_odds, b), odds)

    def _infer(self, key: Key, rule: Rule, premises: Sequence[Key]) -> None:
        if all(premise in self._known for premise in premises):
            self._offer(key, rule, premises, self._size(premises))

    def _at(self, b: int, levels: int, formula: Formula) -> Formula:
        """The formula of a distribution that b has left. An indicator keeps the level it had."""
        if (name := self._names[b]) not in self._indicators:
            return formula
        return at({name: self._values[b].index(levels & self._field[b])}, formula)

    def _divided(self, b: int, levels: int, *premises: Formula) -> Formula:
        """P(a) = P(b) P(a | b) / P(b | a), at any level of b."""
        return self._at(b, levels, _quotient(*premises))

    def _from_odds(self, b: int, *premises: Formula) -> Formula:
        """1 / P(a) is the sum over b of P(b | a) / P(a | b)."""
        return ratio(ONE, self._total(b, ratio, *premises))

    def _total(self, b: int, combine: Rule, *premises: Formula) -> Formula:
        """The sum over b. The premises are a pair for each of its levels, or one pair for all."""
        summands = list(map(combine, premises[::2], premises[1::2]))
        if self._names[b] not in self._indicators:
            return marginal(self._set(b), summands[0])
        return addition(map(partial(self._at, b), self._values[b], summands))

    def _reached(self, a: int, x: int, z: int) -> int:
        """The variables that it would move P(a | do(x), z) to intervene on, by Bayes ball."""
        upward = downward = 0
        from_child, from_parent = a, 0
        while True:
            up = (from_child & ~z | from_parent & z) & ~x & ~upward
            down = (from_child | from_parent) & ~z & ~x & ~downward
            if not up | down:
                return upward
            upward, downward, from_child, from_parent = upward | up, downward | down, 0, 0
            for bit in self._names:
                from_child |= self._parents[bit] if bit & up else 0
                from_parent |= self._children[bit] if bit & down else 0
            for latent in self._latents:
                from_parent |= latent if latent & up else 0

    def _bits(self, names: Names | Sequence[str]) -> int:
        return sum(bit for bit, name in self._names.items() if name in names)

    def _set(self, bits: int) -> Names:
        return frozenset(self._names[bit] for bit in _members(bits))


def _members(bits: int) -> Iterator[int]:
    return (1 << place for place in range(bits.bit_length()) if bits >> place & 1)


def _same(formula: Formula) -> Formula:
    return formula


def _times(*factors: Formula) -> Formula:
    return formulas.product(factors)


def _quotient(first: Formula, second: Formula, divisor: Formula) -> Formula:
    return ratio(_times(first, second), divisor)
