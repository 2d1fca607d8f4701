"""Random splits of a sample into folds."""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.problem.sample import Sample


class FoldPieces(NamedTuple):
    """A sample's rows in some splits. A row of several units has a piece in each of their folds."""

    row: Ints
    split: Ints
    fold: Ints
    # The piece's share of its row.
    share: Floats

    @property
    def splits(self) -> int:
        return int(self.split[-1]) + 1

    def of_split(self, number: int) -> "FoldPieces":
        first, last = np.searchsorted(self.split, [number, number + 1])
        return FoldPieces(*(part[first:last] for part in self))  # type: ignore[arg-type]


def whole(rows: Sample) -> FoldPieces:
    """The sample as one fold."""
    none = np.zeros(len(rows.mass), np.int64)
    return FoldPieces(np.arange(len(none)), none, none, np.ones(len(none)))


def split(rows: Sample, folds: int, splits: int, random: np.random.Generator) -> FoldPieces:
    """Each unit goes to one fold, with the rest of its cluster. What they show plays no part."""
    units = np.maximum(np.rint(rows.units), 1).astype(np.int64)
    if rows.clusters is None and units.max() > 1:
        counts = random.multinomial(units, np.full(folds, 1 / folds), (splits, len(units)))
        number, row, fold = np.nonzero(counts)
        return FoldPieces(row, number, fold, counts[number, row, fold] / units[row])
    group = np.arange(len(units)) if rows.clusters is None else rows.clusters
    dealt = [(random.permutation(int(group.max()) + 1) % folds)[group] for _ in range(splits)]
    number, row = np.divmod(np.arange(splits * len(units)), len(units))
    return FoldPieces(row, number, np.concatenate(dealt), np.ones(len(row)))
