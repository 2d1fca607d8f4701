"""Expressions that the equations of a query's LP give, where the graph alone gives none."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import TypeAlias

from causalbound.identify.kernel import readings
from causalbound.model.facts import cell_event
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Expression,
    Mean,
    Not,
    Number,
    Probability,
    Quantity,
    conjuncts,
    rewritten,
    terms,
    walk,
)
from causalbound.problem.problem import Assumption, Problem, Query
from causalbound.problem.variable import Variable

# An expression that a query equals for all data, by its LP's multipliers. A later stage has it.
Identity: TypeAlias = Callable[[Problem, Query], Quantity | None]


def by_multipliers(problem: Problem, query: Query, identity: Identity) -> Quantity | None:
    """The query's identity, in which a numeric outcome appears by its means.

    A coin with the chance Y has the means of Y. So an identity for a binary outcome that causes
    nothing holds for any in [0, 1], and therefore, being rational in the means, for any at all.
    """
    numeric = {name for name, variable in problem.variables.items() if variable.numeric}
    if not numeric:
        return identity(problem, query)
    causes = any(problem.graph.children[name] for name in numeric)
    if causes or not all(_is_linear(part, numeric) for part in readings(query.quantity)):
        return None
    coins = {name: Variable(name, ("0", "1"), (0.0, 1.0)) for name in numeric}
    binary = replace(
        problem,
        variables={**problem.variables, **coins},
        tables=tuple(
            replace(t, cells=t.cells[:0], weights=t.weights[:0], sample=None, rounding=None)
            for t in problem.tables
        ),
        statements=tuple(s for s in problem.statements if not _count(numeric, s.left, s.right)),
        assumptions=tuple(a for a in problem.assumptions if not _count(numeric, a.event)),
    )
    found = identity(binary, query)
    if found is None or any(
        _count(numeric, p.given) or _count(numeric, p) > 1 for p in readings(found)
    ):
        return None
    return rewritten(found, lambda part: _in_means(part, numeric))


def _count(names: set[str], *parts: Expression) -> int:
    """How many terms of these variables the parts have."""
    return sum(term.variable in names for part in parts for term in terms(part))


def _is_linear(part: Probability | Mean, numeric: set[str]) -> bool:
    """Whether the numeric variables are read by their means alone."""
    if isinstance(part, Probability):
        return not _count(numeric, part)
    links = [link for link in walk(part.body) if isinstance(link, Arithmetic) and terms(link.right)]
    divides = any(link.operator == "/" for link in links)
    multiplies = any(link.operator == "*" and terms(link.left) for link in links)
    return not (divides or multiplies or _count(numeric, part.given))


def _in_means(part: Expression, numeric: set[str]) -> Expression:
    """A probability of a coin's side, written in the mean of the variable that it stands for."""
    if not isinstance(part, Probability) or not _count(numeric, part.event):
        return part
    (own,) = (each for each in conjuncts(part.event) if _count(numeric, each))
    assert isinstance(own, Compare)
    rest = [each for each in conjuncts(part.event) if each != own]
    mean = Mean(own.left, And((*conjuncts(part.given), *rest)))
    chance = mean if own.right else Arithmetic("-", Number(1), mean)
    return Arithmetic("*", Probability(all_of(rest), part.given), chance) if rest else chance


def with_structural_zeros(problem: Problem) -> Problem:
    """The problem with the assumption that no unit is in a cell that its table leaves empty."""
    zeros = []
    for table in (table for table in problem.tables if not table.has_missing):
        seen = set(map(tuple, table.cells.tolist()))
        levels = [range(problem.variables[term.variable].size) for term in table.outcomes]
        for stratum in sorted({cell[: table.conditions] for cell in seen}):
            for cell in (stratum + outcomes for outcomes in product(*levels)):
                if cell not in seen:
                    event = Not(cell_event(table, cell, range(len(cell))))
                    zeros.append(Assumption("an empty cell", table.where, event))
    return replace(problem, assumptions=(*problem.assumptions, *zeros))
