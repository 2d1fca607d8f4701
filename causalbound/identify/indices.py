"""The indices of sums: which an expression reads, and what it becomes when they have levels."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import TypeVar, cast

from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Expression,
    Index,
    Mean,
    Not,
    Number,
    Operator,
    Or,
    Probability,
    Quantity,
    Sum,
    Term,
    Value,
    parts,
)
from causalbound.problem.text import KEYWORDS, NAME
from causalbound.problem.variable import Variable

E = TypeVar("E", bound=Expression)
P = TypeVar("P", bound=Expression)


class IndexNames:
    """Makes indices whose names are none of the reserved words."""

    def __init__(self, reserved: Collection[str]) -> None:
        self.reserved = reserved
        self.made: dict[tuple[str, int], Index] = {}
        self.names: set[str] = set()

    def index(self, variable: str, copy: int) -> Index:
        """The variable's name in lower case, numbered if that is taken. Each copy has its own."""
        if (variable, copy) not in self.made:
            stem = variable.lower() if re.fullmatch(NAME, variable.lower()) else "v"
            names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
            taken = (self.names, self.reserved, KEYWORDS)
            name = next(name for name in names if not any(name in words for words in taken))
            self.names.add(name)
            self.made[variable, copy] = Index(name, variable)
        return self.made[variable, copy]


def joined(operator: Operator, quantities: list[Quantity]) -> Quantity:
    """Any number of quantities, with the operator between them."""
    if not quantities:
        return Number(float(operator == "*"))
    return reduce(lambda left, right: Arithmetic(operator, left, right), quantities)


def free_indices(expression: Expression) -> list[Index]:
    """The indices that no sum within the expression binds, in order of appearance."""
    return list(dict.fromkeys(_free(expression)))


def _free(expression: Expression) -> Iterator[Index]:
    stack = [expression]
    while stack:
        match top := stack.pop():
            case Index():
                yield top
            case Term(_, settings):
                stack.extend(to for _, to in settings if not isinstance(to, int))
            case Sum(indices, body):
                yield from (index for index in free_indices(body) if index not in indices)
            case _:
                stack.extend(reversed(parts(top)))


def at_levels(expression: E, levels: Mapping[Index, int], variables: Mapping[str, Variable]) -> E:
    """The expression with these indices replaced by their levels."""

    def setting(to: Value) -> Value:
        if isinstance(to, Term):
            return Term(to.variable, tuple((name, setting(inner)) for name, inner in to.settings))
        return to if isinstance(to, int) else levels.get(to, to)

    def put(item: Expression) -> Expression:
        match item:
            case Index() if item in levels:
                return Number(variables[item.variable].scores[levels[item]])
            case Term():
                return cast(Term, setting(item))
            case Compare(left, relation, Index() as index) if (
                index in levels and index.variable != left.variable
            ):
                own, other = variables[left.variable], variables[index.variable]
                met = [n for n in range(own.size) if own.compare(n, relation, other, levels[index])]
                return Or(tuple(Compare(inner(left), "=", level) for level in met))
            case Compare(left, relation, right):
                return Compare(inner(left), relation, setting(right))
            case Not(event):
                return Not(inner(event))
            case And(events) | Or(events):
                return replace(item, events=tuple(map(inner, events)))
            case Probability(event, given):
                return Probability(inner(event), inner(given))
            case Mean(body, given):
                return Mean(inner(body), inner(given))
            case Arithmetic(operator, left, right):
                return Arithmetic(operator, inner(left), inner(right))
            case Sum(indices, body):
                outer = {index: n for index, n in levels.items() if index not in indices}
                return Sum(indices, at_levels(body, outer, variables))
        return item

    def inner(item: P) -> P:
        return cast(P, put(item))

    return inner(expression)
