"""Bounds the programs of one set of constraints, each by the simplest means that is exact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from causalbound.domains import Method
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.program import Program
from causalbound.problem.extent import Range
from causalbound.problem.problem import Query
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import linear_range
from causalbound.solve.polytope import InfeasibleError, Polytope
from causalbound.solve.positivity import require_positive

_NO_MODEL = "no model was found for the parts of the graph that the query does not read"


class Solver:
    """Call `check` before `interval`: a program leaves out the rows that cannot move it.

    Both raise InfeasibleError, which holds a proof, or FalsifiedError if no model fits.
    """

    def __init__(self, constraints: Constraints, method: Method = "diagram") -> None:
        self.constraints, self.method = constraints, method
        # Whether `check` found a model of the whole problem.
        self.is_complete = True
        # Why no bound is sharp, if the constraints may not be those of the best fit to the data.
        self.doubt: str | None = None
        self._polytopes: list[Polytope] = []

    def polytope(self, program: Program) -> Polytope:
        """Queries often have the same rows and atoms, and then share an LP and its basis."""
        for known in self._polytopes:
            serves = known.rows == program.linear_rows and known.position.keys() >= {*program.atoms}
            is_alike = self.method != "quotient" and known.program.forbidden == program.forbidden
            if known.program is program or (serves and is_alike):
                return known
        self._polytopes = [Polytope(program, self.method), *self._polytopes[:3]]
        return self._polytopes[0]

    def check(self, programs: Sequence[Program], clock: Clock) -> None:
        """Looks for a model. The first linear query's LP does for the rows that it has."""
        lead = next((p for p in programs if p.atoms and p.is_linear), None)
        rest = self.constraints.apart_from(
            lead or Program(self.constraints.entries), only_doubtful=True
        )
        for program in (lead, rest) if lead else (rest,):
            self.is_complete &= self._has_model(program, clock)

    def interval(
        self,
        program: Program,
        clock: Clock,
        report: Callable[[Interval], None] = lambda _: None,
        extent: Callable[[], Range] = lambda: (-math.inf, math.inf),
    ) -> Interval:
        """The objective lies within `extent()`, so a search stops at a model that reaches it."""
        if not program.atoms:
            return Interval.point(float(program.objective.constant))
        try:
            return self._interval(program, clock, report, extent)
        except (InfeasibleError, FalsifiedError):
            if self.is_complete or not self.constraints.evidence.factorizations:
                raise
        # Noise or rounding may explain the miss, so it refutes nothing.
        from causalbound.solve.nonlinear import relaxed_range

        reason = "the data were shown to miss the model, but too late to be fitted to it"
        return relaxed_range(program, self.method, clock, reason)

    def _interval(
        self,
        program: Program,
        clock: Clock,
        report: Callable[[Interval], None],
        extent: Callable[[], Range],
    ) -> Interval:
        def told(found: Interval) -> None:
            doubt = self.doubt or (None if self.is_complete else _NO_MODEL)
            report(found.without_models(doubt) if doubt else found)

        # The rest is looked at first only if the query's own search could use up the time.
        has_rest = cache(lambda: self._has_model(self.constraints.apart_from(program), clock))
        if program.is_exact_lp:
            polytope = self.polytope(program)
            require_positive(polytope, program.strict_rows, clock)
            found = linear_range(polytope, program.objective, clock, told)
        else:
            from causalbound.solve.nonlinear import polynomial_range

            if not (self.doubt or self.is_complete):
                has_rest()
            found = polynomial_range(program, self.method, clock, told, extent)
        if self.doubt:
            return found.without_models(self.doubt)
        is_whole = self.is_complete or found.is_point or has_rest()
        return found if is_whole else found.without_models(_NO_MODEL)

    def _has_model(self, program: Program, clock: Clock) -> bool:
        """Whether a model was found. A search leaves most of the time to the queries."""
        if not program.rows and not program.forbidden:
            return True
        own = tuple(row for row in program.strict_rows if not isinstance(row.origin, Query))
        is_linear = not (program.nonlinear_rows or program.relaxed)
        try:
            polytope = self.polytope(program)
            fits = polytope.member(clock).fits
            require_positive(polytope, own, clock)
            if is_linear or not clock.left:
                return is_linear and fits
            from causalbound.solve.nonlinear import some_model

            wanted = replace(program, rows=(*program.linear_rows, *program.nonlinear_rows, *own))
            return some_model(wanted, self.method, clock.share(3)).inner is not None
        except TooLargeError:
            if is_linear:
                raise
            # The queries get the bounds of a relaxation.
            return False
