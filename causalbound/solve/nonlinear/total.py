"""The range of a program from those of its parts, whose searches take turns."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace

from causalbound.domains import Method
from causalbound.model.polynomial import Fraction, contents
from causalbound.model.program import Program
from causalbound.problem.extent import Range
from causalbound.reductions.split import split
from causalbound.solve.clock import Clock
from causalbound.solve.dinkelbach import Dinkelbach
from causalbound.solve.interval import End, Interval
from causalbound.solve.nonlinear.part import Schedule, Subprogram
from causalbound.solve.nonlinear.search import EndSearch, RelaxedEndSearch
from causalbound.solve.points import ValueAt
from causalbound.tolerances import SHARP_WITHIN

GAP = 0.8 * SHARP_WITHIN
_REPORT_SECONDS = 0.1


class SumSearch:
    """The least of `sign * objective` for each sign."""

    def __init__(
        self, program: Program, method: Method, clock: Clock, signs: Sequence[float], gap: float
    ) -> None:
        self._schedule = Schedule(clock)
        first, *others = split(program)
        # What has no atoms is a constant, unless it has rows that could be false.
        is_constant = not first.atoms and not first.rows and not first.forbidden
        self._constant = float(first.objective.constant) if is_constant else 0.0
        programs = others if is_constant else [first, *others]
        self._parts = [Subprogram(each, method, self._schedule) for each in programs]
        # Each part may leave its share of the gap: half by its weight, and half evenly.
        sizes = [sum(abs(float(c)) for s, c in p.objective.terms.items() if s) for p in programs]
        gaps = [gap * (size / (sum(sizes) or 1) + 1 / len(sizes)) / 2 for size in sizes]
        self._searches = {
            sign: [
                (RelaxedEndSearch if part.program.relaxed else EndSearch)(part, sign, own)
                for part, own in zip(self._parts, gaps, strict=True)
            ]
            for sign in signs
        }

    @property
    def columns(self) -> int:
        return sum(max(each.columns for each in part.relaxations) for part in self._parts)

    def end(self, sign: float) -> End:
        ends, start = [search.end for search in self._searches[sign]], sign * self._constant
        outer = sum((end.outer for end in ends), start)
        inners = [end.inner for end in ends if end.inner is not None]
        if len(inners) < len(ends):
            return End(outer)
        is_whole = all(end.point is not None for end in ends)
        point = {atom: p for end in ends for atom, p in (end.point or {}).items()}
        return End(outer, sum(inners, start), point=point if is_whole else None)

    def run(self, is_settled: Callable[[float, End], bool] = lambda *_: False) -> Iterator[None]:
        """Yields now and then, and at the end. An end that is settled gets no further round."""
        clock, due = self._schedule.clock, 0.0
        rows = zip(*self._searches.values(), strict=True)
        waiting = [(search.sign, search.steps()) for row in rows for search in row]
        while waiting:
            turn, waiting, self._schedule.searches = waiting, [], len(waiting)
            for sign, steps in turn:
                if next(steps, True) is None:
                    waiting.append((sign, steps))
                if not clock.left:
                    waiting = []
                    break
                if time.monotonic() > due:
                    yield
                    due = time.monotonic() + _REPORT_SECONDS
            settled = {sign for sign in self._searches if is_settled(sign, self.end(sign))}
            waiting = [(sign, steps) for sign, steps in waiting if sign not in settled]
        yield


def intervals(
    program: Program, method: Method, clock: Clock, extent: Callable[[], Range]
) -> Iterator[Interval]:
    """Ever better intervals. The objective is known to lie within `extent()`."""
    fraction = program.objective.as_fraction()
    if fraction and not fraction.signed:
        # The denominator's strict row would link all the parts. It is shown to be positive instead.
        rows = (
            r
            for r in program.rows
            if r.relation != ">" or r.polynomial.key != fraction.denominator.key
        )
        apart = replace(program, rows=tuple(rows))
        # No term of the two cancels, since the weight is irrational.
        both = replace(apart, objective=fraction.numerator + fraction.denominator.scaled(math.pi))
        if len(split(both)) > 2 and (yield from _ratios(apart, fraction, method, clock)):
            return
    total = SumSearch(program, method, clock, (1.0, -1.0), GAP)

    def is_settled(sign: float, end: End) -> bool:
        limit = sign * extent()[sign < 0]
        return end.inner is not None and end.inner - max(end.outer, limit) <= GAP

    for _ in total.run(is_settled):
        yield Interval(total.end(1.0), -total.end(-1.0), total.columns)


def _ratios(
    program: Program, fraction: Fraction, method: Method, clock: Clock
) -> Generator[Interval, None, bool]:
    """Dinkelbach's method, for a ratio of two sums over parts: `above - ratio * below` splits.

    Returns False, having yielded nothing, if the denominator may vanish.
    """
    above, below = fraction.numerator, fraction.denominator
    watching = replace(program, watched=(*program.watched, *contents([program.objective])[0]))
    total = SumSearch(replace(watching, objective=below), method, clock.share(3), (1.0,), GAP)

    for _ in total.run(lambda _, end: end.inner is not None and end.outer > end.inner / 4):
        pass
    floor, point = total.end(1.0).outer, total.end(1.0).point
    if floor < GAP or point is None:
        return False
    start, gap = ValueAt(point)(program.objective), GAP * floor / 2
    ends = {sign: End(inner=sign * start, point=point) for sign in (1.0, -1.0)}
    for sign, own in ((1.0, clock.share(2)), (-1.0, clock)):
        search = Dinkelbach(sign * start)
        for _ in search:
            ratio = float(search.ratios[0])
            excess = replace(watching, objective=above.scaled(sign) - below.scaled(ratio))
            step = SumSearch(excess, method, own, (1.0,), gap)
            # A step need not be finished once it has found a lower ratio.
            for _ in step.run(lambda _, end: (end.inner or 0.0) < -gap):
                end, found = ends[sign], step.end(1.0)
                value = sign * ValueAt(found.point)(program.objective) if found.point else ratio
                if value < ratio:
                    end = replace(end, inner=value, point=found.point)
                ends[sign] = replace(end, outer=max(end.outer, ratio + min(found.outer, 0) / floor))
                yield Interval(ends[1.0], -ends[-1.0], step.columns)
            if own.left and not ends[sign].is_sharp:
                search.offer(min(value, ratio), 1.0, gap)
    return True
