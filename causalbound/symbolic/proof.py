"""The multipliers that prove an end of a linear problem, as an inequality in the user's terms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FailedError, TooLargeError, UndefinedError
from causalbound.model.entries import COMPLETION, EVERYONE
from causalbound.model.facts import Fact, Imputed
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator
from causalbound.plan import CompiledProblem, Linear
from causalbound.problem.expression import Probability, Quantity
from causalbound.problem.problem import Assumption
from causalbound.problem.text import text
from causalbound.results.explanation import Certificate, Constraint, Proof
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.linear import linear_range
from causalbound.solve.polytope import Polytope
from causalbound.solve.refutation import listed
from causalbound.symbolic import writer
from causalbound.symbolic.inequality import Inequality, RoundingNotation, by_strata, subject, sum_of
from causalbound.symbolic.responses import Responses
from causalbound.symbolic.shortest import shortest
from causalbound.tolerances import SAME, SHARP_WITHIN

# The digits of the largest multiplier that are kept. The rest is the solver's rounding.
_DIGITS = 12


class DualProofs:
    """Turns the multipliers of a linear plan into proofs."""

    def __init__(self, model: CompiledProblem, route: Linear, responses: Responses) -> None:
        self.model, self.route, self.responses = model, route, responses
        self.variables = responses.entries.variables

    def both(self, found: Interval, clock: Clock) -> list[Proof | None]:
        """The proofs of the lower and the upper end: for all data, where that can be had."""
        own = self._both(self.route.program, found)
        if all(each and each.general for each in own) or self._plain is None:
            return own
        # Empty cells fix parts of a query, which its program then has as numbers.
        try:
            program = self.model.solver.constraints.around(self._plain)
            if not program.is_linear:
                return own
            again = linear_range(Polytope(program), self._plain, clock)
        except (TooLargeError, FailedError):
            return own
        lower = replace(again.lower, outer=found.lower.outer)
        upper = replace(again.upper, outer=found.upper.outer)
        pairs = zip(self._both(program, Interval(lower, upper)), own, strict=True)
        return [first if first and first.general else second for first, second in pairs]

    @cached_property
    def _plain(self) -> Polynomial | None:
        """The query with nothing put in from the data, if that is linear."""
        try:
            translator = Translator(self.model.evidence.vocabulary)
            written = translator.quantity(self.route.query.quantity, {})
        except (TooLargeError, UndefinedError):
            return None
        return written if written.is_linear else None

    def _both(self, program: Program, found: Interval) -> list[Proof | None]:
        lower, upper = ("=", "=") if found.is_point else (">=", "<=")
        return [self._of(program, found.lower, 1, lower), self._of(program, found.upper, -1, upper)]

    def _of(self, program: Program, end: End, sign: int, relation: str) -> Proof | None:
        """The proof of an end, checked again as it will be shown. `sign` is 1 for the lower."""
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
        if polytope.lagrangian(form, tidier * scale) >= proven - SAME * max(abs(proven), size):
            found, proven = tidier, polytope.lagrangian(form, tidier * scale)
        if abs(sign * proven - target) > SHARP_WITHIN * max(1.0, abs(target)):
            return None

        used = [(polytope.rows[k], sign * float(found[k])) for k in np.flatnonzero(found)]
        try:
            certificate = Certificate(
                numerator=self.responses.terms(above),
                denominator=self.responses.terms(below) if below else None,
                constraints=(constraints := tuple(self._constraint(*pair) for pair in used)),
                constant=_rounded(
                    sign * proven - math.fsum(c.multiplier * c.value for c in constraints), found
                ),
                excluded=self.responses.events(program.forbidden),
            )
        except TooLargeError:
            certificate = None
        cells = [(weight, fact) for row, weight in used if (fact := _cell(row))]
        rest = sign * proven - math.fsum(weight * float(fact.value) for weight, fact in cells)
        constant = _rounded(rest, found)
        quantity = self._written(left) if below else subject(self.route.query, self.model.observed)
        inequality = Inequality(quantity, relation, sum_of(cells, constant))
        is_general = self._is_general(program, [row for row, _ in used])
        others, strata = by_strata(cells, self.model.observed)
        shown = replace(inequality, right=sum_of(others, constant))
        summary = shown.written(RoundingNotation(self.variables, tight=True))
        return replace(
            inequality.proof(self.variables, target, is_general),
            summary=f"{summary} + the mean of the strata's terms" if strata else summary,
            strata=strata,
            is_ratio=bool(below),
            certificate=certificate,
        )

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
        """A linear form in atoms as a sum of probabilities of responses."""
        entries = self.responses.entries
        parts = (
            (float(f"{float(weight):.{_DIGITS}g}"), Probability(entries.event(atom)))
            for atom, weight in linear.terms.items()
            if isinstance(atom, frozenset) and atom and entries.variable_of(min(atom)) != COMPLETION
        )
        return writer.signed_sum([*parts, (float(linear.constant), writer.ONE)])

    def _is_general(self, program: Program, used: list[Row]) -> bool:
        """Whether nothing was put in from the data, in the objective, the rows or the states."""
        evidence = self.model.evidence
        written = {id(excess) for _, excess in evidence.statements}
        stated = (row for row in used if not _cell(row) and not isinstance(row.origin, Assumption))
        if not all(id(row.polynomial) in written for row in stated):
            return False
        if not all(violation.is_linear for _, violation in evidence.violations):
            return False
        return self._plain is not None and self._plain.key == program.objective.key


def _shortened(rows: Sequence[Row], multipliers: Floats, proven: float) -> Floats:
    """Multipliers that prove as much with fewer cells, since each stratum's cells sum to one."""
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
    if isinstance(fact, Imputed) and fact.mass.is_constant and fact.total.key == ONE.key:
        # No incomplete row can be in this cell, so its share is known.
        table, cell = fact.table, fact.cell
        block = tuple(range(table.conditions, len(cell))), tuple(range(table.conditions))
        fact = Fact(fact.event, fact.given, fact.mass.constant, 0.0, False, table, (block,), cell)
        return fact if fact.given.key == ONE.key and row.polynomial.is_linear else None
    if isinstance(fact, Fact) and fact.given.key == ONE.key and fact.event.is_linear:
        return None if EVERYONE in fact.event.terms else fact
    return None


def _places(multipliers: Floats) -> int:
    """The decimal places that the multipliers are rounded to."""
    return _DIGITS - 1 - math.floor(math.log10(np.abs(multipliers).max(initial=0.0) or 1.0))


def _rounded(number: float, multipliers: Floats) -> float:
    """The number without the error that rounding the multipliers leaves in it."""
    places = _places(multipliers)
    short = round(number, places - 1)
    return short + 0.0 if abs(short - number) < 2 * 10.0**-places else round(number, places + 3)
