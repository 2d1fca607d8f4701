"""A confidence interval for the whole of a query's identified interval.

Each end gets half of the error. docs/confidence.md has the method and its measured coverage.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from causalbound.errors import FailedError, TooLargeError
from causalbound.problem.extent import Range, extent
from causalbound.problem.problem import Query
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.statistics.confidence.estimator import Estimator, estimator
from causalbound.statistics.confidence.limit import FAR, Study
from causalbound.statistics.confidence.splits import FALLBACK, Splitter
from causalbound.statistics.fit import Fitted

# The number of splits follows from the size of the problem, not from the clock, so that it repeats.
_WORK, _MAX_WORK = 1_000_000, 30_000_000
_FEWEST, _FEW, _MANY = 30, 200, 2000
# Small problems get at least so many splits beyond each limit.
_BEYOND = 50


@dataclass(frozen=True)
class Confidence:
    lower: float
    upper: float
    method: str
    notes: tuple[str, ...] = ()


def confidence(
    model: Fitted, query: Query, found: Interval, level: float, seed: int, clock: Clock
) -> Confidence:
    """It holds `found`, and is the query's logical range if nothing narrower can be shown."""
    logical, tail = extent(query.quantity, model.observed), (1 - level) / 2
    found = found.within(*logical)
    try:
        chosen = estimator(model, query, clock)
        splits = _splits(chosen.size, tail)
        with suppress(FailedError):
            ends = _ends(chosen, found, logical, tail, splits, seed, clock.share(1.5))
            return Confidence(*ends, chosen.method, chosen.notes)
        ends = _ends(chosen, found, logical, tail, _FEWEST, seed, clock)
    except (FailedError, TooLargeError) as error:
        note = f"The confidence interval is all that the query can be, because {error}."
        return Confidence(*logical, "logical range", (note,))
    note = (
        f"Time was short, so the confidence interval rests on {_FEWEST} splits and is "
        "conservative. A longer time limit narrows it."
    )
    return Confidence(*ends, chosen.method, (*chosen.notes, note))


def _splits(size: int, tail: float) -> int:
    least = min(max(_MAX_WORK // size, _FEWEST), _FEW)
    return min(max(_WORK // size, least), max(_MANY, round(_BEYOND / tail)))


def _ends(
    chosen: Estimator,
    found: Interval,
    logical: Range,
    tail: float,
    splits: int,
    seed: int,
    clock: Clock,
) -> Range:
    population = chosen.population
    splitter = Splitter(population, population.contexts, np.random.default_rng(seed))
    study = Study(splitter, splitter.halves(splits), tail, clock)
    limits = []
    for sign, end, floor in ((1, found.lower, logical[0]), (-1, -found.upper, -logical[1])):
        bound = end.outer
        limit = chosen.lower(study, sign, end, floor) if bound > floor else floor
        if math.isinf(floor):
            is_trivial = bound - limit > FAR * max(1.0, abs(bound))
        else:
            is_trivial = limit - floor < 10 * FALLBACK * (bound - floor)
        limits.append(sign * (floor if is_trivial else min(limit, bound)) + 0.0)
    return limits[0], limits[1]
