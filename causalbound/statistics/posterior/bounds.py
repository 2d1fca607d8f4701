"""The sharp bounds at each draw: those of `bound`, were the draw's tables known exactly."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.errors import CausalboundError, FailedError
from causalbound.plan import Identified, Linear, Nonlinear, plan
from causalbound.plan.identified import by_expression
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.statistics.posterior.likelihood import Likelihood
from causalbound.statistics.posterior.models import Drawn

# Draws that are bounded when each takes a global search.
MAX_SEARCHES = 200
# Draws that are bounded when the LP is so large that few share a basis.
MAX_SOLVES = 4_000
_FEW_ATOMS = 24
# The draws that are bounded between two looks at the clock: at first, and at most.
_FIRST_BATCH, _MAX_BATCH_CELLS = 500, 2_000_000
# A batch that takes less is followed by a larger one.
_BATCH_SECONDS = 0.2

# The probabilities of each table's cells at some draws.
Cells: TypeAlias = Callable[[Ints], dict[Table, Floats]]


class DrawBounds:
    """A query's plan for the tables of some draws, of which `typical` numbers a few."""

    def __init__(self, likelihood: Likelihood, query: Query, cells: Cells, typical: Ints) -> None:
        self._cells, self._likelihood = cells, likelihood
        # Cells that the assumptions rule out have no mass at any draw, and all others have some.
        mean = {table: part.mean(axis=1) for table, part in cells(typical).items()}
        problem = _with(mean, likelihood.problem, query)
        self._live = dict(zip(problem.tables, (mass > 0 for mass in mean.values()), strict=True))
        # The draws have one latent for each district. Under the latents as drawn, the tables may
        # identify more.
        as_drawn = replace(problem, graph=likelihood.drawn_graph)
        is_merged = {*as_drawn.model_graph.latents} != {*problem.model_graph.latents}
        self.plan = (is_merged and by_expression(as_drawn, query)) or plan(problem, query)
        self._logical = extent(query.quantity, problem)

    def ends(self, order: Ints, draws: int, clock: Clock, tick: Callable[[float], None]) -> Floats:
        """The two ends by draws, or NaN. Those of `order` are bounded for as long as time lasts."""
        ends, route = np.full((2, draws), np.nan), self.plan
        if isinstance(route, Nonlinear):
            for done, draw in enumerate(order := order[:MAX_SEARCHES]):
                if clock.left:
                    tick(done / len(order))
                    ends[:, draw] = self._searched(draw, clock.share(20))
            return ends
        if isinstance(route, Linear) and len(route.program.atoms) > _FEW_ATOMS:
            order = order[:MAX_SOLVES]
        done, size = 0, _FIRST_BATCH
        most = _MAX_BATCH_CELLS // sum(map(len, self._live.values())) + 1
        while len(part := order[done : done + min(size, most)]) and clock.left:
            tick(done / len(order))
            before = clock.left
            try:
                ends[:, part] = route.at(self._weights(self._cells(part)), clock)
            except FailedError:  # The time ran out within the batch.
                break
            done += len(part)
            size *= 4 if before - clock.left < _BATCH_SECONDS else 1
        return np.asarray(np.clip(ends, *self._logical))

    def value(self, drawn: Drawn) -> Floats:
        """The query at each draw: an identifying expression at its tables, or else its model's."""
        if not isinstance(self.plan, Identified):
            return drawn.value
        batches = len(drawn.value) * sum(map(len, self._live.values())) // _MAX_BATCH_CELLS + 1
        parts = np.array_split(np.arange(len(drawn.value)), batches)
        tables = (self._likelihood.cell_probabilities(drawn.factors, part) for part in parts)
        values = [self.plan.at(self._weights(cells), Clock())[0] for cells in tables]
        return np.where(np.isnan(drawn.value), np.nan, np.concatenate(values))

    def _weights(self, cells: Mapping[Table, Floats]) -> dict[Table, Floats]:
        pairs = zip(self._live.items(), cells.values(), strict=True)
        return {table: weights[is_live] for (table, is_live), weights in pairs}

    def _searched(self, draw: int, clock: Clock) -> tuple[float, float]:
        """The sharp bounds at one draw, or NaN if the search does not prove them."""
        own = {table: part[:, 0] for table, part in self._cells(np.array([draw])).items()}
        query = self.plan.query
        try:
            found = plan(_with(own, self._likelihood.problem, query), query).bounds(clock)
        except CausalboundError:
            return np.nan, np.nan
        return (found.lower.outer, found.upper.outer) if found.is_sharp else (np.nan, np.nan)


def by_world(cells: Cells, tables: Sequence[Table]) -> Cells:
    """The cells with each table that spans worlds replaced by its margins: the paper's Eq. 10."""
    margins: dict[Table, tuple[Table, Ints]] = {}
    for table in tables:
        worlds: dict[Hashable, list[int]] = {}
        for column, term in enumerate(table.outcomes, table.conditions):
            worlds.setdefault(term.settings if spans_worlds(table) else (), []).append(column)
        for columns in worlds.values():
            kept = table.cells[:, [*range(table.conditions), *columns]]
            group, first = group_rows(kept)
            outcomes = tuple(table.columns[column] for column in columns)
            margins[replace(table, outcomes=outcomes, cells=kept[first])] = table, group

    def summed(draws: Ints) -> dict[Table, Floats]:
        whole = cells(draws)
        return {m: sum_by(group, whole[of], len(m.cells)) for m, (of, group) in margins.items()}

    return summed


def spans_worlds(table: Table) -> bool:
    """Whether it has one variable twice, which no experiment can observe in one unit."""
    return len({term.variable for term in table.outcomes}) < len(table.outcomes)


def _with(weights: Mapping[Table, Floats], problem: Problem, query: Query) -> Problem:
    """The problem whose tables are these probabilities, without the cells that have none."""
    tables = (
        replace(table, cells=table.cells[mass > 0], weights=mass[mass > 0], is_sample=False)
        for table, mass in weights.items()
    )
    return replace(problem, tables=tuple(tables), queries=(query,))
