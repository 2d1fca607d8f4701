"""A table with generic numbers, for what holds of all data of its design."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from causalbound.problem.table import Table
from causalbound.problem.variable import Variable
from causalbound.reductions.empty_cells import with_empty_cells


def with_generic_data(
    table: Table,
    variables: Mapping[str, Variable],
    limit: int,
    varied: Collection[int] | None = None,
) -> Table:
    """The table with mass in every cell, and with weights that have no coincidences.

    `limit` and `varied` are those of `with_empty_cells`.
    """
    cells = with_empty_cells(table, variables, limit, varied)[0]
    weights = np.random.default_rng(0).uniform(1, 2, len(cells))
    return replace(table, cells=cells, weights=weights, is_sample=False, rounding=None, sample=None)
