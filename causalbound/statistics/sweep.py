"""Sensitivity: the bounds across the values of one parameter, and where the conclusion breaks."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from causalbound.errors import (
    CausalboundError,
    FalsifiedError,
    InvalidError,
    Location,
    TooLargeError,
)
from causalbound.model.evidence import Evidence, gather
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.results.bound import Swept
from causalbound.solve.clock import Clock
from causalbound.statistics.fit import Fitted

_MAX_STEPS = 40


@dataclass(frozen=True)
class Sweep:
    points: tuple[Swept, ...]
    breakdown: float | None


class Sweeper:
    """The tables are compiled once, and each value is fitted once for all queries."""

    def __init__(
        self, problem: Problem, name: str, values: Sequence[float], fit: Callable[..., Fitted]
    ) -> None:
        if name not in problem.parameters:
            raise InvalidError(
                f"there is no parameter {name!r} to sweep; the spec's `parameters` has "
                f"{', '.join(problem.parameters) or 'none'}",
                Location(problem.source),
            )
        self.problem, self.name, self._fit = problem, name, fit
        self.values = list(map(float, values))
        self._models: dict[float, Fitted | None] = {}

    def has_model(self, clock: Clock) -> bool:
        return any(self._model(value, clock) for value in self.values)

    def sweep(self, query: Query, null: float, clock: Clock) -> Sweep:
        """`null` is the query's value under no effect."""
        jobs = len(self.values) + 2
        points = [self._at(query, v, clock.share(jobs - k)) for k, v in enumerate(self.values)]
        return Sweep(tuple(points), self._breakdown(query, points, null, clock))

    def _model(self, value: float, clock: Clock) -> Fitted | None:
        if value not in self._models:
            try:
                self._models[value] = self._fit(self._with(value), clock=clock)
            except FalsifiedError:
                self._models[value] = None
        return self._models[value]

    def _with(self, value: float) -> Evidence | Problem:
        if self._evidence:
            return self._evidence.at({self.name: value})
        return replace(self.problem, parameters={**self.problem.parameters, self.name: value})

    @cached_property
    def _evidence(self) -> Evidence | None:
        """None if the tables are too large to compile, when only ID can answer."""
        with suppress(TooLargeError):
            return gather(self.problem)
        return None

    def _at(self, query: Query, value: float, clock: Clock) -> Swept:
        if (model := self._model(value, clock)) is None:
            return Swept(value=value)
        try:
            found = plan(model, query).bounds(clock)
        except CausalboundError as error:
            if error.status.exit_code > 3:
                raise
            return Swept(value=value)
        found = found.within(*extent(query.quantity, model.observed))
        lower, upper = found.lower.outer, found.upper.outer
        return Swept(
            value=value, lower=lower, upper=upper, sharp=found.is_sharp, fitted=model.fit.fitted
        )

    def _breakdown(
        self, query: Query, points: list[Swept], null: float, clock: Clock
    ) -> float | None:
        """The first value at which the interval holds no effect, refined between two steps."""
        first = next((point for point in points if point.lower is not None), None)
        is_above = first is not None and first.lower is not None and first.lower > null

        def margin(point: Swept) -> float:
            """How far the interval is from no effect, on the side where it started."""
            if point.lower is None or point.upper is None:
                return math.inf
            return point.lower - null if is_above else null - point.upper

        step = next((k for k, point in enumerate(points) if margin(point) <= 1e-12), None)
        if not step:
            return None if step is None else points[0].value
        before, after = points[step - 1], points[step]
        close = 1e-7 * abs(after.value - before.value)
        for attempt in range(_MAX_STEPS):
            if abs(after.value - before.value) <= close or not clock.left:
                break
            # Bounds are mostly piecewise linear, so the chord soon hits; halving is the safeguard.
            drop = margin(before) - margin(after)
            share = margin(before) / drop if attempt % 2 == 0 and math.isfinite(drop) else 0.5
            value = before.value + min(max(share, 1e-7), 1 - 1e-7) * (after.value - before.value)
            middle = self._at(query, value, clock.share(4))
            before, after = (before, middle) if margin(middle) <= 1e-12 else (middle, after)
        return after.value
