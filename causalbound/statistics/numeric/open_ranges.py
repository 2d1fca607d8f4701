"""What an outcome without a range does to a query: which ends are infinite, and which are not."""

import math
from dataclasses import replace

import numpy as np

from causalbound.model.constraints import Constraints
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.problem.text import quoted
from causalbound.problem.variable import Variable
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import Polytope
from causalbound.statistics.answers import Estimate
from causalbound.statistics.numeric.multipliers import rescored, signed
from causalbound.tolerances import SAME


def holds_without_range(estimate: Estimate, sign: int, clock: Clock) -> bool:
    """Whether the proof of an end still holds as the knots of the open ends recede.

    It does if its Lagrangian falls in no model as they do. That is in doubt only when statements
    read means, since a tiny share of units that are far enough away can then meet them.
    """
    end = signed(estimate, sign)
    if estimate.solved is None or end.proof is None or end.polytope is None:
        return estimate.identified and estimate.solved is not None and not estimate.interval.columns
    (model, query), polytope = estimate.solved, end.polytope
    scores = {}
    for name, variable in model.observed.variables.items():
        if variable.knots and variable.knots.open_levels:
            scores[name] = own = np.array(variable.scores)
            own[list(variable.knots.open_levels)] += (
                own[list(variable.knots.open_levels)] - own[len(own) // 2]
            )
    evidence = replace(model.evidence, vocabulary=rescored(model.evidence.vocabulary, scores))
    near, far = model.program(query), Constraints(evidence.at({})).program(query)
    if len(polytope.rows) != len(far.linear_rows):
        return False
    parts, kept = [(sign, _numerator(far) - _numerator(near))], []
    prices = (end.proof.multipliers / polytope.system.scale).tolist()
    for price, row, moved in zip(prices, polytope.rows, far.linear_rows, strict=True):
        change = moved.polynomial - row.polynomial
        if change.is_zero:
            kept.append(row)
        else:
            parts.append((-price, change))
    slope = Polynomial.combine(parts)
    models = Polytope(replace(near, objective=slope, rows=tuple(kept)))
    size = sum(abs(float(value)) for _, part in parts[:1] for value in part.terms.values())
    return not slope.terms or models.minimize(models.form(slope), clock).bound >= -SAME * (1 + size)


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
