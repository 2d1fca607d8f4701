"""What an outcome without a range does to a query: which ends are infinite, and which are not."""

import math
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.problem.text import quoted
from causalbound.problem.variable import Variable
from causalbound.reductions.knots.means import degree
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End
from causalbound.solve.polytope import Polytope
from causalbound.statistics.answers import Estimate
from causalbound.statistics.numeric.grids import Grids
from causalbound.statistics.numeric.levels import LevelAnalysis, joined, signed
from causalbound.statistics.numeric.multipliers import rescored
from causalbound.tolerances import SAME


def infinite_ends(grids: Grids, clock: Clock) -> dict[int, End]:
    """The `signed` ends that some model moves without limit, by their signs.

    If no statement reads a mean, a finite end is the same wherever the open ends' knots are: it is
    concave in their distance, never rises with it, and has no slope in the limit. A product or
    a ratio of means comes here only if each of them is finite.
    """
    reduction = grids.reduction
    if degree(grids.query.quantity, reduction.open) != 1:
        return {}

    problem = reduction.problem
    is_sample = any(t.has_numbers for t in problem.tables) and all(
        table.is_sample for table in problem.tables if table.has_numbers
    )

    def make() -> LevelAnalysis:
        options = replace(
            grids.options, level=None, estimator="cross-fit" if is_sample else "plug-in"
        )
        return LevelAnalysis(reduction.directions(grids.coarsest.problem), options)

    slopes = grids.shared.levels((grids.query, "slopes"), problem.parameters, make)
    # A fit lands on a face of the model, where a slope may vanish by chance. The scores of a
    # slope are all zero only if it vanishes inside the model too.
    found = slopes.pooled(clock, may_fit=not is_sample) or slopes.answer(clock)
    limits = found.confidence
    least = {1: limits.lower, -1: -limits.upper} if limits else {}
    ends = {s: End() for s in (1, -1) if min(signed(found, s).outer, least.get(s, 0.0)) < -SAME}
    if not ends or not reduction.can_restrict or grids.adjusts:
        return ends
    restricted = reduction.directions(reduction.restricted(reduction.knots(2), np.zeros(0)))
    try:
        models = joined(*LevelAnalysis(restricted, grids.plug_in).as_observed(clock))
    except (FalsifiedError, TooLargeError):
        return ends
    reached = (sign for sign in ends if (signed(models, sign).inner or 0) < -SAME)
    return ends | dict.fromkeys(reached, End(-math.inf, -math.inf))


def holds_without_range(found: Estimate | None, sign: int, clock: Clock) -> bool:
    """Whether the proof of an end still holds as the knots of the open ends recede.

    It does if its Lagrangian then falls in no model. That is in doubt when statements read means,
    which a tiny share of units can meet if they are far enough away.
    """
    if found is None or found.solved is None:
        return False
    (model, query), end = found.solved, signed(found, sign)
    if end.proof is None or end.polytope is None:
        return found.identified and not found.interval.columns
    scores = {name: _receded(each) for name, each in model.observed.variables.items()}
    evidence = replace(model.evidence, vocabulary=rescored(model.evidence.vocabulary, scores))
    near, far = model.program(query), Constraints(evidence.at({})).program(query)
    rows = end.polytope.rows
    if len(rows) != len(far.linear_rows):
        return False
    changes = [b.polynomial - a.polynomial for a, b in zip(rows, far.linear_rows, strict=True)]
    prices = (-end.proof.multipliers / end.polytope.system.scale).tolist()
    own = _numerator(far) - _numerator(near)
    slope = Polynomial.combine([(sign, own), *zip(prices, changes, strict=True)])
    if slope.is_zero:
        return True
    kept = tuple(row for row, change in zip(rows, changes, strict=True) if change.is_zero)
    models = Polytope(replace(near, objective=slope, rows=kept))
    size = sum(abs(float(value)) for value in own.terms.values())
    return models.minimize(models.form(slope), clock).bound >= -SAME * (1 + size)


def _receded(variable: Variable) -> Floats:
    """The variable's scores, with each open end twice as far from the next knot."""
    scores = np.array(variable.scores)
    for level in variable.knots.open_levels if variable.knots else ():
        scores[level] += scores[level] - variable.scores[level - 1 if level else 1]
    return scores


def _numerator(program: Program) -> Polynomial:
    ratio = program.objective.as_fraction()
    return ratio.numerator if ratio else program.objective


def missing_range(variable: Variable) -> str:
    """A note that says which declaration would close an infinite end."""
    name, numeric = quoted(variable.name), variable.numeric
    assert numeric
    low, high = (
        word if math.isinf(end) else f"{end:g}"
        for end, word in ((numeric.low, "LEAST"), (numeric.high, "GREATEST"))
    )
    return (
        f"An infinite end needs a range for {name}, whose data run from {numeric.seen[0]:g} to "
        f"{numeric.seen[1]:g}. Declare what it could be for any unit: "
        f"'variables: {{{name}: {{range: [{low}, {high}]}}}}', or 'range: observed'."
    )
