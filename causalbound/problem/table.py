"""A table of data, reduced to its distinct cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, group_rows, sum_by
from causalbound.errors import Location
from causalbound.problem.expression import Term
from causalbound.problem.sample import Sample

MISSING = -1


@dataclass(frozen=True, eq=False)
class Table:
    """`P(outcomes | do(arms), given)`: one distribution for each stratum that has rows.

    The arms are not among the settings of `given` and `outcomes`; they apply to every term. A fixed
    condition, such as `S=1` or `do(X=1)`, is a column that holds one level.
    """

    # The distribution as the user would write it, such as "P(Y | do(X))".
    text: str
    where: Location
    arms: tuple[str, ...]
    given: tuple[Term, ...]
    outcomes: tuple[Term, ...]
    # One row for each distinct cell with mass, in lexicographic order, and one column for each of
    # `columns`. Values are levels or MISSING. A table without numbers has no rows.
    cells: Ints
    # Positive. For a sample they are counts (effective ones under survey weights, so not always
    # whole); otherwise probabilities, of which only the ratios within a stratum matter.
    weights: Floats
    is_sample: bool
    # For probabilities: how far each weight may be from the truth, given its digits.
    rounding: Floats | None = None
    # The level of each fixed condition, by column position.
    fixed: Mapping[int, int] = field(default_factory=dict)
    # What the reader should be told, such as how many rows have missing cells or were dropped.
    notes: tuple[str, ...] = ()
    # The rows that were tallied, if they have survey weights, clusters or numeric columns.
    sample: Sample | None = None
    # Under `missing: indicator`, the covariates whose empty cells are taken as a value of their
    # own. A discrete one has it as its last level; a numeric one keeps MISSING and NaN.
    indicators: tuple[str, ...] = ()

    def tallied(self, cells: Ints, sample: Sample) -> "Table":
        """This table as the tally of a sample, whose `cells` has a column for each row of `cells`.

        Those rows may repeat, lack mass, and come in any order. Within a stratum the weights are
        in proportion to the mass, and sum to Kish's effective sample size.
        """
        shares = sample.cells
        group, first = group_rows(cells)
        cell = group[shares.column]
        mass, squares = (
            sum_by(cell, shares.value * amount[shares.row], len(first))
            for amount in (sample.mass, sample.squares)
        )
        has_mass = mass > 0
        # Cells are held column by column, which is how they are read.
        cells = cells.T.take(first[has_mass], axis=1).T
        mass, squares = mass[has_mass], squares[has_mass]
        kept = has_mass[cell]
        position = (np.cumsum(has_mass) - 1)[cell[kept]]
        shape = len(sample.mass), len(cells)
        sample = replace(
            sample, cells=Sparse(shares.row[kept], position, shares.value[kept], shape)
        )
        if not sample.is_weighted:
            return replace(self, cells=cells, weights=mass, sample=sample)
        strata = cells[:, : self.conditions]
        # A row of unknown stratum has to stay comparable with the rows of every stratum.
        stratum, each = group_rows(strata[:, :0] if (strata == MISSING).any() else strata)
        factor = sum_by(stratum, mass, len(each)) / sum_by(stratum, squares, len(each))
        weights = mass * factor[stratum]
        return replace(self, cells=cells, weights=weights, sample=sample)

    @property
    def rows(self) -> Sample:
        """The rows of a sample. Plain counts have one for each cell."""
        each = np.arange(len(self.cells))
        cells = Sparse.ones(each, each, (len(each), len(each)))
        return self.sample or Sample(cells, self.weights, self.weights, self.weights)

    @property
    def columns(self) -> tuple[Term, ...]:
        return (*map(Term, self.arms), *self.given, *self.outcomes)

    @property
    def conditions(self) -> int:
        """How many leading columns name the stratum."""
        return len(self.arms) + len(self.given)

    @property
    def has_numbers(self) -> bool:
        """Whether the table has data, and is not just the name of a distribution."""
        return len(self.cells) > 0

    @property
    def has_missing(self) -> bool:
        return bool(np.any(self.cells == MISSING))

    @property
    def size(self) -> float | None:
        """The (effective) sample size."""
        return float(self.weights.sum()) if self.is_sample else None
