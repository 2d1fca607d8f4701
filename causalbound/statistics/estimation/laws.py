"""The fitted laws of the variables, given the covariates, at which multipliers are chosen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, sum_by
from causalbound.problem.table import Table
from causalbound.statistics.estimation.folds import Split, split, whole
from causalbound.statistics.estimation.population import TRACE, Grid, Population

# Each split solves LPs and scores every row, and more splits leave less to the seed.
_MIN_SPLITS, _MAX_SPLITS, _SPLIT_WORK, _SPLIT_ROWS = 2, 32, 16_000, 100_000
# The strengths, in units, among which held-out loss chooses that of a prior.
_STRENGTHS = 2.0 ** np.arange(1, 14, 1.5)
# So many responses of an arm get half a unit at least. More of them share that much.
_FLOORED = 16


class Pieces(NamedTuple):
    """One split of one table, and the law that each of its pieces is scored at."""

    grid: Grid
    split: Split
    law: Ints


@dataclass(frozen=True, eq=False)
class Laws:
    population: Population
    # For each split, the pieces of each table.
    splits: Sequence[Sequence[Pieces]]
    count: int
    # Some laws as a column each: for each table, the probability of each cell of its grid.
    read: Callable[[Ints], Sequence[Floats]]
    # Whether each law has an arm that is too rare to learn from.
    unsupported: Bools

    def at(self, which: Ints) -> dict[Table, Floats]:
        """The weights of each table's cells, which sum to the table's share of all units."""
        grids, size = self.population.grids, self.population.size
        pairs = zip(grids, self.read(which), strict=True)
        return {grid.table: law * (grid.counts.sum() / size) for grid, law in pairs}

    @cached_property
    def pieces(self) -> list[Pieces]:
        return [pieces for each in self.splits for pieces in each]

    @cached_property
    def shares(self) -> Floats:
        """The share of all units that each law scores."""
        total = np.zeros(self.count)
        for grid, (row, _, share), law in self.pieces:
            mass = grid.rows.mass[row] * share
            total += sum_by(law, mass / mass.sum(), self.count)
        return total / len(self.pieces)

    def scored_by(self, start: int, stop: int) -> Iterator[tuple[int, Ints]]:
        """The pieces that a range of the laws score, by their item of `pieces`."""
        for number, (order, laws) in enumerate(self._by_law):
            first, last = np.searchsorted(laws, [start, stop])
            if first < last:
                yield number, order[first:last]

    @cached_property
    def _by_law(self) -> list[tuple[Ints, Ints]]:
        orders = (np.argsort(pieces.law, kind="stable") for pieces in self.pieces)
        return [(order, own.law[order]) for order, own in zip(orders, self.pieces, strict=True)]


def observed_laws(population: Population, strata: Ints | None) -> Laws:
    """Each stratum's table as it is, with no folds. Scores at these give the plug-in."""
    pieces, tables = [], []
    for grid in population.grids:
        own = whole(grid.rows)
        pieces.append(Pieces(grid, own, own.fold if strata is None else strata))
        counts = _counts(grid, own, pieces[-1].law, int(pieces[-1].law.max()) + 1)
        tables.append(_by_column(_normalised(counts + TRACE, axes=(1, 2))))
    return _tabulated(population, [pieces], tables)


def stratified_laws(
    population: Population, strata: Ints | None, is_randomized: bool, seed: int
) -> Laws:
    """For each stratum and half of the sample, the other half's table, shrunk to the pooled one.

    Halves, and not more folds: where two terms tie, four fifths of a sample choose the one that
    the last fifth flatters too. The arms keep the shares that they have in the whole stratum, so
    no model of them can be wrong.
    """
    random, count = np.random.default_rng(seed), 1 if strata is None else int(strata.max()) + 1
    repeats = _splits(population, count)
    splits: list[list[Pieces]] = [[] for _ in range(repeats)]
    tables = []
    for grid in population.grids:
        halves = []
        for number, pieces in enumerate(splits):
            own = split(grid.rows, 2, random)
            law = own.fold * count + (0 if strata is None else strata[own.row])
            pieces.append(Pieces(grid, own, 2 * count * number + law))
            halves.append(_counts(grid, own, law, 2 * count).reshape(2, count, *grid.shape))
        held_out = np.array(halves)
        arms = held_out[0].sum(axis=(0, 1, 3) if is_randomized else (0, 3))
        laws = _responses(held_out[:, ::-1], held_out) * _normalised(arms + TRACE)[..., None]
        tables.append(_by_column(laws.reshape(-1, *grid.shape)))
    return _tabulated(population, splits, tables)


def _splits(population: Population, strata: int) -> int:
    """It follows from the size of the problem, not from the clock, so that an answer repeats."""
    cells = sum(len(grid.counts) for grid in population.grids)
    rows = sum(len(grid.rows.mass) for grid in population.grids)
    by_programs = np.clip(_SPLIT_WORK // (strata * cells**1.25), 2 * _MIN_SPLITS, _MAX_SPLITS)
    return int(min(by_programs, max(_SPLIT_ROWS // max(rows, strata * cells), _MIN_SPLITS)))


def _tabulated(population: Population, splits: list[list[Pieces]], tables: list[Floats]) -> Laws:
    rarest = tables[0].reshape(*population.grids[0].shape, -1).sum(axis=1).min(axis=0)
    # One unit is far more than the trace that an arm without units gets.
    is_absent = rarest < 0.1 / population.size
    return Laws(population, splits, len(rarest), lambda k: [t[:, k] for t in tables], is_absent)


def _counts(grid: Grid, pieces: Split, law: Ints, laws: int) -> Floats:
    """The effective units of some pieces, by law, arm and response."""
    cells, size = grid.rows.cells.take(pieces.row), len(grid.counts)
    mass = (grid.rows.mass[pieces.row] * pieces.share)[cells.row] * cells.value
    counts = sum_by(law[cells.row] * size + cells.column, mass, laws * size)
    return counts.reshape(laws, *grid.shape) * float(grid.counts.sum() / grid.rows.mass.sum())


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


def _by_column(laws: Floats) -> Floats:
    return np.ascontiguousarray(laws.reshape(len(laws), -1).T)
