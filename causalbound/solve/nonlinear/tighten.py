"""Shrinks a polynomial program by LPs: a range for each factor, and the fixed ones put in.

The way back is the identity: the new program watches every atom of the old one.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from causalbound.domains import Method
from causalbound.errors import UndefinedError
from causalbound.model.polynomial import ZERO, Compound, Polynomial, Product, contents
from causalbound.model.program import Program, Row
from causalbound.model.substitution import Substitution
from causalbound.problem.extent import Range
from causalbound.solve.clock import Clock
from causalbound.solve.linear import form_range, linear_range
from causalbound.solve.nonlinear.ranges import Ranges
from causalbound.solve.polytope import Polytope

# A form is fixed if its range is narrower than this share of its size, which is an LP's rounding.
_FIXED = 1e-10


@dataclass(frozen=True, eq=False)
class Tightened:
    program: Program
    polytope: Polytope
    ranges: Ranges


def tighten(program: Program, method: Method, clock: Clock, put_in: bool = True) -> Tightened:
    while True:
        polytope = Polytope(program, method)
        polytope.member(clock)
        compounds = contents(program.polynomials)[1]
        found = _form_ranges(polytope, compounds, clock)
        fixed = {
            key: (low + high) / 2
            for key, (low, high) in found.items()
            if high - low <= _FIXED * max(-low, high)
        }
        if not fixed or not put_in:
            break
        watching = replace(program, watched=tuple(program.atoms))
        program = _rewritten(watching, Substitution(Polynomial.of, fixed))
    for ratio in (compound for compound in compounds if not isinstance(compound, Product)):
        if ratio.left.is_linear and ratio.right.is_linear and clock.left:
            try:
                ends = linear_range(polytope, Polynomial.of(ratio), clock)
            except UndefinedError:
                # The test of the strict rows says whose fault an empty condition is.
                continue
            found[ratio] = ends.lower.outer, ends.upper.outer
    return Tightened(program, polytope, Ranges(program, found))


def _rewritten(program: Program, substitution: Substitution) -> Program:
    """The program with values put in, and the denominators of its rows cleared."""
    objective = substitution(program.objective)
    if objective is None:
        raise UndefinedError("it divides by something that is zero in every model that fits")
    rows = []
    for row in program.rows:
        polynomial = substitution(row.polynomial)
        below = substitution(row.denominator, whole=True)
        if polynomial is None or below is None:
            rows.append(Row(ZERO, ">", row.origin))
            continue
        rows.append(row.rewritten(polynomial, below))
    return replace(program, objective=objective, rows=tuple(rows))


def _form_ranges(
    polytope: Polytope, compounds: list[Compound], clock: Clock
) -> dict[Hashable, Range]:
    """The range of each linear operand."""
    found: dict[Hashable, Range] = {}
    for form in (operand for compound in compounds for operand in compound.operands):
        if form.is_linear and not form.is_constant and form.key not in found and clock.left:
            own = form_range(polytope, polytope.form(form), clock)
            ends = own.lower.outer, own.upper.outer
            found[form.key] = min(ends), max(ends)
    return found
