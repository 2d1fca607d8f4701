"""A query on numeric outcomes as discrete problems: one that is weaker, and one that is stronger.

Every model of the numbers gives a model of the `relaxed` problem, so its bounds are valid. Every
model of the `restricted` problem gives a model of the numbers, so its bounds are reached.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats
from causalbound.problem.expression import Arithmetic, Number, Quantity
from causalbound.problem.knots import Knots
from causalbound.problem.problem import Problem, Query, Statement
from causalbound.problem.table import Table
from causalbound.problem.variable import Variable
from causalbound.reductions.knots.comparisons import implied_means, with_tie_breakers
from causalbound.reductions.knots.events import LevelEvents
from causalbound.reductions.knots.means import degree, linear_part, magnitude
from causalbound.reductions.knots.outcomes import (
    NumericOutcome,
    as_leaves,
    focused,
    lines_of,
    shows_one_response,
)
from causalbound.reductions.knots.tables import in_runs, shared_by_row, with_merged_rows
from causalbound.reductions.knots.values import SortedValues

KnotsByName = Mapping[str, Knots]


class KnotReduction:
    """The problems that it makes have one query, or two if ties matter: the low and the high.

    `values` gives a variable's sorted values, so that all queries can share one sort.
    """

    def __init__(
        self, problem: Problem, query: Query, values: Callable[[Problem, str], SortedValues]
    ) -> None:
        self.query = query
        own, names = focused(problem, query)
        leaves = as_leaves(own, names)
        # Whether no assumption and no edge had to be given up.
        self.is_whole = leaves.graph == own.graph and len(lines_of(own)) == 1 + len(
            (*problem.statements, *problem.assumptions)
        )
        statements = (*own.statements, *implied_means(own, names))
        self.problem, self._breakers = with_tie_breakers(
            replace(leaves, statements=statements), names
        )
        self.outcomes = {n: NumericOutcome(self.problem, n, values(own, n)) for n in names}
        self.can_restrict = len(names) == 1 and not self._breakers
        # The outcomes whose means are read, and that lack an end of their range.
        self.open = [n for n, o in self.outcomes.items() if o.has_means and any(o.is_open)]
        # Whether the rows tell nothing beyond the tables' counts, but for the outcomes' values.
        self.is_plain_count = not own.covariates and not any(
            sample.is_weighted
            or sample.clusters is not None
            or any(table.columns[k].variable not in names for k in sample.numbers)
            for table in own.tables
            if (sample := table.sample)
        )
        sizes = {name: outcome.spread for name, outcome in self.outcomes.items()}
        self._sizes = {name: abs(value) for name, value in problem.parameters.items()} | sizes
        self.unit = self._unit(query.quantity)

    def at(self, parameters: Mapping[str, float]) -> "KnotReduction":
        other = copy(self)
        other.problem = replace(self.problem, parameters=parameters)
        return other

    def unscaled(self) -> "KnotReduction":
        """The same with every query and statement in the user's units."""
        other = copy(self)
        other.unit, other._sizes = 1.0, {}
        return other

    def knots(self, count: int, more: Sequence[float] | Floats = ()) -> KnotsByName:
        """A grid of so many quantiles for each outcome, and some more knots for a single one."""
        return {name: outcome.knots(count, more) for name, outcome in self.outcomes.items()}

    def relaxed(self, knots: KnotsByName, runs: int | None = 2) -> Problem:
        """Its queries are in multiples of `unit`.

        A sample's rows are merged within so many runs of values, unless that is None. Merging
        keeps the tally, but loses weights, clusters, covariates and the variance within a run.
        """
        tables = list(self.problem.tables)
        if runs and len(self.outcomes) == 1:
            [(name, outcome)] = self.outcomes.items()
            for number, column in outcome.values.columns.items():
                edges = outcome.values.quantiles(runs)
                tables[number] = with_merged_rows(column, knots[name], edges)
        tables = [shared_by_row(table, knots) for table in tables]
        variables = {n: _variable(n, k, k.labels, k.scores) for n, k in knots.items()}
        spans = {name: own.spans for name, own in knots.items()}
        events = LevelEvents(self.problem, spans, True, breakers=self._breakers)
        return self._discrete(variables, tables, events)

    def restricted(self, knots: KnotsByName, edges: Floats) -> Problem:
        """Only if `can_restrict`. A run of values ends at each knot and after each edge."""
        [(name, outcome)] = self.outcomes.items()
        runs = in_runs(outcome.values, knots[name], edges)
        tables = [runs.tables.get(k, table) for k, table in enumerate(self.problem.tables)]
        labels = tuple(map(str, range(len(runs.scores))))
        variable = _variable(name, knots[name], labels, runs.scores)
        # A unit's hidden responses need only the right means, so they can be rising functions of
        # the one that the data show. Levels are then in order even where their values overlap.
        by_level = any(i.variable == name for said in self.problem.statements for i in said.indices)
        is_ordered = not outcome.margins and not by_level and shows_one_response(self.problem, name)
        events = LevelEvents(self.problem, {name: runs.spans}, False, is_ordered)
        return self._discrete({name: variable}, tables, events)

    def directions(self, discrete: Problem) -> Problem:
        """The limit of a relaxed or restricted problem as the open ends recede, per unit of that.

        All finite numbers then count as zero. An end of the query that is not zero is infinite.
        """
        variables = dict(discrete.variables)
        for name in self.open:
            low, high = self.outcomes[name].is_open
            inside = (0.0,) * (variables[name].size - 2)
            variables[name] = replace(variables[name], scores=(-float(low), *inside, float(high)))
        statements = [
            replace(s, left=linear_part(s.left, self.open), right=linear_part(s.right, self.open))
            if self.degree(s) == 1
            else s
            for s in discrete.statements
            if self.degree(s) <= 1
        ]
        slope = linear_part(discrete.queries[0].quantity, self.open)
        slope = _over(slope, _power_of_two(magnitude(slope, {})))
        query = replace(self.query, quantity=slope)
        return replace(
            discrete, variables=variables, statements=tuple(statements), queries=(query,)
        )

    def degree(self, said: Statement) -> int:
        """How a statement depends on the means that have an open range."""
        return max(degree(side, self.open) for side in (said.left, said.right))

    def _discrete(
        self, variables: Mapping[str, Variable], tables: list[Table], events: LevelEvents
    ) -> Problem:
        problem, query = self.problem, self.query
        low, high = (
            _over(events.quantity(query.quantity, is_high, query.where), self.unit)
            for is_high in (False, True)
        )
        queries = [replace(query, quantity=low)]
        if low != high:
            upper = replace(query, name=f"{query.name} (upper)", quantity=high, side="upper")
            queries = [replace(queries[0], side="lower"), upper]
        statements = (each for said in problem.statements for each in self._stated(said, events))
        assumptions = (
            replace(each, event=events.event(each.event, surely=not events.is_garbled))
            for each in problem.assumptions
        )
        return replace(
            problem,
            variables={**problem.variables, **variables},
            queries=tuple(queries),
            tables=tuple(tables),
            statements=tuple(statements),
            assumptions=tuple(assumptions),
        )

    def _stated(self, said: Statement, events: LevelEvents) -> Iterator[Statement]:
        """The statement on levels. Ties count for it if it is relaxed, and otherwise against."""
        difference = Arithmetic("-", said.left, said.right)
        is_split = said.relation == "=" and events.has_ties(difference)
        unit = self._unit(difference)
        for relation in ("<=", ">=") if is_split else (said.relation,):
            is_left_high = (relation == ">=") == events.is_garbled
            left = _over(events.quantity(said.left, is_left_high, said.where), unit)
            right = _over(events.quantity(said.right, not is_left_high, said.where), unit)
            yield replace(said, left=left, relation=relation, right=right)

    def _unit(self, quantity: Quantity) -> float:
        """What to divide by, so that the solver's tolerances mean the same in any units."""
        if not self._sizes or not degree(quantity, self.outcomes):
            return 1.0
        return _power_of_two(magnitude(quantity, self._sizes))


def _variable(name: str, knots: Knots, labels: tuple[str, ...], scores: Floats) -> Variable:
    return Variable(name, labels, tuple(np.asarray(scores).tolist()), knots=knots)


def _power_of_two(size: float) -> float:
    """Dividing by it rounds nothing."""
    return 2.0 ** round(math.log2(size)) if size else 1.0


def _over(quantity: Quantity, unit: float) -> Quantity:
    return quantity if unit == 1 else Arithmetic("/", quantity, Number(unit))
