"""The problem as the population may be: a cell that the sample lacks is rare, not impossible."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, group_rows, sum_by
from causalbound.errors import TooLargeError
from causalbound.model.evidence import Evidence, gather
from causalbound.model.facts import Fact, cell_event
from causalbound.model.incomplete import with_free_rows
from causalbound.model.polynomial import ONE
from causalbound.model.quantities import Translator, Vocabulary
from causalbound.model.scalars import Margin, Number
from causalbound.problem.expression import Probability
from causalbound.problem.problem import Problem
from causalbound.problem.sample import Sample
from causalbound.problem.table import MISSING, Table
from causalbound.statistics.estimation.folds import FoldPieces, split
from causalbound.statistics.thinness import arm_columns

# The weight at which an empty cell is compiled: enough not to be a zero, and far from a unit.
TRACE = 1e-9
# Responses that no unit has are added up to so many, and a grid may have so many cells.
_MAX_RESPONSES, MAX_GRID = 4096, 200_000


@dataclass(frozen=True, eq=False)
class FilledTable:
    """A table with a cell for each arm and each response, arm by arm.

    An arm is a setting of the columns that nothing in the graph causes, which bounds condition on.
    A response is a setting of the others.
    """

    table: Table
    arm_columns: tuple[int, ...]
    response_columns: tuple[int, ...]
    arms: int
    # The sample's rows, by these cells.
    rows: Sample
    # The units in each cell, which are effective ones under survey weights.
    counts: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.arms, len(self.counts) // self.arms


class Population:
    """Raises TooLargeError if a table has too many cells to be filled."""

    def __init__(
        self, observed: Problem, is_filled: bool = True, splits_clusters: bool = False
    ) -> None:
        self._splits_clusters = splits_clusters
        tables = [table for table in observed.tables if table.has_numbers]
        given = [_given_arms(table, observed) if is_filled else table for table in tables]
        self.grids = [_grid(table, observed) if is_filled else _as_it_is(table) for table in given]
        triples = zip(self.grids, tables, given, strict=True)
        self._conditional = [grid.table for grid, old, new in triples if new is not old]
        self.problem = replace(observed, tables=tuple(grid.table for grid in self.grids))
        self.size = sum(float(grid.counts.sum()) for grid in self.grids)
        self._totals: dict[tuple[Table, tuple[int, ...]], dict[tuple[int, ...], float]] = {}

    def split(
        self, grid: FilledTable, folds: int, splits: int, random: np.random.Generator
    ) -> FoldPieces:
        rows = replace(grid.rows, clusters=None) if self._splits_clusters else grid.rows
        return split(rows, folds, splits, random)

    @property
    def smoothed(self) -> dict[Table, Floats]:
        """The whole sample as one law, with a hundredth of a unit more in each cell."""
        return {grid.table: (grid.counts[:, None] + 0.01) / self.size for grid in self.grids}

    @cached_property
    def evidence(self) -> Evidence:
        return self._evidence(self.problem)

    @cached_property
    def joint_evidence(self) -> Evidence:
        """The same under one latent for all variables, where every row is linear."""
        return self._evidence(replace(self.problem, model="joint"))

    @cached_property
    def unpooled_evidence(self) -> Evidence:
        """The same with each study's own facts, which show whether the studies agree."""
        return self._evidence(self.problem, pools=False)

    def _evidence(self, problem: Problem, pools: bool = True) -> Evidence:
        """A context without units stays unknown, and what several studies measure is pooled."""
        evidence = with_free_rows(gather(problem))
        alike: dict[Hashable, list[tuple[float, Fact]]] = {}
        margins = (_arm_facts(table, evidence.vocabulary) for table in self._conditional)
        for fact in chain(evidence.facts, *margins):
            if size := min(self._units(fact, given) for _, given in fact.blocks):
                key = fact.event.key, fact.given.key, None if pools else fact.table
                alike.setdefault(key, []).append((size, fact))
        return replace(evidence, facts=tuple(map(_pooled, alike.values())))

    def _units(self, fact: Fact, columns: tuple[int, ...]) -> float:
        """The units of a fact's table that agree with its cell in some columns."""
        table = fact.table
        if (table, columns) not in self._totals:
            part = table.cells[:, list(columns)]
            group, first = group_rows(part)
            totals = sum_by(group, np.where(table.weights > TRACE, table.weights, 0), len(first))
            keys = map(tuple, part[first].tolist())
            self._totals[table, columns] = dict(zip(keys, totals.tolist(), strict=True))
        return self._totals[table, columns].get(tuple(fact.cell[k] for k in columns), 0.0)


