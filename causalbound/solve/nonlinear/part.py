"""One part of a program, in the forms that SCIP is given, and some model of it."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from causalbound.domains import Method
from causalbound.errors import FalsifiedError
from causalbound.model.facts import Imputed
from causalbound.model.polynomial import ZERO, Polynomial
from causalbound.model.program import Independence, Program
from causalbound.reductions.margins import with_margins
from causalbound.reductions.shares import families, in_shares
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.solve.linear import linear_range
from causalbound.solve.nonlinear.models import FoundModel, ModelFinder, among_flows
from causalbound.solve.nonlinear.scip import Scip
from causalbound.solve.nonlinear.tighten import Tightened, tighten
from causalbound.solve.positivity import require_positive
from causalbound.solve.refutation import no_model

# Starts to try before SCIP is asked for a model.
_STARTS = 2
# How far above zero SCIP holds the strict rows while it looks for one.
_FLOORS = (1e-2, 1e-5)
# SCIP's tolerance is no way to empty a condition whose probability is at least this.
_SAFE_MASS = 1e-3
# In seconds.
_FIRST_SLICE, _LONGEST_SLICE = 0.04, 0.4


@dataclass
class Schedule:
    """The deadline of all searches, and how many of them share the time."""

    clock: Clock
    searches: int = 1

    def time_slice(self, earlier: int) -> float:
        """How long SCIP runs after so many slices. Between two, a local search gets its turn.

        A slice is also short enough for progress to show and Ctrl-C to be heard.
        """
        fair = max(self.clock.left / self.searches / 2, _FIRST_SLICE)
        return min(_FIRST_SLICE * (1 + earlier), fair, _LONGEST_SLICE, self.clock.left)

    @property
    def share(self) -> Clock:
        """The time for one local search, or one round of tightening."""
        return self.clock.share(max(self.searches / 2, 2))


class Subprogram:
    """What the searches for the two ends of a program have in common."""

    def __init__(self, program: Program, method: Method, schedule: Schedule) -> None:
        self.program, self.method, self.schedule = program, method, schedule
        self.columns = 0
        self.first_model: FoundModel | None = None
        self.finding = self._find()

    @cached_property
    def tightened(self) -> Tightened:
        found = tighten(with_margins(self.program), self.method, self.schedule.share)
        require_positive(found.polytope, found.program.strict_rows, self.schedule.clock)
        self.columns = found.polytope.domain.columns
        return found

    @cached_property
    def in_shares(self) -> Tightened | None:
        """The program in shares of each condition that may vanish, or None if that changes none."""
        tightened, clock = self.tightened, self.schedule.share
        program, polytope = tightened.program, tightened.polytope
        # A stratum that only incomplete rows could fill may be empty.
        rows = (row for row in program.rows if not isinstance(row.origin, Imputed))
        conditions = (row.polynomial if row.relation == ">" else row.denominator for row in rows)
        rare = {c.key: c for c in conditions if tightened.ranges.of(c)[0] < _SAFE_MASS}
        found = dict.fromkeys(f for each in rare.values() for f in families(each, program.entries))
        # Larger families go first: a row is rewritten once for each district.
        for family in sorted(found, key=len, reverse=True):
            total = polytope.form(Polynomial(dict.fromkeys(family, 1.0)))
            if clock.left and polytope.minimize(total, clock).bound < _SAFE_MASS:
                program = in_shares(program, family)
        if program is tightened.program:
            return None
        return tighten(program, self.method, self.schedule.share, put_in=False)

    @cached_property
    def coarse(self) -> Tightened | None:
        """A relaxation, without the many rows that make an independence exact."""
        whole = self.tightened.program
        coarse = _without(whole, lambda independence: independence.is_fine)
        if coarse is whole:
            return None
        return tighten(replace(coarse, watched=()), self.method, self.schedule.share)

    @cached_property
    def relaxations(self) -> list["Subprogram"]:
        """Ever closer ones: with no product of independent parts, with a few, and this itself."""
        whole = self.program
        weaker = _without(whole, lambda _: True), _without(whole, lambda each: each.is_fine)
        distinct = {len(each.rows): each for each in weaker if each is not whole}.values()
        return [*(Subprogram(each, self.method, self.schedule) for each in distinct), self]

    @cached_property
    def finder(self) -> ModelFinder:
        return among_flows(self.tightened.polytope)

    @cached_property
    def solved(self) -> Interval | None:
        """The range, if an LP gives it. It has no proofs, as they would be of numbers put in."""
        if not self.tightened.program.is_linear:
            return None
        objective = self.tightened.program.objective
        found = linear_range(self.tightened.polytope, objective, self.schedule.clock)
        lower, upper = (End(e.outer, e.inner, point=e.point) for e in (found.lower, found.upper))
        return Interval(lower, upper)

    def _find(self) -> Iterator[None]:
        """Sets `first_model`, if one is found. Raises if there is provably none."""
        for _ in range(_STARTS):
            self.first_model = self.first_model or self.finder.anew(self.schedule.share)
        if not self.first_model:
            yield from self._ask(self.tightened, 0.0)
        if not self.first_model and self.in_shares:
            yield from self._ask(self.in_shares, 0.0)
        for floor in _FLOORS if self.program.strict_rows else ():
            if not self.first_model:
                yield from self._ask(self.tightened, floor)

    def _ask(self, tightened: Tightened, floor: float) -> Iterator[None]:
        """The same by SCIP, whose verdict that there is none needs a second opinion."""
        for mode in ("usual", "loose"):
            scip = Scip(tightened, ZERO, mode, floor=floor)
            for slices in itertools.count():
                bound, weights, is_over = scip.run(self.schedule.time_slice(slices), None, 0.0)
                if weights is not None and tightened is self.tightened:
                    self.first_model = self.finder.near(weights, self.schedule.share)
                elif bound < math.inf:
                    self.first_model = self.finder.anew(self.schedule.share)
                if self.first_model:
                    return
                yield
                if is_over:
                    break
            if bound < math.inf or floor:
                return
        raise FalsifiedError(no_model(self.program.origins))


def _without(program: Program, is_dropped: Callable[[Independence], bool]) -> Program:
    """The program without the bilinear rows of some independences, or itself if it has none."""
    dropped = {
        row
        for row in program.nonlinear_rows
        if isinstance(row.origin, Independence) and is_dropped(row.origin)
    }
    rows = tuple(row for row in program.rows if row not in dropped)
    return replace(program, rows=rows) if dropped else program
