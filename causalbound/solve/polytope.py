"""The models that meet a program's linear rows, and verified optimisation over them.

The solver proposes multipliers and a flow. What is reported is the bound that `check` finds the
multipliers to prove, with the distributions over the domain's states as its simple set.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalbound import deadline
from causalbound.arrays import Floats
from causalbound.domains import Method, build
from causalbound.domains.domain import Domain
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.solve.check import Checked, Draws, check
from causalbound.solve.clock import Clock
from causalbound.solve.engines import SMALL, Engine, engine
from causalbound.solve.highs import Proposal
from causalbound.solve.system import Form, Forms, System
from causalbound.tolerances import EPSILON, SAME, SHARP_WITHIN, ZERO_MASS

# The scales at which an LP is solved in turn. The last takes HiGHS's tolerance down to rounding.
_MAGNIFICATIONS = (1.0, 1e3, 1e6)
# A gap or a violation below this many roundings is not worth another solve, and proves nothing.
ROUNDINGS = 1000


@dataclass(frozen=True, eq=False)
class Optimum:
    """A checked proposal for the least value of a form."""

    # A lower bound that is valid whatever the solver did, to within `rounding_error`.
    bound: float
    rounding_error: float
    multipliers: Floats
    # An exact flow, the probabilities of its atoms, and its cost.
    flow: Floats
    point: Floats
    value: float
    # Whether the flow meets the rows, and how much of its value it may owe to what it misses.
    fits: bool
    value_error: float

    @property
    def is_tight(self) -> bool:
        """Whether the flow is a model that reaches the bound."""
        gap = self.value - self.bound + self.value_error
        return self.fits and gap <= ROUNDINGS * self.rounding_error


class InfeasibleError(Exception):
    """No model meets the rows.

    The proof's bound is positive at zero cost. There is none if every state is forbidden.
    """

    def __init__(self, polytope: "Polytope", proof: Optimum | None = None) -> None:
        self.polytope, self.proof = polytope, proof


class Polytope:
    """The probabilities of a program's atoms that its domain and its linear rows allow."""

    def __init__(
        self,
        program: Program,
        method: Method = "diagram",
        domain: Domain | None = None,
        values: Floats | None = None,
    ) -> None:
        """A domain can be reused, with the rows' coefficients (`forms.numbers`) at other values."""
        self.program, self.method = program, method
        self.position = {atom: number for number, atom in enumerate(program.atoms)}
        self.rows = program.linear_rows
        self.forms = Forms([row.polynomial for row in self.rows], self.position)
        self.system = System.of(self.rows, *self.forms.split(values))
        self.domain = domain or build(program, method)
        if self.domain.is_empty:
            raise InfeasibleError(self)
        # How far a model may miss a row. A query may be conditional on the rarest event.
        self._tolerance = float(np.clip(SHARP_WITHIN * self.system.finest, ZERO_MASS, SAME))
        # Whether the solver ever had time to spare, and still gave nothing that was tight.
        self.has_failed = False
        # The last optimum that is a model, and the form that it is for.
        self._member: Optimum | None = None
        self._member_form = self._nothing
        self._grace = deadline.GRACE_SECONDS

    @cached_property
    def _engine(self) -> Engine:
        return engine(self.domain, self.system, self.method)

    def form(self, polynomial: Polynomial) -> Form:
        """A linear polynomial as a weight for each of the program's atoms."""
        return Forms([polynomial], self.position).dense()[0]

    def member(self, clock: Clock) -> Optimum:
        """Some model, if one can be found. Raises InfeasibleError if there is provably none."""
        if self._member:
            return self._member
        # A large LP finds a model on its way to the lower bound, which is asked for next.
        is_ahead = self.domain.columns >= SMALL and self.program.objective.is_linear
        form = self.form(self.program.objective) if is_ahead else self._nothing
        # The bounds need time as well, and may yet find a model.
        return self.minimize(form, clock.share(2))

    def minimize(
        self, form: Form, clock: Clock, report: Callable[[float], None] | None = None
    ) -> Optimum:
        """The best proposal for a form's least value, from finer scales until one is tight.

        During a long solve, `report` is told the bounds that are proven on the way.
        """

        def watch(multipliers: Floats) -> None:
            if report:
                size = np.abs(multipliers).sum() + np.abs(form.weights).sum() + abs(form.constant)
                report(self.lagrangian(form, multipliers) - ROUNDINGS * EPSILON * float(size))

        if self._member and self._member.is_tight and self._member_form.equals(form):
            return self._member
        found: list[Optimum] = []
        for magnification in _MAGNIFICATIONS:
            with self._seconds(clock) as seconds:
                proposal = self._engine.minimize(form.weights, seconds, magnification, watch)
            found.append(self.check(form, proposal))
            if not found[-1].fits and not proposal.is_optimal and not self._member:
                self._refute(clock)
            if found[-1].is_tight or not clock.left:
                break
        else:
            self.has_failed = True
        best = max(found, key=lambda one: (one.fits, one.bound - one.value - one.value_error))
        if best.fits:
            self._member, self._member_form = best, form
        return best

    def check(self, form: Form, proposal: Proposal) -> Optimum:
        """What a proposal proves about a form. Its status is not read."""
        system, flow = self.system, self.domain.flow(proposal.columns)
        point = self.domain.completes @ flow
        multipliers, bound, value, shortfall = (
            part[..., 0] for part in self._checked(form, point, proposal.multipliers)
        )
        sizes = np.abs(multipliers)
        rows = abs(system.matrix) @ point + np.abs(system.target)
        magnitude = sizes @ rows + np.abs(form.weights) @ point + abs(form.constant)
        return Optimum(
            bound=float(bound) + form.constant,
            rounding_error=EPSILON * float(magnitude),
            multipliers=multipliers,
            flow=flow,
            point=point,
            value=float(value) + form.constant,
            fits=bool(shortfall.max(initial=0.0) <= self._tolerance),
            value_error=float(sizes @ shortfall),
        )

    def lagrangian(self, form: Form, multipliers: Floats) -> float:
        """The lower bound on a form that some multipliers prove."""
        return float(self._checked(form, 0 * form.weights, multipliers).bound[0]) + form.constant

    def _checked(self, form: Form, point: Floats, multipliers: Floats) -> Checked:
        matrix, sign = self.system.matrix, self.system.sign
        lp = Draws(matrix.value[:, None], self.system.target[:, None], form.weights[:, None])

        def least(costs: Floats) -> Floats:
            return self.domain.minimum(costs[:, 0])

        return check(matrix, sign, lp, point[:, None], multipliers[:, None], least)

    @property
    def _nothing(self) -> Form:
        return Form(np.zeros(len(self.position)), 0.0)

    @contextmanager
    def _seconds(self, clock: Clock) -> Iterator[float]:
        """The time for one solve. All solves share a grace, so that small ones always finish."""
        grace = Clock.after(clock.left + self._grace)
        yield min(max(clock.left, self._grace), deadline.seconds_left())
        self._grace = min(self._grace, grace.left)

    def _refute(self, clock: Clock) -> None:
        """Raises InfeasibleError if the least by which the rows are missed is provably positive."""
        for magnification in _MAGNIFICATIONS:
            with self._seconds(clock) as seconds:
                proof = self.check(self._nothing, self._engine.nearest(seconds, magnification))
            if proof.fits:
                self._member, self._member_form = proof, self._nothing
                return
            if proof.bound > max(10 * proof.rounding_error, self._tolerance / 2):
                raise InfeasibleError(self, proof)
            if not clock.left:
                return
