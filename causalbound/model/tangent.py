"""The linear program that touches a polynomial one at a point."""

from collections.abc import Mapping
from dataclasses import replace

from causalbound.model.entries import Atom
from causalbound.model.fold import Rewrite, rewriting
from causalbound.model.polynomial import ONE, Compound, Polynomial, Product
from causalbound.model.program import Program, Row
from causalbound.model.scalars import Number


def tangent(program: Program, point: Mapping[Atom, float]) -> Program:
    """Strict rows are left out; the others keep their order. The point must be a model.

    The coefficients still follow the data.
    """

    def height(linear: Polynomial) -> Number:
        total: Number = 0.0
        for symbol, weight in linear.terms.items():
            total += weight * (point[symbol] if symbol and isinstance(symbol, frozenset) else 1.0)
        return total

    def touching(compound: Compound, line: Rewrite) -> Polynomial:
        left, right = line(compound.left), line(compound.right)
        a, b = height(left), height(right)
        if isinstance(compound, Product):
            return Polynomial.combine([(b, left), (a, right), (-a * b, ONE)])
        return Polynomial.combine([(1.0 / b, left), (-a / (b * b), right), (a / b, ONE)])

    line = rewriting(touching)
    rows = (
        Row(line(r.polynomial), r.relation, r.origin) for r in program.rows if r.relation != ">"
    )
    return replace(program, objective=line(program.objective), rows=tuple(rows))
