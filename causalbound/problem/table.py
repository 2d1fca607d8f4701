"""A table of data, reduced to its distinct cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse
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
    # Under survey weights: the effective number of units in each cell, taken by itself.
    units: Floats | None = None
    # The level of each fixed condition, by column position.
    fixed: Mapping[int, int] = field(default_factory=dict)
    # What the reader should be told, such as how many rows have missing cells or were dropped.
    notes: tuple[str, ...] = ()
    # The rows that were tallied, if they have survey weights, clusters or numeric columns.
    sample: Sample | None = None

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
        return len(self.cells) > 0

    @property
    def has_missing(self) -> bool:
        return bool(np.any(self.cells == MISSING))

    @property
    def size(self) -> float | None:
        """The (effective) sample size."""
        return float(self.weights.sum()) if self.is_sample else None
