"""Expressions that the equations of a query's LP give, where the graph alone gives none."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import TypeAlias

from causalbound.identify.tables import readings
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

    def count(*parts: Expression) -> int:
        return sum(term.variable in numeric for part in parts for term in terms(part))

    def is_linear(part: Probability | Mean) -> bool:
        links = (link for link in walk(part) if isinstance(link, Arithmetic))
        return not count(part.given, getattr(part, "event", part.given)) and not any(
            terms(link.right)
            and (link.operator == "/" or (link.operator == "*" and terms(link.left)))
            for link in links
        )

    def in_means(part: Expression) -> Expression:
        if not isinstance(part, Probability) or not count(part.event):
            return part
        (own,) = (each for each in conjuncts(part.event) if count(each))
        assert isinstance(own, Compare)
        rest = [each for each in conjuncts(part.event) if each != own]
        mean = Mean(own.left, And((*conjuncts(part.given), *rest)))
        chance = mean if own.right else Arithmetic("-", Number(1), mean)
        return Arithmetic("*", Probability(all_of(rest), part.given), chance) if rest else chance

    causes = any(problem.graph.children[name] for name in numeric)
    if causes or not all(map(is_linear, readings(query.quantity))):
        return None
    coins = {name: Variable(name, ("0", "1"), (0.0, 1.0)) for name in numeric}
    binary = replace(
        problem,
        variables={**problem.variables, **coins},
        tables=tuple(
            replace(t, cells=t.cells[:0], weights=t.weights[:0], sample=None, rounding=None)
            for t in problem.tables
        ),
        statements=tuple(s for s in problem.statements if not count(s.left, s.right)),
        assumptions=tuple(a for a in problem.assumptions if not count(a.event)),
    )
    found = identity(binary, query)
    if found is None or any(count(part.given) or count(part) > 1 for part in readings(found)):
        return None
    return rewritten(found, in_means)


def with_structural_zeros(problem: Problem) -> Problem:
    """The problem with the assumption that no unit is in a cell that its table leaves empty."""
    zeros = []
    for table in problem.tables:
        seen = set(map(tuple, table.cells.tolist()))
        levels = [range(problem.variables[term.variable].size) for term in table.outcomes]
        for stratum in sorted({cell[: table.conditions] for cell in seen}):
            for cell in (stratum + outcomes for outcomes in product(*levels)):
                if cell not in seen:
                    event = Not(cell_event(table, cell, range(len(cell))))
                    zeros.append(Assumption("an empty cell", table.where, event))
    return replace(problem, assumptions=(*problem.assumptions, *zeros))
