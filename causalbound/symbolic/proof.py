"""The multipliers that prove an end of a linear problem, as an inequality in the user's terms."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import CausalboundError
from causalbound.model.entries import COMPLETION, EVERYONE
from causalbound.model.facts import Fact
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator
from causalbound.problem.expression import Arithmetic, Number, Probability, Quantity
from causalbound.problem.latex import latex
from causalbound.problem.problem import Query
from causalbound.problem.text import text
from causalbound.results.explanation import Certificate, Constraint, Proof
from causalbound.solve.interval import End, Interval
from causalbound.solve.refutation import listed
from causalbound.statistics.fit import Fitted
from causalbound.symbolic.responses import Responses
from causalbound.symbolic.shortest import shortest

# The digits of the largest multiplier that are kept.
_DIGITS = 12
# How much of the bound a tidier proof may lose, and how far a proof may be from its bound.
_LOSS, _MISS = 1e-10, 1e-7
_RELATIONS = {1: (">=", r"\geq"), -1: ("<=", r"\leq"), 0: ("=", "=")}


class Proofs:
    def __init__(self, model: Fitted, query: Query, responses: Responses) -> None:
        self.model, self.query, self.responses = model, query, responses
        self.variables = responses.entries.variables

    @cached_property
    def plain(self) -> Polynomial | None:
        """The query with nothing put in from the data, if that is linear."""
        with suppress(CausalboundError):
            written = Translator(self.model.evidence.vocabulary).quantity(self.query.quantity, {})
            return written if written.is_linear else None
        return None

    def both(self, program: Program, found: Interval) -> list[Proof | None]:
        return [self._of(program, found.lower, 1), self._of(program, found.upper, -1)]

    def _of(self, program: Program, end: End, sign: int) -> Proof | None:
        """`sign` is 1 for the lower end. The proof is checked again here, as it will be shown."""
        if end.proof is None or end.polytope is None or not math.isfinite(end.outer):
            return None
        polytope, fraction = end.polytope, program.objective.as_fraction()
        above, below, target = program.objective, None, end.outer
        if fraction:
            above, below, target = fraction.numerator, fraction.denominator, 0.0
            if fraction.signed and polytope.form(below).at(end.proof.point) < 0:
                above, below = above.scaled(-1.0), below.scaled(-1.0)
        left = above - below.scaled(end.outer) if below else above
        form, scale = polytope.form(left.scaled(float(sign))), polytope.system.scale
        found = end.proof.multipliers / scale
        proven = polytope.lagrangian(form, found * scale)
        tidier = _shortened(polytope.rows, found, proven)
        size = float(np.abs(found * scale) @ np.abs(polytope.system.target))
        if polytope.lagrangian(form, tidier * scale) >= proven - _LOSS * max(abs(proven), size):
            found, proven = tidier, polytope.lagrangian(form, tidier * scale)
        if abs(sign * proven - target) > _MISS * max(1.0, abs(target)):
            return None

        used = [(polytope.rows[k], sign * float(found[k])) for k in np.flatnonzero(found)]
        constraints = tuple(self._constraint(row, weight) for row, weight in used)
        constant = sign * proven - math.fsum(c.multiplier * c.value for c in constraints)
        certificate = Certificate(
            numerator=self.responses.terms(above),
            denominator=self.responses.terms(below) if below else None,
            constraints=constraints,
            constant=_rounded(constant, found),
            excluded=tuple(map(self.responses.event, program.forbidden)),
        )
        cells = [(weight, fact) for row, weight in used if (fact := _cell(row))]
        rest = sign * proven - math.fsum(weight * float(fact.value) for weight, fact in cells)
        expression = _sum(((weight, f.expression) for weight, f in cells), _rounded(rest, found))
        quantity = self._written(left) if below else self.query.quantity
        is_general = self._is_general(program, [row for row, _ in used])
        return proof(self.model, quantity, sign, expression, target, is_general, certificate)

    def _constraint(self, row: Row, multiplier: float) -> Constraint:
        fact, terms = _cell(row), self.responses.terms(row.polynomial)
        return Constraint(
            source=text(fact.expression, self.variables, True) if fact else listed([row.origin]),
            terms=tuple(term for term in terms if term.event),
            relation=row.relation,
            value=0.0 - float(row.polynomial.constant),
            multiplier=multiplier,
        )

    def _written(self, linear: Polynomial) -> Quantity:
        entries = self.responses.entries
        parts = (
            (float(f"{float(weight):.{_DIGITS}g}"), Probability(entries.event(atom)))
            for atom, weight in linear.terms.items()
            if isinstance(atom, frozenset) and atom and entries.variable_of(min(atom)) != COMPLETION
        )
        return _sum(parts, float(linear.constant))

    def _is_general(self, program: Program, used: list[Row]) -> bool:
        """Whether nothing was put in from the data, in the objective, the rows or the states."""
        evidence = self.model.evidence
        written = {id(excess) for _, excess in evidence.statements}
        if not all(_cell(row) or id(row.polynomial) in written for row in used):
            return False
        if not all(violation.is_linear for _, violation in evidence.violations):
            return False
        return self.plain is not None and self.plain.key == program.objective.key


def proof(
    model: Fitted,
    quantity: Quantity,
    sign: int,
    expression: Quantity,
    value: float,
    is_general: bool,
    certificate: Certificate | None = None,
) -> Proof:
    """A sign of zero is for an equation."""
    variables, (relation, tex) = model.observed.variables, _RELATIONS[sign]
    return Proof(
        quantity=text(quantity, variables, tight=True),
        relation=relation,
        expression=text(expression, variables, tight=True),
        latex=f"{latex(quantity, variables)} {tex} {latex(expression, variables)}",
        value=value,
        general=is_general,
        certificate=certificate,
    )


def _shortened(rows: Sequence[Row], multipliers: Floats, proven: float) -> Floats:
    strata: dict[object, list[int]] = {}
    for number, row in enumerate(rows):
        if (fact := _cell(row)) and len(fact.blocks) == 1:
            ((columns, given),) = fact.blocks
            key = fact.table, columns[0], tuple(fact.cell[column] for column in given)
            strata.setdefault(key, []).append(number)
    values = [-float(row.polynomial.constant) for row in rows]
    whole = [own for own in strata.values() if math.isclose(sum(values[k] for k in own), 1)]
    places = _places(multipliers)
    weights = dict(enumerate(np.round(multipliers, places).tolist()))
    constant = round(proven - float(multipliers @ values), places)
    result = np.zeros(len(multipliers))
    for number, weight in shortest(weights, constant, whole)[0].items():
        result[number] = round(weight, places)
    return result


def _cell(row: Row) -> Fact | None:
    """The fact, if the row only sets a linear form to its value."""
    fact = row.origin
    if isinstance(fact, Fact) and fact.given.key == ONE.key and fact.event.is_linear:
        return None if EVERYONE in fact.event.terms else fact
    return None


def _places(multipliers: Floats) -> int:
    return _DIGITS - 1 - math.floor(math.log10(np.abs(multipliers).max(initial=0.0) or 1.0))


def _rounded(number: float, multipliers: Floats) -> float:
    """Without the dust that the rounding of the multipliers leaves."""
    places = _places(multipliers)
    short = round(number, places - 1)
    return short + 0.0 if abs(short - number) < 2 * 10.0**-places else round(number, places + 3)


def _sum(parts: Iterable[tuple[float, Quantity]], constant: float) -> Quantity:
    """What is added comes before what is subtracted."""
    terms = [
        (weight < 0, part if abs(weight) == 1 else Arithmetic("*", Number(abs(weight)), part))
        for weight, part in parts
    ]
    if constant:
        terms.insert(len(terms) * (constant < 0), (constant < 0, Number(abs(constant))))
    terms.sort(key=lambda term: term[0])
    total: Quantity = terms.pop(0)[1] if terms and not terms[0][0] else Number(0)
    for is_subtracted, part in terms:
        total = Arithmetic("-" if is_subtracted else "+", total, part)
    return total
