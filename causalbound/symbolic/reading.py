"""The values of expressions at the data."""

import math
from dataclasses import replace

from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact
from causalbound.problem.expression import Parameter, Quantity
from causalbound.symbolic.linear import UNIT, Linear
from causalbound.symbolic.symbols import Symbols
from causalbound.symbolic.values import Value
from causalbound.tolerances import ZERO_MASS


class DataValues:
    """Gives a value at the data: NaN if it reads an empty stratum, unless it is times zero."""

    def __init__(self, symbols: Symbols, evidence: Evidence) -> None:
        given = {fact.expression: float(fact.value) for fact in evidence.facts}
        self._factors: dict[Value, float] = {}
        self._values = {UNIT: 1.0}
        for key, item in enumerate(symbols.items):
            if isinstance(item, Fact):
                self._values[key] = _cell(item, given)
            elif isinstance(item, Parameter):
                self._values[key] = evidence.problem.parameters[item.name]
            else:
                self._values[key] = self(item)

    def __call__(self, value: Value) -> float:
        parts = []
        for factors, form in value.groups.items():
            powers = [(self._factor(factor), power) for factor, power in factors]
            powers.append((self._linear(form), 1))
            if any(base == 0 and power < 0 for base, power in powers):
                parts.append(math.nan)
            elif all(base != 0 for base, _ in powers):
                parts.append(math.prod(base**power for base, power in powers))
        return _total(parts)

    def _factor(self, factor: Value) -> float:
        if factor not in self._factors:
            self._factors[factor] = self(factor)
        return self._factors[factor]

    def _linear(self, form: Linear) -> float:
        return _total([weight * self._values[key] for key, weight in form.items()])


def _cell(fact: Fact, given: dict[Quantity, float]) -> float:
    """The value of a cell. The data have no fact for one that lies inside an empty cell."""
    if (value := given.get(fact.expression)) is not None:
        return value
    for place, (own, context) in enumerate(fact.blocks):
        for size in range(1, len(own) + 1):
            for before in (fact.blocks[:place], ()):
                wider = replace(fact, blocks=(*before, (own[:size], context)))
                if given.get(wider.expression) == 0:
                    return 0.0
    return math.nan


def _total(parts: list[float]) -> float:
    """The sum, which is zero if it cancels to within rounding."""
    total = math.fsum(parts)
    return 0.0 if abs(total) <= ZERO_MASS * max(map(abs, parts), default=0.0) else total
