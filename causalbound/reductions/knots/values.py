"""The values of one numeric outcome, sorted once, so that any tally of them is a few look-ups."""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.errors import InvalidError
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table
from causalbound.tolerances import EPSILON


class RunTotals(NamedTuple):
    """The rows of a table, grouped by their cell and by the run of values that they lie in."""

    cell: Ints
    run: Ints
    weight: Floats
    mean: Floats


class SortedColumn:
    """A numeric column in order of cell and then of value, with running sums."""

    def __init__(self, table: Table, position: int) -> None:
        self.table, self.position = table, position
        rows = table.rows
        numbers, cell = rows.numbers[position][rows.cells.row], rows.cells.column
        mass = rows.mass[rows.cells.row]
        weight = mass * (table.weights / sum_by(cell, mass, len(table.cells)))[cell]
        # Missing values sort last.
        order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
        numbers, cell, weight = numbers[order], cell[order], weight[order]
        is_new = np.diff(numbers, prepend=-np.inf) > 0
        rank = np.cumsum(is_new) - 1
        self.distinct: Floats = numbers[is_new]
        self.weights = sum_by(rank, weight, len(self.distinct))
        order = np.argsort(cell.astype(np.min_scalar_type(len(table.cells))), kind="stable")
        self._keys = (cell * len(self.distinct) + rank)[order]
        self._centre = float(numbers[len(numbers) // 2]) if len(numbers) else 0.0
        self._weight, self._moment = (
            np.concatenate([[0.0], np.cumsum(amount[order])])
            for amount in (weight, weight * (numbers - self._centre))
        )

    def pieces(self, starts: Floats) -> RunTotals:
        """The pieces that have rows. Each run holds the values from its start up to the next."""
        count = len(self.distinct)
        ranks = np.append(np.searchsorted(self.distinct, starts), count)
        ends = np.searchsorted(
            self._keys, np.arange(len(self.table.cells))[:, None] * count + ranks
        )
        cell, run = np.nonzero(np.diff(ends))
        first, last = ends[cell, run], ends[cell, run + 1]
        weight = self._weight[last] - self._weight[first]
        mean = self._centre + (self._moment[last] - self._moment[first]) / weight
        least, most = (self.distinct[self._keys[at] % count] for at in (first, last - 1))
        return RunTotals(cell, run, weight, np.clip(mean, least, most))

    def weight_up_to(self, cell: int, values: Floats) -> Floats:
        """The weight of a cell's rows whose number is at most each of the values."""
        base = cell * len(self.distinct)
        ends = np.searchsorted(self._keys, base + np.searchsorted(self.distinct, values, "right"))
        found: Floats = self._weight[ends] - self._weight[np.searchsorted(self._keys, base)]
        return found


class SortedValues:
    """All that the tables show of one numeric variable."""

    def __init__(self, problem: Problem, name: str) -> None:
        # By the table's position in the problem.
        self.columns: dict[int, SortedColumn] = {}
        for number, table in enumerate(problem.tables):
            positions = [k for k, term in enumerate(table.columns) if term.variable == name]
            if positions and (len(positions) > 1 or positions[0] < table.conditions):
                raise InvalidError(
                    f"{table.text} must have the numeric variable {name} just once, and before "
                    "the bar. Give the data as a joint table, or as one table for each term.",
                    table.where,
                )
            if positions and table.has_numbers:
                self.columns[number] = SortedColumn(table, positions[0])
        first, *others = columns = list(self.columns.values())
        self.distinct, weights = first.distinct, first.weights
        if others:
            every = np.concatenate([column.distinct for column in columns])
            self.distinct, rank = np.unique(every, return_inverse=True)
            weights = sum_by(rank, np.concatenate([c.weights for c in columns]), len(self.distinct))
        self.shares: Floats = weights / weights.sum()
        self._up_to = np.cumsum(self.shares)

    def quantiles(self, count: int) -> Floats:
        """At most so many values, from the least to the greatest, or all if there are no more.

        They are closer in rank towards the tails, where values lie further apart.
        """
        if len(self.distinct) <= count:
            return self.distinct
        shares = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
        ranks = np.searchsorted(self._up_to, shares[1:-1])
        return np.unique(self.distinct[np.concatenate([[0], ranks, [-1]])])

    def between(self, low: float, high: float, parts: int) -> Floats:
        """The values that divide those strictly between two numbers into so many runs."""
        inside = self.distinct[np.searchsorted(self.distinct, low, "right") :]
        inside = inside[: np.searchsorted(inside, high)]
        return inside if len(inside) < parts else inside[np.arange(1, parts) * len(inside) // parts]


def shifted(values: Floats, margin: float, known: Floats) -> Floats:
    """`values + margin`, taken to be one of the ascending `known` where only rounding differs.

    In floats 1.1 - 1.0 exceeds 0.1, which is not what the user's decimals say.
    """
    if margin == 0:
        return values
    moved = values + margin
    rounding = 2 * EPSILON * (np.abs(np.nan_to_num(values, posinf=0, neginf=0)) + abs(margin))
    nearest = known[np.minimum(np.searchsorted(known, moved - rounding), len(known) - 1)]
    return np.where((moved - rounding <= nearest) & (nearest <= moved + rounding), nearest, moved)
