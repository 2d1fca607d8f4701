"""The sharp bounds at each draw: those of `bound`, were the draw's tables known exactly."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.errors import CausalboundError, FailedError
from causalbound.identify.point import identified_point
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.solve.bulk import Bulk
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import InfeasibleError
from causalbound.statistics.fit.compilation import compiled

# Draws that are bounded when each takes a global search.
MAX_SEARCHES = 200
# Draws that are bounded when the LP is so large that few share a basis.
MAX_SOLVES = 4_000
_FEW_ATOMS = 24
_FIRST_BATCH = 500
_MAX_BATCH_CELLS = 2_000_000

# The probabilities of each table's cells at some draws.
Cells: TypeAlias = Callable[[Ints], dict[Table, Floats]]


def bounds_at(
    order: Ints,
    value: Floats,
    cells: Cells,
    population: Problem,
    query: Query,
    clock: Clock,
    tick: Callable[[float], None],
) -> Floats:
    """The two ends by draws, or NaN. The draws of `order` are bounded for as long as time lasts."""
    ends = np.full((2, len(value)), np.nan)
    # Cells that the assumptions rule out have no mass at any draw, and all others have some.
    typical = {table: part.mean(axis=1) for table, part in cells(order[:50]).items()}
    problem = _with(typical, population, query)
    program = Constraints(gather(problem)).program(query)
    if program.is_linear:
        order = order[:MAX_SOLVES] if len(program.atoms) > _FEW_ATOMS else order
        bulk, done, size = Bulk(program), 0, _FIRST_BATCH
        most = _MAX_BATCH_CELLS // sum(map(len, typical.values())) + 1
        while len(part := order[done : done + min(size, most)]) and clock.left:
            tick(done / len(order))
            before, pairs = clock.left, zip(problem.tables, cells(part).items(), strict=True)
            try:
                weights = {live: every[typical[table] > 0] for live, (table, every) in pairs}
                ends[:, part] = bulk.ranges(weights, clock=clock)
            except FailedError:
                break
            done += len(part)
            size *= 4 if before - clock.left < 0.2 else 1
    elif identified_point(problem, query.quantity):
        ends[:, order] = value[order]
    else:
        for done, draw in enumerate(order[:MAX_SEARCHES]):
            if not clock.left:
                break
            tick(done / min(len(order), MAX_SEARCHES))
            own = {table: part[:, 0] for table, part in cells(draw[None]).items()}
            ends[:, draw] = _searched(_with(own, population, query), query, clock.share(20))
    return np.asarray(np.clip(ends, *extent(query.quantity, problem)))


def by_world(cells: Cells, tables: Sequence[Table]) -> Cells:
    """A table that spans worlds gives way to its margin in each, as in Eq. (10) of the paper."""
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
    tables = (
        replace(table, cells=table.cells[mass > 0], weights=mass[mass > 0], is_sample=False)
        for table, mass in weights.items()
    )
    return replace(problem, tables=tuple(tables), queries=(query,))


def _searched(problem: Problem, query: Query, clock: Clock) -> tuple[float, float]:
    try:
        model = compiled(gather(problem), "diagram", clock)
        found = plan(model, query).bounds(clock)
    except (CausalboundError, InfeasibleError):
        return np.nan, np.nan
    found = found.within(*extent(query.quantity, problem))
    return (found.lower.outer, found.upper.outer) if found.is_sharp else (np.nan, np.nan)
