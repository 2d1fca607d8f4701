"""The search for one end of one part: outer bounds from SCIP, and inner ones from checked models.

A search is a generator that yields after each short piece of work, so that many can take turns.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from causalbound.arrays import Floats
from causalbound.errors import TooLargeError
from causalbound.solve.interval import End
from causalbound.solve.nonlinear.models import (
    ENORMOUS,
    FoundModel,
    ModelFinder,
    among_flows,
    among_independent_latents,
)
from causalbound.solve.nonlinear.part import Subprogram
from causalbound.solve.nonlinear.ranges import Ranges
from causalbound.solve.nonlinear.scip import Mode, Scip
from causalbound.solve.nonlinear.tighten import Tightened
from causalbound.solve.nonlinear.unbounded import is_unbounded

# Starts to try once SCIP is done, if the gap is still open.
_LAST_STARTS = 8
# The states of each latent, start by start.
_STATES = (8, 12, 6, 16, 24, 4, 12, 32, 8, 16, 24, 48)


class EndSearch:
    """The least of `sign * objective`, to within `gap`."""

    def __init__(self, part: Subprogram, sign: float, gap: float) -> None:
        self.part, self.sign, self.gap = part, sign, gap
        # What LPs and interval arithmetic prove.
        self._proven = Ranges(part.program).of(part.program.objective.scaled(sign))[0]
        # SCIP's bounds. Each is used for as long as no model contradicts it.
        self._claims: dict[object, float] = {}
        self._found = End()

    @property
    def end(self) -> End:
        inner = self._found.inner
        if inner is None:
            # If there is no model, SCIP's bounds rise without end on its way to proving that.
            return End(self._proven)
        outer = max([self._proven, *filter(self._stands, self._claims.values())])
        return replace(self._found, outer=min(outer, inner))

    def steps(self) -> Iterator[None]:
        part = self.part
        self._learn_range(part.tightened)
        if part.solved:
            self._found = part.solved.lower if self.sign > 0 else -part.solved.upper
            self._proven = max(self._proven, self._found.outer)
            return
        # Not `yield from`, which would close the search for a model along with this one.
        for _ in part.finding:
            yield
        if part.first_model:
            self._take(part.finder, part.first_model)
            self._try(part.finder, part.first_model.weights)
        searches = [self._branch(part.tightened, part.finder), self._branch_in_shares()]
        if _is_open(self.end, self.gap) and part.coarse:
            searches.insert(0, self._branch(part.coarse, None))
        yield
        yield from _in_turn(searches, lambda: _is_open(self.end, self.gap))
        for _ in range(_LAST_STARTS):
            if _is_open(self.end, self.gap):
                yield
                self._try(part.finder)

    def _stands(self, claim: float) -> bool:
        inner = self._found.inner
        return inner is None or claim <= inner + self.gap / 4

    def _learn_range(self, tightened: Tightened) -> None:
        objective = tightened.program.objective.scaled(self.sign)
        self._proven = max(self._proven, tightened.ranges.of(objective)[0])

    def _branch_in_shares(self) -> Iterator[None]:
        if tightened := self.part.in_shares:
            self._learn_range(tightened)
            yield from self._branch(tightened, among_flows(tightened.polytope))

    def _branch(self, tightened: Tightened, finder: ModelFinder | None) -> Iterator[None]:
        """Runs SCIP again for as long as the way in which it ended suggests a mend."""
        objective = tightened.program.objective.scaled(self.sign)
        modes: list[Mode] = ["usual"]
        for mode in modes:
            reached = self._found.inner
            scip, slices, next_start = Scip(tightened, objective, mode, reached), 0, 1
            while True:
                seconds = self.part.schedule.time_slice(slices)
                bound, weights, is_over = scip.run(seconds, self._found.inner, self.gap)
                self._claims[tightened, mode], slices = bound, slices + 1
                if finder and weights is not None:
                    self._try(finder, weights)
                if is_over or not self._stands(bound):
                    break
                if slices >= next_start:
                    # New starts grow rarer for as long as they find nothing better.
                    before = self._found.inner
                    self._try(self.part.finder)
                    gains = before is None or (self._found.inner or 0.0) < before - self.gap
                    next_start = slices + 1 if gains else 2 * slices
                yield
            if not _is_open(self.end, self.gap) or (inner := self._found.inner) is None:
                return
            if not self._stands(bound):
                modes += ["loose"] if "loose" not in modes else []
            elif bound == -math.inf:
                # A better model moves the cap.
                modes += [mode] if reached is None or inner < reached - 0.5 else []
            elif finder and inner - bound < 1e-4 * max(1.0, abs(inner)) and "fine" not in modes:
                modes.append("fine")
            yield

    def _try(self, finder: ModelFinder, weights: Floats | None = None) -> None:
        """One local search, from these weights or from a new start."""
        if _is_open(self.end, self.gap):
            goal = self.part.schedule.share, self.sign, self.end.outer + self.gap / 10
            self._take(
                finder, finder.anew(*goal) if weights is None else finder.near(weights, *goal)
            )

    def _take(self, finder: ModelFinder, model: FoundModel | None) -> None:
        if model and (found := _improved(self._found, self.sign, model)):
            is_enormous = self.sign * model.value <= -ENORMOUS and self._proven == -math.inf
            is_endless = is_enormous and is_unbounded(finder, model, self.part.schedule.share)
            self._found = replace(found, inner=-math.inf) if is_endless else found


class RelaxedEndSearch:
    """The same where the rows are only a relaxation, whose own models count for nothing.

    Models with independent latents are sought at the bound of the weakest relaxation first. A
    closer one is taken up only when that bound seems out of their reach.
    """

    def __init__(self, part: Subprogram, sign: float, gap: float) -> None:
        self.part, self.sign, self.gap = part, sign, gap
        self._relaxations = [EndSearch(each, sign, gap / 2) for each in part.relaxations]
        self._current, self._found = self._relaxations[0], End()

    @property
    def end(self) -> End:
        outer, inner = max(each.end.outer for each in self._relaxations), self._found.inner
        return replace(self._found, outer=outer if inner is None else min(outer, inner))

    def steps(self) -> Iterator[None]:
        outside, inside = self._narrow(), self._witness()
        # Any model will do for a constant, and is sooner found than a proof that there is none.
        searches = (
            [inside, outside] if self.part.program.objective.is_constant else [outside, inside]
        )
        yield from _in_turn(searches, lambda: _is_open(self.end, self.gap))

    def _narrow(self) -> Iterator[None]:
        for relaxation in self._relaxations:
            self._current = relaxation
            for _ in self._current.steps():
                # What is left of a relaxation's own gap may be nothing beside that to the witness.
                own, inner = self._current.end, self._found.inner
                if (
                    own.inner is not None
                    and inner is not None
                    and 20 * (own.inner - own.outer) < inner - own.outer
                ):
                    break
                yield
            yield

    def _witness(self) -> Iterator[None]:
        for seed, states in enumerate(_STATES):
            try:
                finder = among_independent_latents(self.part.program, states, seed)
            except TooLargeError:
                continue
            own, outer = self._current.end.inner, self.end.outer
            is_useful = own is not None and (
                self._found.inner is None or own < self._found.inner - self.gap
            )
            aim = max(own, outer) if own is not None and is_useful else outer
            if model := finder.anew(self.part.schedule.share, self.sign, aim + self.gap / 4):
                self._found = _improved(self._found, self.sign, model) or self._found
            yield


def _in_turn(searches: list[Iterator[None]], goes_on: Callable[[], bool]) -> Iterator[None]:
    """Gives each search a step in turn, until all are over or there is no need."""
    while searches and goes_on():
        search = searches.pop(0)
        if next(search, True) is None:
            searches.append(search)
        yield


def _is_open(end: End, gap: float) -> bool:
    return end.inner is None or (end.inner > -ENORMOUS and end.inner - end.outer > gap)


def _improved(found: End, sign: float, model: FoundModel) -> End | None:
    """The model as an end, if it is better than the one that was found."""
    is_better = found.inner is None or sign * model.value < found.inner
    return End(inner=sign * model.value, point=model.point) if is_better else None
