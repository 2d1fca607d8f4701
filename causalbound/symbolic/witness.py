"""A whole model that fits and reaches an end, as tables of response types."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FailedError
from causalbound.model.dominance import Mixture, coupled
from causalbound.model.entries import COMPLETION, EVERYONE
from causalbound.model.polynomial import ZERO, Polynomial, contents
from causalbound.model.program import Program, Row
from causalbound.plan import CompiledProblem
from causalbound.results.explanation import Types, Weighted, Witness
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End
from causalbound.solve.points import Point, ValueAt
from causalbound.solve.polytope import InfeasibleError, Polytope
from causalbound.symbolic.decomposition import decomposed
from causalbound.symbolic.responses import Responses
from causalbound.tolerances import SAME, SHARP_WITHIN

# A table with more labels than this lists only the changes from type to type.
MAX_PLAIN_LABELS = 200_000
# How much of what an even spread gives a condition is asked for it, from most to least.
_FLOORS = (1.0, 1e-2, 1e-5)


class _Piece(NamedTuple):
    tables: tuple[Types, ...]
    is_limit: bool


class Witnesses:
    """The query's own program gives one piece of a model, and the rows apart from it another."""

    def __init__(
        self, model: CompiledProblem, program: Program, responses: Responses, clock: Clock
    ) -> None:
        self.solver, self.program = model.solver, program
        self.responses, self.clock = responses, clock

    def of(self, end: End) -> Witness:
        """A model that reaches an end. Raises FailedError, with the reason, if there is none."""
        if end.inner is None:
            raise FailedError("no model was found")
        if not np.isfinite(end.inner):
            raise FailedError("the end is infinite, and no model reaches that")
        if end.witness and end.polytope and self.program.is_exact_lp:
            own = self._piece(end.polytope, end.witness.flow, self.program)
        elif end.point is not None:
            own = self._piece(*self._pinned(self.program, end.point), self.program)
        else:
            own = self._reaching(end.inner)
        tables = (*own.tables, *self._rest.tables)
        return Witness(value=end.inner, tables=tables, limit=own.is_limit or self._rest.is_limit)

    @cached_property
    def _rest(self) -> _Piece:
        return self._piece(
            *self._any(rest := self.solver.constraints.apart_from(self.program)), rest
        )

    def _reaching(self, value: float) -> _Piece:
        """A model with this value of an identified query, which any model has."""
        polytope, flow = self._any(self.program)
        reached = ValueAt(_point(polytope, flow))(self.program.objective)
        if not abs(reached - value) <= SHARP_WITHIN * max(1.0, abs(value)):
            raise FailedError("the search did not keep its model")
        return self._piece(polytope, flow, self.program)

    def _any(self, program: Program) -> tuple[Polytope, Floats]:
        """A model in which, if it can be, every condition has mass."""
        program = replace(program, objective=ZERO, watched=tuple(program.atoms))
        if program.nonlinear_rows or program.relaxed:
            from causalbound.solve.nonlinear import some_model

            if (point := some_model(program, "diagram", self.clock.share(2)).point) is None:
                raise FailedError("no model of the whole graph was found in time")
            return self._pinned(program, point)
        plain = Polytope(program)
        even = ValueAt(_point(plain, plain.domain.even_flow()))
        forms = [
            form
            for row in program.strict_rows
            for form in (
                [row.polynomial]
                if row.polynomial.is_linear
                else map(Polynomial.of, contents([row.polynomial])[0])
            )
        ]
        for floor in (*(_FLOORS if forms else ()), 0.0):
            rows = (Row(f - Polynomial.number(floor * even(f)), ">=", None) for f in forms)
            floored = replace(program, rows=(*program.rows, *rows))
            with suppress(InfeasibleError):
                polytope = Polytope(floored) if forms else plain
                if (member := polytope.member(self.clock)).fits:
                    return polytope, member.flow
        raise FailedError("no model of the whole graph was found in time")

    def _pinned(self, program: Program, point: Point) -> tuple[Polytope, Floats]:
        """A flow that gives each atom its probability."""
        pins = (Polynomial({atom: 1.0, EVERYONE: -point[atom]}) for atom in program.atoms)
        rows = tuple(Row(pin, "=", None) for pin in pins)
        polytope = Polytope(Program(program.entries, rows=rows, forbidden=program.forbidden))
        try:
            nearest = polytope.member(self.clock)
        except InfeasibleError as error:
            assert error.proof is not None
            nearest = error.proof
        if polytope.system.shortfall(nearest.point).max(initial=0.0) > SAME:
            raise FailedError("the model that was found could not be written as response types")
        return polytope, nearest.flow

    def _piece(self, polytope: Polytope, flow: Floats, program: Program) -> _Piece:
        """The tables of response types that have this flow."""
        value_at, entries = ValueAt(_point(polytope, flow)), program.entries
        tables = tuple(
            self._table(states)
            for states in coupled(list(decomposed(polytope.domain, flow)), program)
            if any(entries.variable_of(literal) != COMPLETION for literal in states[0][1])
        )
        return _Piece(tables, not all(map(value_at.meets, program.strict_rows)))

    def _table(self, states: Mixture) -> Types:
        event = self.responses.event
        count = sum(len(literals) for _, literals in states)
        if count <= MAX_PLAIN_LABELS:
            ordered = sorted(states, key=lambda state: -state[0])
            return Types(types=tuple(Weighted(event=event(s), weight=w) for w, s in ordered))
        types, before = [], set[int]()
        for weight, literals in states:
            now = set(literals)
            types.append(Weighted(event=event(now - before), weight=weight))
            before = now
        return Types(types=tuple(types), incremental=True)


def _point(polytope: Polytope, flow: Floats) -> Point:
    return dict(zip(polytope.position, (polytope.domain.completes @ flow).tolist(), strict=True))
