"""Covariates as matrices that a learner can take."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from causalbound.arrays import Floats, Ints, renumber
from causalbound.problem.variable import Variable
from causalbound.spec.words import number

# A dense array or a SciPy sparse one.
Matrix: TypeAlias = Any
# A matrix with more columns than these is sparse.
_DENSE_COLUMNS = 256
# A number with fewer values than this gets no spline: its line and its labels are enough.
_SMOOTH_FROM, _SPLINE_KNOTS = 8, 5
# Each context has slopes of its own as long as the matrix has no more columns than these.
_INTERACTED_COLUMNS = 200


class Features:
    """A row for each row of the sample. A context is a setting of the earlier variables."""

    def __init__(self, columns: Mapping[str, Floats], variables: Mapping[str, Variable]) -> None:
        self._numbers: list[Floats] = []
        self._labels: list[Ints] = []
        for name, column in columns.items():
            variable = variables[name]
            if variable.numeric:
                self._add_number(column)
                continue
            levels = column.astype(np.int64)
            if variable.size <= 2 or variable.cuts or not _has_words(variable):
                self._add_number(np.array(variable.scores)[levels])
            if variable.size > 2:
                self._labels.append(renumber(levels)[0])
        self._rows = len(next(iter(columns.values())))

    @property
    def width(self) -> int:
        """The columns of the numbers and of the labels."""
        return len(self._numbers) + sum(int(each.max()) for each in self._labels)

    def _add_number(self, values: Floats) -> None:
        """An empty cell gets the mean, and a column that marks it. A constant adds nothing."""
        if (is_empty := np.isnan(values)).any():
            self._add_number(is_empty.astype(float))
            values = np.where(is_empty, values[~is_empty].mean(), values)
        if np.ptp(values):
            self._numbers.append((values - values.mean()) / values.std())

    def linear(self, rows: Ints, context: Ints, contexts: int) -> Matrix:
        """The numbers and the labels' indicators, with a level for each context."""
        labels = (_indicators(each[rows], each.max() + 1) for each in self._labels)
        # A large indicator is hardly penalised: a context's level is not to be shrunk.
        levels = [3 * _indicators(context, contexts)] if contexts > 1 else []
        return _joined([self._plain[rows], *labels, *levels])

    def interactions(self, rows: Ints, context: Ints, contexts: int) -> Matrix:
        """The same, with slopes for each context too, if there are not too many."""
        blocks, numbers = [self.linear(rows, context, contexts)], self._plain[rows]
        if self.can_interact(contexts):
            blocks += (numbers * (context == k)[:, None] for k in range(1, contexts))
        return _joined(blocks)

    def can_interact(self, contexts: int) -> bool:
        return 1 < contexts <= _INTERACTED_COLUMNS // max(len(self._numbers), 1)

    def splines(self, rows: Ints, context: Ints, contexts: int) -> Matrix:
        return _joined([self.interactions(rows, context, contexts), self._bases[rows]])

    def for_trees(self, rows: Ints, context: Ints, contexts: int) -> Floats:
        """Labels are ranked by frequency, so that one split can set the rare ones apart."""
        return np.column_stack([self._plain[rows], self._ranks[rows], context])

    @cached_property
    def _plain(self) -> Floats:
        return np.column_stack(self._numbers or [np.zeros(self._rows)])

    @cached_property
    def _ranks(self) -> Floats:
        ranks = [np.bincount(labels).argsort().argsort()[labels] for labels in self._labels]
        return np.array(ranks, dtype=float).reshape(len(ranks), self._rows).T

    @cached_property
    def _bases(self) -> Floats:
        """Truncated lines at each number's quantiles, which make it a linear spline."""
        bases = [np.zeros((self._rows, 0), np.float32)]
        for values in self._numbers:
            if len(np.unique(values[:10_000])) >= _SMOOTH_FROM:
                knots = np.unique(np.quantile(values, np.linspace(0, 1, _SPLINE_KNOTS + 2)[1:-1]))
                bases.append(np.maximum(values[:, None] - knots, 0).astype(np.float32))
        return np.hstack(bases)


def _has_words(variable: Variable) -> bool:
    return any(number(label) is None for label in variable.labels)


def _indicators(labels: Ints, count: int) -> Matrix:
    if count <= _DENSE_COLUMNS:
        return (labels[:, None] == np.arange(count)).astype(float)
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(rows)), (rows, labels)), (len(rows), count))


def _joined(blocks: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")
    return np.hstack(blocks)
