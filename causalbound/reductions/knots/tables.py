"""The tables of a problem with its numeric outcomes on levels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, group_rows, sum_by
from causalbound.problem.knots import ABOVE, AT, BELOW, Knots, Places
from causalbound.problem.sample import Sample
from causalbound.problem.table import MISSING, Table
from causalbound.reductions.knots.values import SortedColumn, SortedValues


def shared_by_row(table: Table, knots: Mapping[str, Knots]) -> Table:
    """The table with each row of its sample shared among the levels of its numbers."""
    for position, term in enumerate(table.columns):
        if term.variable not in knots or not table.has_numbers:
            continue
        rows, own = table.rows, knots[term.variable]
        entries, size = rows.cells, len(own.scores)
        numbers = rows.numbers[position][entries.row]
        shares = own.shares(np.nan_to_num(numbers, nan=own.values[0]))
        cells = np.repeat(table.cells, size, axis=0)
        # The copies of a cell whose number is missing stay alike, and are merged again.
        is_seen = cells[:, position] != MISSING
        cells[is_seen, position] = np.tile(np.arange(size), len(table.cells))[is_seen]
        shared = Sparse(
            entries.row[shares.row],
            entries.column[shares.row] * size + shares.column,
            entries.value[shares.row] * shares.value,
            (len(rows.mass), len(cells)),
        )
        table = table.tallied(cells, replace(rows, cells=shared))
    return table


def with_merged_rows(column: SortedColumn, knots: Knots, edges: Floats) -> Table:
    """The table with one row, at their mean, for the rows of a cell in each run of values.

    Runs end at the knots and after the edges. Shares are linear between knots, so sharing out the
    merged rows gives the same weights as sharing out the real ones.
    """
    table, found = column.table, column.pieces(_starts(knots, edges))
    missing = np.flatnonzero(table.cells[:, column.position] == MISSING)
    cell, weight = np.append(found.cell, missing), np.append(found.weight, table.weights[missing])
    numbers = {column.position: np.append(found.mean, np.full(len(missing), np.nan))}
    cells = Sparse.ones(np.arange(len(cell)), cell, (len(cell), len(table.cells)))
    return replace(table, sample=Sample(cells, weight, weight, weight, numbers=numbers))


class Runs(NamedTuple):
    """Levels from which a model of the numbers can be made, and the tables on them.

    A level is either one number or the values that one cell has in a run. A unit at such a level
    draws from those values, which gives back the data exactly.
    """

    scores: Floats
    spans: tuple[Places, Places]
    tables: dict[int, Table]


def in_runs(values: SortedValues, knots: Knots, edges: Floats) -> Runs:
    """The runs end at each knot, which is a run of its own, and after each of the edges."""
    starts = _starts(knots, edges)
    ranks = np.append(np.searchsorted(values.distinct, starts), len(values.distinct))
    found = {number: column.pieces(starts) for number, column in values.columns.items()}
    run = np.concatenate([pieces.run for pieces in found.values()])
    mean = np.concatenate([pieces.mean for pieces in found.values()])
    low, high = values.distinct[ranks[run]], values.distinct[ranks[run + 1] - 1]
    # A response that no table shows may also lie at a knot, or as close beside it as one likes.
    sides = {BELOW: knots.values[1:][knots.cut_below[1:]], AT: knots.values}
    sides[ABOVE] = knots.values[:-1][knots.cut_above[:-1]]
    observed = [low, 0 * low, mean, high, np.where(low < high, np.arange(len(run)), 0)]
    free = ([at, np.full(len(at), side), at, at, 0 * at] for side, at in sides.items())
    levels, level = np.unique(np.hstack([observed, *free]).T + 0.0, axis=0, return_inverse=True)
    tables, done = {}, 0
    for number, pieces in found.items():
        own, done = level[done : done + len(pieces.run)], done + len(pieces.run)
        tables[number] = _retallied(values.columns[number], pieces.cell, own, pieces.weight)
    low, side, mean, high, _ = levels.T
    return Runs(mean, (Places(low, side.astype(int)), Places(high, side.astype(int))), tables)


def _starts(knots: Knots, edges: Floats) -> Floats:
    return np.union1d(knots.values, np.nextafter(np.append(knots.values, edges), np.inf))


def _retallied(column: SortedColumn, cell: Ints, level: Ints, weights: Floats) -> Table:
    """The column's table with these weights in place of the cells whose number is seen."""
    table = column.table
    cells = table.cells[cell]
    cells[:, column.position] = level
    is_missing = table.cells[:, column.position] == MISSING
    cells = np.vstack([cells, table.cells[is_missing]])
    group, first = group_rows(cells)
    totals = sum_by(group, np.concatenate([weights, table.weights[is_missing]]), len(first))
    kept = totals > 0
    return replace(table, cells=cells[first[kept]], weights=totals[kept], sample=None)
