"""Formulas over the tables' distributions, in variables that have no values yet.

`product`, `marginal` and `ratio` simplify by identities of probability alone. They never use the
graph, so they keep the rational function, and with it the condition number.

A formula is an identity on the models whose probabilities are all positive. Every model is a limit
of those, so the formula holds wherever it divides by no zero. Every factor of a product is a
probability, and so is bounded: that is why a zero factor may stand in for an undefined one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from causalbound.identify.graphs import NONE, Names
from causalbound.identify.kernel import Kernel, Levels


@dataclass(frozen=True)
class Observed:
    """P(outcomes | given), as read from a table. The table's arms are among `given`."""

    outcomes: Names
    given: Names = NONE
    # None for the joint distribution of all variables. Only factors of one kernel are merged.
    kernel: Kernel | None = None

    @cached_property
    def free(self) -> Names:
        return self.outcomes | self.given

    @property
    def size(self) -> int:
        """How many variables are mentioned when the formula is written out."""
        return len(self.free)


# The others compare by identity: their parts are shared, and a walk could take exponential time.
@dataclass(frozen=True, eq=False)
class Multiplication:
    factors: tuple[Formula, ...]

    @cached_property
    def free(self) -> Names:
        return NONE.union(*(factor.free for factor in self.factors))

    @cached_property
    def size(self) -> int:
        return sum(factor.size for factor in self.factors)


@dataclass(frozen=True, eq=False)
class Marginal:
    """A sum. It binds its variables, which may also have values outside it."""

    over: Names
    body: Formula

    @cached_property
    def free(self) -> Names:
        return self.body.free - self.over

    @cached_property
    def size(self) -> int:
        return self.body.size


@dataclass(frozen=True, eq=False)
class Division:
    """A quotient. Summed over `outcomes`, if there are any, the numerator is the denominator."""

    numerator: Formula
    denominator: Formula
    outcomes: Names

    @cached_property
    def free(self) -> Names:
        return self.numerator.free | self.denominator.free

    @cached_property
    def size(self) -> int:
        return self.numerator.size + self.denominator.size


@dataclass(frozen=True, eq=False)
class AtLevels:
    """A formula at these levels of its variables, whatever values they have outside it."""

    levels: Levels
    body: Formula

    @cached_property
    def free(self) -> Names:
        return self.body.free.difference(self.levels)

    @cached_property
    def size(self) -> int:
        return self.body.size


@dataclass(frozen=True, eq=False)
class Addition:
    """A sum that is written out, since its terms come from different tables."""

    summands: tuple[Formula, ...]
    subtracted: tuple[Formula, ...] = ()

    @cached_property
    def free(self) -> Names:
        return NONE.union(*(part.free for part in self.summands + self.subtracted))

    @cached_property
    def size(self) -> int:
        return sum(part.size for part in self.summands + self.subtracted)


Formula: TypeAlias = Observed | Multiplication | Marginal | Division | AtLevels | Addition
ZERO, ONE = Addition(()), Multiplication(())


def at(levels: Levels, formula: Formula) -> Formula:
    own = {name: level for name, level in levels.items() if name in formula.free}
    return AtLevels(own, formula) if own else formula


def addition(formulas: Iterable[Formula]) -> Formula:
    found = tuple(formulas)
    return found[0] if len(found) == 1 else Addition(found)


def factors(formula: Formula) -> tuple[Formula, ...]:
    return formula.factors if isinstance(formula, Multiplication) else (formula,)


def product(formulas: Iterable[Formula]) -> Formula:
    found: list[Formula] = []
    for factor in (factor for formula in formulas for factor in factors(formula)):
        last = found[-1] if found else None
        if (
            isinstance(factor, Observed)
            and isinstance(last, Observed)
            and (factor.given, factor.kernel) == (last.free, last.kernel)
        ):
            found[-1] = replace(last, outcomes=last.outcomes | factor.outcomes)
        else:
            found.append(factor)
    return found[0] if len(found) == 1 else Multiplication(tuple(found))


def marginal(over: Names, formula: Formula) -> Formula:
    """The sum of a distribution over some of its outcomes."""
    if not over:
        return formula
    parts = list(factors(formula))
    if len(parts) == 1 and isinstance(only := parts[0], Marginal):
        return marginal(over | only.over, only.body)
    # A variable that only one factor reads is summed within it. Later factors go first, since
    # each one that goes may leave an earlier one's outcomes unread.
    readers = Counter(name for part in parts for name in part.free & over)
    for place in reversed(range(len(parts))):
        part = parts[place]
        own = frozenset(name for name in _outcomes(part) & over if readers[name] == 1)
        if own:
            parts[place] = _sum_within(own, part)
            readers.subtract(part.free - parts[place].free)
            over -= own
    inside = [part for part in parts if not over.isdisjoint(part.free)]
    outside = [part for part in parts if over.isdisjoint(part.free)]
    return product([*outside, Marginal(over, product(inside))] if inside else outside)


def _outcomes(factor: Formula) -> Names:
    """The variables that the factor can be summed over by itself."""
    if isinstance(factor, Observed | Division):
        return factor.outcomes
    return factor.free if isinstance(factor, Marginal) else NONE


def _sum_within(over: Names, factor: Formula) -> Formula:
    if not isinstance(factor, Observed | Division):
        return marginal(over, factor)
    if not (rest := factor.outcomes - over):
        return ONE
    if isinstance(factor, Observed):
        return Observed(rest, factor.given, factor.kernel)
    return ratio(marginal(over, factor.numerator), factor.denominator, rest)


def ratio(numerator: Formula, denominator: Formula, outcomes: Names = NONE) -> Formula:
    above: list[Formula] = list(factors(numerator))
    below = []
    for factor in factors(denominator):
        for place, other in enumerate(above):
            if (left := _divided(other, factor)) is not None:
                above[place] = left
                break
        else:
            below.append(factor)
    return Division(product(above), product(below), outcomes) if below else product(above)


def _divided(above: Formula, below: Formula) -> Formula | None:
    """One factor over another, if that is one factor at most."""
    if above == below:
        return ONE
    if not (isinstance(above, Observed) and isinstance(below, Observed)):
        return None
    if (above.given, above.kernel) == (
        below.given,
        below.kernel,
    ) and below.outcomes < above.outcomes:
        return Observed(above.outcomes - below.outcomes, below.free, below.kernel)
    return None


def conditional(distribution: Formula, outcomes: Names, rest: Names) -> Formula:
    """The distribution of `outcomes`, with `rest` summed out and its other variables given."""
    joint = marginal(rest, distribution)
    return ratio(joint, marginal(outcomes, joint), outcomes)
