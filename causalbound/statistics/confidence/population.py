"""The problem as the population may be: a cell that the sample lacks is rare, not impossible."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.model.evidence import Evidence, gather
from causalbound.model.factorization import factorize
from causalbound.model.facts import Fact
from causalbound.model.quantities import Vocabulary
from causalbound.model.scalars import Number
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table

# The weight at which an empty cell is compiled. Only derivatives are taken there.
_TRACE = 1e-3
# A table may be filled up to so many cells, or to so many times its own.
_MAX_CELLS, _MAX_GROWTH = 4096, 8


class Population:
    """The tables with their empty cells, as far as these differ from a row in `varied` columns."""

    def __init__(self, observed: Problem, varied: Collection[str]) -> None:
        # For each table with numbers: its counts, and how many units make up each.
        self.counts: dict[Table, Floats] = {}
        self.units: dict[Table, Ints] = {}
        self._variables, self._order = observed.variables, observed.graph.order
        tables = (self._filled(t, varied) if t.has_numbers else t for t in observed.tables)
        self.problem = replace(observed, tables=tuple(tables))
        self._contexts: dict[tuple[Table, tuple[int, ...]], dict[tuple[int, ...], float]] = {}

    def evidence(self) -> Evidence:
        """A context without units stays unknown, and what several studies measure is pooled."""
        evidence = gather(self.problem)
        complete = {f.table: tuple(s.column for s in f.steps) for f in evidence.factorizations}
        imputed = tuple(
            row
            for row in evidence.imputed
            if not complete[row.table]
            or self._count(
                row.table, (*range(row.table.conditions), *complete[row.table]), row.cell
            )
        )
        return replace(evidence, facts=self._pooled(evidence.facts), imputed=imputed)

    @property
    def contexts(self) -> list[tuple[Table, Ints]]:
        """Each way in which the evidence groups a table's cells to take shares within groups."""
        return [(t, group_rows(t.cells[:, list(columns)])[0]) for t, columns in self._contexts]

    def take_contexts_from_graph(self, table: Table) -> None:
        """For a table that is read without its evidence."""
        for step in factorize(table, Vocabulary(self.problem)).steps:
            self._contexts.setdefault((table, step.pillow), {})

    def _filled(self, table: Table, varied: Collection[str]) -> Table:
        names = [term.variable for term in table.columns]
        free = [k for k in range(table.conditions, len(names)) if names[k] in varied]
        limit = max(_MAX_CELLS, _MAX_GROWTH * len(table.cells))
        while True:
            sizes = [self._variables[names[k]].size for k in free]
            rows = group_rows(np.delete(table.cells, free, axis=1))[1]
            if len(rows) * math.prod(sizes) <= limit:
                break
            # Causes are given up first, so that the outcomes keep their empty cells.
            free.remove(min(free, key=lambda k: self._order.index(names[k])))
        added = np.repeat(table.cells[rows], math.prod(sizes), axis=0)
        added[:, free] = np.tile(
            np.indices(sizes).reshape(len(free), math.prod(sizes)).T, (len(rows), 1)
        )
        cells = np.vstack([table.cells, added])
        group, first = group_rows(cells)
        own = group[: len(table.cells)]
        counts = sum_by(own, table.weights, len(first))
        filled = replace(table, cells=cells[first], weights=np.where(counts > 0, counts, _TRACE))
        self.counts[filled], self.units[filled] = counts, np.zeros(len(first), dtype=np.int64)
        # A cell whose units have large survey weights is noisier than its effective count says.
        units = table.weights if table.units is None else np.minimum(table.weights, table.units)
        self.units[filled][own] = np.maximum(np.rint(units), 1)
        return filled

    def _count(self, table: Table, columns: tuple[int, ...], cell: Sequence[int]) -> float:
        """The units that agree with a cell in some columns."""
        if (table, columns) not in self._contexts:
            part = table.cells[:, list(columns)]
            group, first = group_rows(part)
            totals = sum_by(group, self.counts[table], len(first)).tolist()
            self._contexts[table, columns] = dict(
                zip(map(tuple, part[first].tolist()), totals, strict=True)
            )
        return self._contexts[table, columns].get(tuple(cell[k] for k in columns), 0.0)

    def _pooled(self, facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
        alike: dict[Hashable, list[tuple[float, Fact]]] = {}
        for fact in facts:
            if size := min(self._count(fact.table, given, fact.cell) for _, given in fact.blocks):
                alike.setdefault((fact.event.key, fact.given.key), []).append((size, fact))
        return tuple(map(_mean, alike.values()))


def _mean(facts: list[tuple[float, Fact]]) -> Fact:
    if len(facts) == 1:
        return facts[0][1]
    total = sum(size for size, _ in facts)
    value: Number = 0.0
    for size, fact in facts:
        value += fact.value * (size / total)
    return replace(facts[0][1], value=value, is_implied=all(f.is_implied for _, f in facts))
