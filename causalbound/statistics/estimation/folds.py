"""Random splits of a sample into folds."""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.problem.sample import Sample


class Split(NamedTuple):
    """The pieces of a sample's rows. A row of several units has a piece in each of their folds."""

    row: Ints
    fold: Ints
    # The piece's share of its row.
    share: Floats


def whole(rows: Sample) -> Split:
    """The sample as one fold."""
    count = len(rows.mass)
    return Split(np.arange(count), np.zeros(count, np.int64), np.ones(count))


def split(rows: Sample, folds: int, random: np.random.Generator) -> Split:
    """Each unit goes to one fold, with the rest of its cluster. What they show plays no part."""
    if rows.clusters is not None:
        fold = random.permutation(int(rows.clusters.max()) + 1) % folds
        return whole(rows)._replace(fold=fold[rows.clusters])
    units = np.maximum(np.rint(rows.units), 1).astype(np.int64)
    if units.max() == 1:
        return whole(rows)._replace(fold=random.permutation(len(units)) % folds)
    counts = random.multinomial(units, np.full(folds, 1 / folds))
    row, fold = np.nonzero(counts)
    return Split(row, fold, counts[row, fold] / units[row])
