"""The numbered symbols that expressions read, and the sums that hold between them."""

from collections.abc import Iterable
from typing import TypeAlias

from causalbound.model.facts import Fact
from causalbound.problem.expression import Parameter, Quantity
from causalbound.symbolic.linear import UNIT, Linear, Rational, combine, quotient
from causalbound.symbolic.shortest import shortest
from causalbound.symbolic.values import Value, cancelled

# A cell of a table, a parameter, or an expression in these that is treated as one more unknown.
Symbol: TypeAlias = Fact | Parameter | Value


class Symbols:
    """The facts' values are the first symbols. Facts that are written alike share one."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.items: list[Symbol] = []
        self._numbers: dict[Quantity | Value, int] = {}
        self.number_of = {fact: self.number(fact) for fact in facts}
        strata: dict[object, list[int]] = {}
        for number, fact in enumerate(self.items):
            if isinstance(fact, Fact) and len(fact.blocks) == 1:
                context = tuple(fact.cell[column] for column in fact.blocks[0][1])
                strata.setdefault((fact.table, fact.blocks, context), []).append(number)
        # The cells that sum to one with each cell.
        self.stratum = {cell: tuple(cells) for cells in strata.values() for cell in cells}
        # What the model adds: cells that must be empty, other forms that must be zero, and
        # expressions that are probabilities.
        self.void: set[int] = set()
        self.identities: list[Linear] = []
        self.nonnegative: set[Value] = set()
        # Shorter ways to write some factors, such as P(X = 1) for its sum over strata.
        self.names: dict[Value, Quantity] = {}

    def number(self, symbol: Symbol) -> int:
        key = symbol.expression if isinstance(symbol, Fact) else symbol
        number = self._numbers.setdefault(key, len(self.items))
        if number == len(self.items):
            self.items.append(symbol)
        return number

    def by_sums(self, form: Linear, sign: int = 1) -> Linear:
        """The shortest form, given only that strata sum to one and void cells are empty."""
        weights = {key: w for key, w in form.items() if key != UNIT and key not in self.void}
        strata = sorted({self.stratum[key] for key in weights if key in self.stratum})
        live = ([cell for cell in cells if cell not in self.void] for cells in strata)
        weights, constant = shortest(weights, form.get(UNIT, 0), live, sign)
        return {**weights, UNIT: constant} if constant else weights

    def shortest(self, form: Linear, sign: int = 1) -> Linear:
        """A short equal form, found by also adding multiples of the identities, one at a time."""
        best = self.by_sums(form, sign)
        while True:
            trials = (
                self.by_sums(combine([(1, best), (-multiple, zero)]), sign)
                for zero in self.identities
                if not zero.keys().isdisjoint(best.keys() - {UNIT})
                for multiple in self._multiples(best, zero)
            )
            trial = min(trials, key=length, default=best)
            if length(trial) >= length(best):
                return best
            best = trial

    def _multiples(self, form: Linear, zero: Linear) -> list[Rational]:
        return sorted({quotient(form[key], zero[key]) for key in form.keys() & zero.keys()})

    def tidy(self, value: Value, sign: int = 1) -> Value:
        """An equal value, with short forms and with denominators cancelled where they can be."""
        parts = (cancelled(k, self.shortest(form, sign)) for k, form in value.groups.items())
        return Value.sum((1, part) for part in parts)

    def sign(self, value: Value) -> int:
        """1 if the value is never negative, -1 if it is never positive, and 0 if it is unclear."""
        if value in self.nonnegative:
            return 1
        signs = set()
        for factors, form in value.groups.items():
            sign = 1 if self._is_nonnegative(form) else -self._is_nonnegative(combine([(-1, form)]))
            for factor, power in factors:
                sign *= self.sign(factor) if power % 2 else 1
            signs.add(sign)
        return signs.pop() if len(signs) == 1 else 0

    def _is_nonnegative(self, form: Linear) -> bool:
        keys = form.keys() - {UNIT}
        if Value.of(form) in self.nonnegative:
            return True
        loose = keys - self.stratum.keys()
        if any(form[key] < 0 or not isinstance(self.items[key], Fact) for key in loose):
            return False
        strata = {self.stratum[key] for key in keys - loose}
        least = sum(min(form.get(cell, 0) for cell in cells) for cells in strata)
        return form.get(UNIT, 0) + least >= 0


def length(form: Linear) -> tuple[int, int]:
    """The symbols in a form, and then all its terms, as a key for the shortest."""
    return len(form) - (UNIT in form), len(form)