def _pooled(facts: list[tuple[float, Fact]]) -> Fact:
    """One fact, with the mean of the values by their samples' sizes."""
    if len(facts) == 1:
        return facts[0][1]
    total = sum(size for size, _ in facts)
    value: Number = 0.0
    for size, fact in facts:
        value += fact.value * (size / total)
    return replace(facts[0][1], value=value, is_implied=all(f.is_implied for _, f in facts))


def _given_arms(table: Table, problem: Problem) -> Table:
    """A joint table with missing cells as one given its arms, whose own law is stated apart.

    The arms' shares would otherwise be coefficients of the LP, and a term would suit one law only.
    """
    arms = arm_columns(table, problem)
    if table.conditions or table.fixed or not arms or not table.has_missing:
        return table
    order = [*arms, *(k for k in range(len(table.columns)) if k not in arms)]
    terms, rows = tuple(table.columns[k] for k in order), table.rows
    numbers = {order.index(k): values for k, values in rows.numbers.items()}
    return replace(
        table,
        given=terms[: len(arms)],
        outcomes=terms[len(arms) :],
        cells=table.cells[:, order],
        sample=replace(rows, numbers=numbers),
    )


def _arm_facts(table: Table, vocabulary: Vocabulary) -> Iterator[Fact]:
    """The law of the conditions of such a table, district by district."""
    translator, names = Translator(vocabulary), [term.variable for term in table.given]
    (total,) = Margin(table, np.zeros(len(table.cells), np.int64), 1).scalars()
    for district in vocabulary.entries.graph.districts(names):
        columns = tuple(map(names.index, district))
        group, first = group_rows(table.cells[:, list(columns)])
        counts = Margin(table, group, len(first)).scalars()
        for cell, count in zip(table.cells[first].tolist(), counts, strict=True):
            event = translator.quantity(Probability(cell_event(table, cell, columns)), {})
            yield Fact(event, ONE, count / total, 0.0, False, table, ((columns, ()),), cell)


def _as_it_is(table: Table) -> FilledTable:
    return FilledTable(table, (), tuple(range(len(table.columns))), 1, table.rows, table.weights)


def _grid(table: Table, problem: Problem) -> FilledTable:
    fixed = arm_columns(table, problem)
    rank = problem.graph.order.index
    varied = [k for k in range(len(table.columns)) if k not in fixed]
    varied.sort(key=lambda k: rank(table.columns[k].variable))
    arm, first = group_rows(table.cells[:, fixed])
    seen = table.cells[:, varied]
    added = _responses(seen, (_levels(table, k, problem) for k in varied))
    response, each = group_rows(np.vstack([seen, added]))
    if len(first) * len(each) > MAX_GRID:
        raise TooLargeError(f"{table.text} has more than {MAX_GRID:,} cells", table.where)
    cells = np.empty((len(first) * len(each), len(table.columns)), np.int64)
    cells[:, fixed] = np.repeat(table.cells[first][:, fixed], len(each), axis=0)
    cells[:, varied] = np.tile(np.vstack([seen, added])[each], (len(first), 1))
    place, rows = arm * len(each) + response[: len(seen)], table.rows
    shares = Sparse(
        rows.cells.row, place[rows.cells.column], rows.cells.value, (len(rows.mass), len(cells))
    )
    # Table.weights may scale each arm by itself, and scores need the one scale of the rows.
    counts = (shares.T @ rows.mass) * (table.weights.sum() / rows.mass.sum())
    filled = replace(table, cells=cells, weights=np.maximum(counts, TRACE), sample=None)
    return FilledTable(
        filled, tuple(fixed), tuple(varied), len(first), replace(rows, cells=shares), counts
    )


def _levels(table: Table, column: int, problem: Problem) -> list[int]:
    """The levels that a column can show. No number is at the open end of a range."""
    if column in table.fixed:
        return [table.fixed[column]]
    variable = problem.variables[table.columns[column].variable]
    closed = variable.knots.open_levels if variable.knots else ()
    return [level for level in range(variable.size) if level not in closed]


def _responses(seen: Ints, levels: Iterable[list[int]]) -> Ints:
    """The responses that differ from a seen one only in its last columns, as many as will fit.

    What comes before a missing cell stays as seen: it may be why the cell is empty, as with the
    wage of someone out of work.
    """
    options = list(levels)
    is_incomplete = (seen == MISSING).any(axis=0)
    for start in range(int(is_incomplete.argmax()) if is_incomplete.any() else 0, len(options)):
        patterns = np.hstack([seen[:, :start], np.minimum(seen[:, start:], 0)])
        stems = patterns[group_rows(patterns)[1]].tolist()
        ways = [
            [[at] if k < start or at == MISSING else options[k] for k, at in enumerate(stem)]
            for stem in stems
        ]
        if sum(math.prod(map(len, way)) for way in ways) <= _MAX_RESPONSES:
            return np.array([cell for way in ways for cell in product(*way)], np.int64)
    return seen[:0]
