"""From a table's sums to its weights: probabilities that sum to 1, and rows that are dropped."""

from collections.abc import Sequence

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, group_rows, sum_by
from causalbound.errors import InvalidError, Location
from causalbound.problem.table import MISSING
from causalbound.problem.variable import Variable
from causalbound.spec.data.tally import MASS, ROUNDING
from causalbound.tolerances import SAME


def _totals(strata: Ints, values: Floats) -> Floats:
    """For each row, the sum over its stratum."""
    group, first = group_rows(strata)
    return sum_by(group, values, len(first))[group]


def rescaled(strata: Ints, sums: Floats, excluded: Floats, where: Location) -> tuple[Floats, int]:
    """The sums with probabilities that add up to 1, and how many distributions they make."""

    def is_one(total: Floats) -> Bools:
        return np.abs(total[..., MASS] - 1) <= total[..., ROUNDING] + SAME

    overall, within = sums.sum(axis=0), _totals(strata, sums)
    if is_one(within).all():
        return sums / within[:, [MASS]], round(float((sums[:, MASS] / within[:, MASS]).sum()))
    for total in (overall, overall + excluded):
        if is_one(total):
            return sums / total[MASS], 1
    found = f"{overall[MASS]:.10g}"
    if (strata != strata[0]).any():
        found += f" overall and to {within[np.argmin(is_one(within)), MASS]:.10g} in one stratum"
    message = (
        f"the probabilities sum to {found}, which is not 1 within their rounding. Mend them, or "
        "check the table's 'distribution'. Frequencies go in a column called count."
    )
    raise InvalidError(message, where)


def check_drop(
    cells: Ints,
    kept: Bools,
    variables: Sequence[Variable],
    covariates: Sequence[str],
    where: Location,
) -> None:
    """Refuses to drop every row of a level. A rare label of a covariate may go by chance."""
    if not kept.any():
        raise InvalidError("every row has a missing cell, so 'missing: drop' leaves none.", where)
    for column, variable in zip(cells.T, variables, strict=True):
        lost = np.setdiff1d(column[~kept], column[kept])
        if len(lost := lost[lost != MISSING]) and variable.name not in covariates:
            message = (
                f"'missing: drop' would remove every row with {variable.name} = "
                f"{variable.labels[min(lost)]}, so the cells are not missing at random. Use "
                "'missing: bound', or give the variable a level for 'does not apply'."
            )
            raise InvalidError(message, where)
