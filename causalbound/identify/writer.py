"""From the conjunctions in a quantity to formulas, and from those to the spec's own language."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from causalbound.errors import TooLargeError
from causalbound.identify.failures import NoExpressionError
from causalbound.identify.formula import (
    Addition,
    AtLevels,
    Division,
    Formula,
    Marginal,
    Multiplication,
    Observed,
)
from causalbound.identify.graphs import NONE, Names
from causalbound.identify.indices import IndexNames, joined
from causalbound.identify.kernel import Kernel, is_readable
from causalbound.identify.numbers import summed_out
from causalbound.identify.worlds import Case, case_of
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Event,
    Probability,
    Quantity,
    Sum,
    Term,
    conjuncts,
)
from causalbound.problem.variable import Variable

# The most mentions of variables in an expression.
MAX_MENTIONS = 2_000_000

# For each variable: that it has its value, and how many sums around here bind it.
Bindings: TypeAlias = Mapping[str, tuple[Compare, int]]


@dataclass
class FormulaWriter:
    """Writes one expression."""

    variables: Mapping[str, Variable]
    order: tuple[str, ...]
    kernels: Sequence[Kernel]
    # The formula of P(event | given).
    formula: Callable[[Case, Case], Formula]
    names: IndexNames
    # The level of each free variable. Those that are met and not listed are added, at level 0.
    free: dict[str, int]
    _mentions: int = 0

    def write(self, quantity: Quantity) -> Quantity:
        """The quantity with a formula in place of each probability that no table holds."""
        match quantity:
            case Arithmetic(operator, left, right):
                return Arithmetic(operator, self.write(left), self.write(right))
            case Sum((index,), Arithmetic("*", weight, mass)) if self.variables[
                index.variable
            ].numeric:
                mass = self.write(mass)
                if short := summed_out(index, weight, mass):
                    return short
                return Sum((index,), Arithmetic("*", self.write(weight), mass))
            case Sum(indices, body):
                return Sum(indices, self.write(body))
            case Probability(event, given) if not is_readable(quantity, self.kernels):
                if len(case_of(event)) < len(conjuncts(event)):
                    raise NoExpressionError()
                return self._whole(self.formula(case_of(event), case_of(given)))
        return quantity

    def _whole(self, formula: Formula) -> Quantity:
        self._mentions += formula.size
        if self._mentions > MAX_MENTIONS:
            raise TooLargeError(
                "the query is identifiable, but its expression would mention variables more than "
                f"{MAX_MENTIONS:,} times"
            )
        free = (name for name in self.order if name in formula.free)
        scope = {
            name: (Compare(Term(name), "=", self.free.setdefault(name, 0)), 0) for name in free
        }
        return self._formula(formula, scope)

    def _formula(self, formula: Formula, scope: Bindings) -> Quantity:
        match formula:
            case Observed(outcomes, given, kernel):
                arms = kernel.arms if kernel else NONE
                return Probability(*(self._event(n, arms, scope) for n in (outcomes, given - arms)))
            case AtLevels(levels, body):
                inner = dict(scope)
                for name, level in levels.items():
                    inner[name] = Compare(Term(name), "=", level), _depth(name, scope)
                return self._formula(body, inner)
            case Addition(summands, subtracted):
                total = joined("+", [self._formula(part, scope) for part in summands])
                return joined("-", [total, *(self._formula(part, scope) for part in subtracted)])
            case Multiplication(factors):
                return joined("*", [self._formula(factor, scope) for factor in factors])
            case Division(above, below):
                return Arithmetic("/", self._formula(above, scope), self._formula(below, scope))
            case Marginal(over, body):
                inner, indices = dict(scope), []
                for name in filter(over.__contains__, self.order):
                    depth = _depth(name, scope) + 1
                    indices.append(self.names.index(name, depth))
                    inner[name] = Compare(Term(name), "=", indices[-1]), depth
                return Sum(tuple(indices), self._formula(body, inner))

    def _event(self, names: Names, arms: Names, scope: Bindings) -> Event:
        events = tuple([scope[name][0] for name in self.order if name in names])
        if arms:
            world = tuple((name, scope[name][0].right) for name in sorted(arms))
            events = tuple(Compare(Term(e.left.variable, world), "=", e.right) for e in events)
        return all_of(events)


def _depth(name: str, scope: Bindings) -> int:
    return scope[name][1] if name in scope else 0
