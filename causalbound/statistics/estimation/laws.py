"""The fitted laws of the variables, given the covariates, at which multipliers are chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, sum_by
from causalbound.problem.table import Table
from causalbound.statistics.estimation.folds import FoldPieces, whole
from causalbound.statistics.estimation.population import TRACE, FilledTable, Population

# Each split solves LPs and scores every row, and more splits leave less to the seed.
_MAX_SPLITS, _SPLIT_WORK, _SPLIT_ROWS = 32, 30_000, 20_000
# The strengths, in units, among which held-out loss chooses that of a prior.
_STRENGTHS = 2.0 ** np.arange(1, 14, 1.5)
# So many responses of an arm get half a unit at least. More of them share that much.
_FLOORED = 16


@dataclass(frozen=True, eq=False)
class Scoring:
    """The pieces of one table, and the law that each is scored at."""

    grid: FilledTable
    pieces: FoldPieces
    law: Ints

    @cached_property
    def mass(self) -> Floats:
        """Each piece's share of its split."""
        rows = self.grid.rows
        return rows.mass[self.pieces.row] * self.pieces.share / float(rows.mass.sum())

    @cached_property
    def squares(self) -> Floats:
        """The same for the sum of the squared weights of each piece's units."""
        rows = self.grid.rows
        return rows.squares[self.pieces.row] * self.pieces.share / float(rows.mass.sum()) ** 2

    def scored_by(self, start: int, stop: int) -> Ints:
        """The pieces that a range of the laws score."""
        order, laws = self._by_law
        return order[slice(*np.searchsorted(laws, [start, stop]))]

    @cached_property
    def _by_law(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.law, kind="stable")
        return order, self.law[order]


@dataclass(frozen=True, eq=False)
class Laws:
    population: Population
    tables: Sequence[Scoring]
    # Some laws as a column each: for each table, the probability of each cell of its grid.
    read: Callable[[Ints], Sequence[Floats]]
    # Whether each law has an arm that is too rare to learn from.
    unsupported: Bools

    @property
    def count(self) -> int:
        return len(self.unsupported)

    def at(self, which: Ints) -> dict[Table, Floats]:
        """The weights of each table's cells, which sum to the table's share of all units."""
        grids, size = self.population.grids, self.population.size
        pairs = zip(grids, self.read(which), strict=True)
        return {grid.table: law * (grid.counts.sum() / size) for grid, law in pairs}

    @cached_property
    def shares(self) -> Floats:
        """The share of all units that each law scores."""
        total = np.sum([sum_by(each.law, each.mass, self.count) for each in self.tables], axis=0)
        return np.asarray(total / total.sum())


def observed_laws(population: Population, strata: Ints | None) -> Laws:
    """Each stratum's table as it is, with no folds. Scores at these give the plug-in."""
    count, scorings, tables = 1 if strata is None else int(strata.max()) + 1, [], []
    for grid in population.grids:
        pieces = whole(grid.rows)
        scorings.append(Scoring(grid, pieces, pieces.fold if strata is None else strata))
        tables.append(_normalised(counts_by_law(scorings[-1], count) + TRACE, axes=(1, 2)))
    return _tabulated(population, scorings, tables)


def stratified_laws(
    population: Population,
    strata: Ints | None,
    is_randomized: bool,
    seed: int,
    program_rows: int,
    learns_arms: bool = False,
) -> Laws:
    """For each stratum and half of the sample, the other half's table, shrunk to the pooled one.

    Halves, and not more folds: where two terms tie, four fifths of a sample choose the one that
    the last fifth flatters too. The arms keep the shares that they have in the whole stratum, so
    no model of them can be wrong. With `learns_arms` they too come from the other half.
    """
    random, count = np.random.default_rng(seed), 1 if strata is None else int(strata.max()) + 1
    splits, scorings, tables = _splits(population, count, program_rows), [], []
    for grid in population.grids:
        pieces = population.split(grid, 2, splits, random)
        stratum: Ints | int = 0 if strata is None else strata[pieces.row]
        law = ((2 * pieces.split + pieces.fold) * count + stratum).astype(np.int64)
        scorings.append(Scoring(grid, pieces, law))
        held_out = counts_by_law(scorings[-1], 2 * splits * count)
        held_out = held_out.reshape(splits, 2, count, *grid.shape)
        arms = held_out[0].sum(axis=(0, 1, 3) if is_randomized else (0, 3))
        if learns_arms:
            arms = held_out[:, ::-1].sum(axis=-1) + 1.0 * (arms > 0)
        laws = _responses(held_out[:, ::-1], held_out) * _normalised(arms + TRACE)[..., None]
        tables.append(laws.reshape(-1, *grid.shape))
    return _tabulated(population, scorings, tables)


def _splits(population: Population, strata: int, program_rows: int) -> int:
    """It follows from the size of the problem, not from the clock, so that an answer repeats."""
    cells = strata * sum(len(grid.counts) for grid in population.grids)
    rows = max(cells, sum(len(grid.rows.mass) for grid in population.grids))
    # The LP is solved in a sample of the strata only, and its time grows faster than its rows.
    by_programs = _SPLIT_WORK / (program_rows**1.25 + 1) / min(strata, 4)
    return int(np.clip(min(by_programs, max(_SPLIT_ROWS / rows, 2)), 1, _MAX_SPLITS))


def _tabulated(population: Population, scorings: list[Scoring], tables: list[Floats]) -> Laws:
    """From each table's probabilities by law, arm and response."""
    # One unit is far more than the trace that an arm without units gets.
    is_absent = tables[0].sum(axis=2).min(axis=1) < 0.1 / population.size
    columns = [np.ascontiguousarray(table.reshape(len(table), -1).T) for table in tables]
    return Laws(population, scorings, lambda which: [c[:, which] for c in columns], is_absent)


def counts_by_law(scoring: Scoring, laws: int) -> Floats:
    """The effective units of a table's pieces, by law, arm and response."""
    grid = scoring.grid
    cells, size = grid.rows.cells.take(scoring.pieces.row), len(grid.counts)
    place = scoring.law[cells.row] * size + cells.column
    counts = sum_by(place, scoring.mass[cells.row] * cells.value, laws * size)
    return counts.reshape(laws, *grid.shape) * float(grid.counts.sum())


def _responses(training: Floats, held_out: Floats) -> Floats:
    """The law of the responses, by split, half, stratum and arm, as the counts are.

    Each arm is shrunk to the mean of all arms, and each stratum's arm to that arm's mean.
    """
    law = _normalised(training.sum(axis=(2, 3), keepdims=True) + TRACE)
    for axes in [(2,), ()] if training.shape[2] > 1 else [()]:
        seen, unseen = (each.sum(axis=axes, keepdims=True) for each in (training, held_out))
        losses = [_loss(_normalised(seen + s * law), unseen) for s in _STRENGTHS]
        counts = seen + _STRENGTHS[np.argmin(losses)] * law
        # A cell with less than half a unit, as a divisor, would let one unit swamp all others.
        law = _normalised(np.maximum(counts, 0.5 * min(1.0, _FLOORED / counts.shape[-1])))
    return law


def _loss(law: Floats, counts: Floats) -> float:
    """The ranked probability score but for a constant: a proper score that heeds the order."""
    below, units = law.cumsum(axis=-1), counts.cumsum(axis=-1)
    return float((below * (below * units[..., -1:] - 2 * units)).sum())


def _normalised(counts: Floats, axes: int | tuple[int, ...] = -1) -> Floats:
    return np.asarray(counts / counts.sum(axis=axes, keepdims=True))
