"""A table with the cells that it lacks: in the population they are rare, not impossible."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from causalbound.arrays import Ints, group_rows
from causalbound.errors import TooLargeError
from causalbound.problem.table import Table
from causalbound.problem.variable import Variable


def with_empty_cells(
    table: Table,
    variables: Mapping[str, Variable],
    limit: int,
    varied: Collection[int] | None = None,
) -> tuple[Ints, Ints]:
    """The table's cells with the empty ones, in order, and the place of each old cell among them.

    A new cell differs from an old one only in the `varied` columns, which are by default all that
    are not fixed. A table without numbers gets every cell. Raises TooLargeError past `limit` cells.
    """
    width = len(table.columns)
    free = [k for k in range(width) if k not in table.fixed and (varied is None or k in varied)]
    sizes = [variables[table.columns[k].variable].size for k in free]
    old = (
        table.cells
        if table.has_numbers
        else np.array([[table.fixed.get(k, 0) for k in range(width)]])
    )
    stems = old[group_rows(np.delete(old, free, axis=1))[1]]
    if len(stems) * (count := math.prod(sizes)) > limit:
        raise TooLargeError(f"the table has more than {limit:,} cells", table.where)
    added = np.repeat(stems, count, axis=0)
    added[:, free] = np.tile(np.indices(sizes).reshape(len(free), count).T, (len(stems), 1))
    cells = np.vstack([table.cells, added])
    group, first = group_rows(cells)
    return cells[first], group[: len(table.cells)]
