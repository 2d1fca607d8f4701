"""Which numeric variables a query needs on knots, and which knots each of them needs."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import InvalidError, Location
from causalbound.problem.expression import (
    Arithmetic,
    Expression,
    Mean,
    Number,
    Quantile,
    Threshold,
    conjuncts,
    terms,
    walk,
)
from causalbound.problem.graph import maximal_sets
from causalbound.problem.knots import Knots
from causalbound.problem.problem import Assumption, Problem, Query, Statement
from causalbound.reductions.knots.means import degree
from causalbound.reductions.knots.values import SortedValues, shifted
from causalbound.reductions.projection import without_bystanders

# The knot of an open end lies so many spreads beyond the data. No bound that is reported depends
# on it. It is far only if a statement on means, or a margin, may need the room.
_NEAR, _FAR = 1 / 16, 1024
# In a grid, a value with this part of a bin's share is a level of its own, so that its ties show.
_HEAVY = 0.1

Line = Query | Statement | Assumption


def expression_of(line: Line) -> Expression:
    if isinstance(line, Statement):
        return Arithmetic("-", line.left, line.right)
    return line.quantity if isinstance(line, Query) else line.event


def lines_of(problem: Problem) -> list[Line]:
    return [*problem.queries, *problem.statements, *problem.assumptions]


def outcomes_in(lines: Iterable[Line], problem: Problem) -> list[str]:
    """The numeric variables that the lines read as outcomes, and not as covariates."""
    found: set[str] = set()
    for expression in map(expression_of, lines):
        children = problem.graph.children
        found |= {t.variable for t in terms(expression) if t.settings or not children[t.variable]}
        for part in walk(expression):
            if isinstance(part, Mean | Quantile):
                found |= _names(part.body if isinstance(part, Mean) else part.term)
    found -= set(problem.covariates)
    return [
        name for name in problem.graph.order if name in found and problem.variables[name].numeric
    ]


def focused(problem: Problem, query: Query) -> tuple[Problem, list[str]]:
    """The problem with one query and no assumptions on other numeric outcomes, and its outcomes."""
    asked = set(outcomes_in([query], problem))

    def is_kept(line: Line) -> bool:
        read = set(outcomes_in([line], problem))
        return not asked or not read or bool(asked & read)

    statements = tuple(filter(is_kept, problem.statements))
    assumptions = tuple(filter(is_kept, problem.assumptions))
    own = replace(problem, queries=(query,), statements=statements, assumptions=assumptions)
    own = without_bystanders(own)
    return own, outcomes_in(lines_of(own), own)


def as_leaves(problem: Problem, names: Collection[str]) -> Problem:
    """The problem with the children of these variables reading their causes in their place.

    A child cannot be a function of the garbled variable, but it is one of what the number was.
    """
    graph = problem.graph
    for name in filter(problem.graph.children.get, names):
        children = graph.children[name]
        parents = {
            child: tuple(
                other
                for other in graph.order
                if other != name
                and (other in own or (name in own and other in graph.parents[name]))
            )
            for child, own in graph.parents.items()
        }
        latents = (
            latent.union(children) if name in latent else latent
            for latent in (*graph.latents, frozenset([name]))
        )
        graph = replace(graph, parents=parents, latents=maximal_sets(latents))
    return replace(problem, graph=graph)


def shows_one_response(problem: Problem, name: str) -> bool:
    """Whether, of the responses of a variable that are compared, the data show one for each unit.

    They do if one table shows the variable as it is, and one latent of its own can decide all of
    its causes that an intervention changes, with their own causes.
    """
    graph = problem.graph
    tables = [table for table in problem.tables if name in {t.variable for t in table.columns}]
    if len(tables) > 1 or tables[0].arms or any(term.settings for term in tables[0].columns):
        return False
    read = (term for line in lines_of(problem) for term in terms(expression_of(line)))
    assigned = {cause for term in read for cause, _ in term.settings}
    fixed = {parent for parent in graph.parents[name] if not graph.ancestors([parent]) & assigned}
    varying = graph.ancestors([name], fixed) - fixed
    return any(varying <= latent for latent in problem.model_graph.latents)


class NumericOutcome:
    """What a problem reads of one numeric variable."""

    def __init__(self, problem: Problem, name: str, values: SortedValues) -> None:
        numeric = problem.variables[name].numeric
        assert numeric
        self.name, self.numeric, self.values = name, numeric, values
        self.is_open = math.isinf(numeric.low), math.isinf(numeric.high)
        lines = lines_of(problem)
        self.has_means = False
        least, most = numeric.seen
        self.spread = most - least or abs(most) or 1.0
        sizes = []
        for line in lines:
            parts = list(walk(expression_of(line)))
            if means := [part for part in parts if isinstance(part, Mean) and degree(part, [name])]:
                self.has_means = True
                _require_linear(means, problem, line.where)
                if isinstance(line, Statement):
                    sizes.append(self.spread)
                    sizes += (abs(part.value) for part in parts if isinstance(part, Number))
        events = [e for line in lines for e in _events(line) if name in _names(e)]
        # The numbers that it is compared with, and whether each then goes with those below it.
        self._thresholds = [(e.number, e.relation in (">", "<=")) for e in events if not e.minus]
        # The comparisons with other terms that ties may leave undecided, and their margins.
        self.comparisons = list(dict.fromkeys(event for event in events if event.minus))
        self.margins = sorted({abs(event.number) for event in self.comparisons})
        held = [least, most, *(number for number, _ in self._thresholds)]
        reach = max(_NEAR * self.spread, _FAR * max([*self.margins, *sizes], default=0))
        self._ends = (
            min(held) - reach if self.is_open[0] else numeric.low,
            max(held) + reach if self.is_open[1] else numeric.high,
        )

    def knots(self, count: int, more: Sequence[float] | Floats = ()) -> Knots:
        """The ends of the range, the thresholds, a grid of so many quantiles, and some more."""
        values, (low, high) = self.values, self._ends
        # The coarsest bins for thresholds alone need no knot at the least and the greatest value.
        is_plain = count <= 2 < len(values.distinct) and not self.has_means and not self.margins
        grid = values.quantiles(count)[: 0 if is_plain else None]
        is_heavy = values.shares[np.searchsorted(values.distinct, grid)] >= _HEAVY / count
        points = self._with_margins(np.concatenate([grid[is_heavy], more]))
        below, above = ([t for t, up in self._thresholds if up == side] for side in (False, True))
        grid = self._with_margins(grid)
        every = np.unique(np.concatenate([[low, high], below, above, grid, points]))
        every = every[(low <= every) & (every <= high)]
        if self.margins:
            closed = [
                end for end, is_open in zip(self._ends, self.is_open, strict=True) if not is_open
            ]
            below, above = [*below, *points, *closed], [*above, *points, *closed]
        elif not self.has_means:
            below = [*below, *points]
        if self.margins or not self.has_means:
            above = [*above, *grid, *points]
        cut_below, cut_above = np.isin(every, below), np.isin(every, above)
        return Knots(every, cut_below, cut_above, self.has_means, self.is_open)

    def _with_margins(self, knots: Floats) -> Floats:
        """A comparison is decided at a pair of knots, one margin apart."""
        moved = (shifted(knots, margin, self.values.distinct) for margin in self.margins)
        return np.concatenate([knots, *moved])


def _events(line: Line) -> Iterator[Threshold]:
    """The events on numbers that need knots of their own.

    An assumption that one response is at least another survives any monotone garbling.
    """
    if not isinstance(line, Assumption):
        return (part for part in walk(expression_of(line)) if isinstance(part, Threshold))
    others = (event for event in conjuncts(line.event) if not _is_weak_order(event))
    return (part for event in others for part in walk(event) if isinstance(part, Threshold))


def _is_weak_order(event: Expression) -> bool:
    if not isinstance(event, Threshold) or not event.minus:
        return False
    return event.number == 0 and "=" in event.relation and len(_names(event)) == 1


def _names(expression: Expression) -> set[str]:
    return {term.variable for term in terms(expression)}


def _require_linear(means: Iterable[Mean], problem: Problem, where: Location) -> None:
    numeric = [name for name, variable in problem.variables.items() if variable.numeric]
    if any(degree(mean, numeric) > 1 for mean in means):
        raise InvalidError(
            "a mean may add numeric terms, but not multiply them or divide by them. Put the "
            "product in a column of its own, and take the mean of that.",
            where,
        )
