"""The rows behind a table, for what its tally cannot tell: weights, clusters and numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from causalbound.arrays import Floats, Ints, Sparse


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of a table. Those that agree in all but their weight may be merged into one.

    Each array has an item for each row. A table of plain counts needs no rows of its own:
    `Table.rows` gives one for each cell.
    """

    # Rows by the table's cells. A row lies in one cell, unless its number was shared among knots.
    cells: Sparse
    # How many units a row stands for.
    units: Floats
    # The sum of its units' survey weights, and that of their squares. Without weights, `units`.
    mass: Floats
    squares: Floats
    # The row's cluster, numbered from zero.
    clusters: Ints | None = None
    # The values of each numeric column, by position in `Table.columns`; NaN where missing.
    numbers: Mapping[int, Floats] = field(default_factory=dict)

    @property
    def is_weighted(self) -> bool:
        """Whether some unit has a survey weight other than 1."""
        return bool((self.mass != self.units).any() or (self.squares != self.units).any())
