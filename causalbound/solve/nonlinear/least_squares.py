"""Brings weights close to a model by the Levenberg-Marquardt method, from inside the space.

Steps multiply the weights, and are measured in Fisher's metric, so none reaches zero. The steps
of an LP go straight to the boundary, where a product with two factors of zero has no gradient and
the search is stuck. A value of the objective that is hoped for is one more equation.
"""

from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats
from causalbound.solve.clock import Clock
from causalbound.solve.nonlinear.landscape import MET, Iterate, Landscape
from causalbound.tolerances import EPSILON

_MAX_STEPS, _MAX_DAMPING = 400, 1e8
# The search has stalled if so many steps do not cut the residual by a tenth.
_PATIENCE = 12
# A weight keeps at least this share of itself in one step, and is never below the second number.
_LEAST_FACTOR, _LEAST_WEIGHT = 0.05, 1e-18


class Aim(NamedTuple):
    """The wish that `sign * objective <= value`, and its weight beside the rows."""

    sign: float
    value: float
    weight: float


def least_squares(landscape: Landscape, weights: Floats, clock: Clock, aim: Aim) -> Iterate:
    """Where the search stops: at a model that meets the aim, or where the residual is least."""
    slope = aim.sign * aim.weight / max(1.0, abs(aim.value))

    def residuals(iterate: Iterate) -> Floats:
        short = slope * aim.sign * max(aim.sign * iterate.goals[0] - aim.value, 0.0)
        return np.append(short, landscape.violations(iterate.excesses))

    now = landscape.at(np.maximum(weights, _LEAST_WEIGHT))
    if not np.isfinite(now.miss):
        return now
    residual, damping = residuals(now), 1.0
    norms = [float(np.linalg.norm(residual))]
    for _ in range(_MAX_STEPS):
        is_stalled = len(norms) > _PATIENCE and norms[-1] > 0.9 * norms[-1 - _PATIENCE]
        if (
            (now.is_settled and abs(residual[0]) <= MET)
            or not norms[-1]
            or is_stalled
            or not clock.left
        ):
            break
        active = np.flatnonzero((residual != 0) | np.append(False, landscape.sign == 0))
        by_atom = landscape.functions.dense_jacobian(now.atoms)[active]
        by_atom[active == 0] *= slope
        roots = np.sqrt(np.maximum(now.weights, _LEAST_WEIGHT))
        jacobian = by_atom @ landscape.space.log_jacobian(now.weights) / roots
        gram = jacobian @ jacobian.T
        while damping < _MAX_DAMPING:
            # Damping in proportion to the residual converges fast even where rows are redundant.
            ridge = damping * norms[-1] + EPSILON * len(gram) * gram.diagonal()
            try:
                step = np.linalg.solve(gram + np.diag(ridge), residual[active]) @ jacobian / roots
            except np.linalg.LinAlgError:
                return now
            factors = np.maximum(1 - step, _LEAST_FACTOR)
            moved = landscape.at(np.maximum(now.weights * factors, _LEAST_WEIGHT))
            if np.isfinite(moved.miss) and np.linalg.norm(left := residuals(moved)) < norms[-1]:
                now, residual, damping = moved, left, damping / 3
                norms.append(float(np.linalg.norm(left)))
                break
            damping *= 4
        else:
            break
    return now
