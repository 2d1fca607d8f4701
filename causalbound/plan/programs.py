"""The plans of queries that take optimisation: one LP, or a search over a polynomial program."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.model.program import Program
from causalbound.plan.compiled import CompiledProblem, compile_problem
from causalbound.plan.identified import by_expression
from causalbound.problem.extent import Range, extent
from causalbound.problem.problem import Query
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import Report
from causalbound.solve.polytope import InfeasibleError
from causalbound.solve.refutation import refutation

if TYPE_CHECKING:
    from causalbound.solve.bulk import Bulk

# Most searches close sooner than this, and then never pay for the joint model's LP.
_PATIENCE_SECONDS = 0.3


@dataclass(frozen=True, eq=False)
class _Optimisation:
    compiled: CompiledProblem
    query: Query
    program: Program

    def bounds(self, clock: Clock, report: Report = None) -> Interval:
        """The query's range over the models that fit. `report` hears what is proven on the way."""
        try:
            found = self._solve(clock, report or (lambda _: None))
        except InfeasibleError as error:
            raise FalsifiedError(refutation(error)) from None
        except TooLargeError:
            # The size of a domain is known only once it is built.
            if identified := by_expression(self.compiled.observed, self.query):
                return identified.bounds(clock)
            raise
        return found.within(*self.logical)

    @cached_property
    def logical(self) -> Range:
        """The query's range before any data."""
        return extent(self.query.quantity, self.compiled.observed)

    def _solve(self, clock: Clock, report: Callable[[Interval], None]) -> Interval:
        return self.compiled.solver.interval(self.program, clock, report)


class Linear(_Optimisation):
    """The rows are linear, and the objective is linear or one ratio of linear forms."""

    def at(self, weights: Mapping[Table, Floats], clock: Clock) -> tuple[Floats, Floats]:
        """Both bounds at many draws of the tables' weights, a column each; NaN where none fits."""
        return self._bulk.ranges(weights, clock=clock)

    @cached_property
    def _bulk(self) -> "Bulk":
        from causalbound.solve.bulk import Bulk

        return Bulk(self.program)


class Nonlinear(_Optimisation):
    """A polynomial program, or one whose latents no LP describes."""

    def _solve(self, clock: Clock, report: Callable[[Interval], None]) -> Interval:
        """A search that is slow to close is cut to the joint model's bounds, and may reach them."""
        has_time, patience = bool(clock.left), Clock.after(min(_PATIENCE_SECONDS, clock.left / 2))

        @cache
        def joint() -> Range:
            return self._joint_bounds(clock.share(3)) if has_time else self.logical

        def limits() -> Range:
            return self.logical if patience.left else joint()

        found = self.compiled.solver.interval(
            self.program, clock, lambda now: report(now.within(*limits())), limits
        ).within(*limits())
        return found if found.is_sharp else found.within(*joint())

    def _joint_bounds(self, clock: Clock) -> Range:
        """The bounds under one latent for all variables if they take one LP, else the widest."""
        observed = self.compiled.observed
        if self.compiled.is_moved or observed.model == "joint":
            return self.logical
        joint = compile_problem(replace(observed, model="joint"))
        program = joint.attempt(self.query)
        if not isinstance(program, Program) or not program.is_linear:
            return self.logical
        try:
            found = joint.solver.interval(program, clock).within(*self.logical)
        except (InfeasibleError, FalsifiedError, UndefinedError, TooLargeError):
            # The search has the stronger model, and will come to the same end in its own words.
            return self.logical
        return found.lower.outer, found.upper.outer
