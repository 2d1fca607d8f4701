"""The bounds of one linear or linear-fractional program at many draws of its coefficients."""

from collections.abc import Mapping

import numpy as np

from causalbound.arrays import Floats
from causalbound.model.program import Program
from causalbound.model.scalars import Circuit
from causalbound.problem.table import Table
from causalbound.solve.check import Draws
from causalbound.solve.clock import Clock
from causalbound.solve.dinkelbach import Dinkelbach
from causalbound.solve.layout import BATCH, Layout
from causalbound.tolerances import SAME, ZERO_MASS

# A mass that is zero, as a point from an inverted basis may give it.
_ZERO = 10 * ZERO_MASS


class Bulk:
    """A program's range as a function of its tables and parameters.

    Compile the program at data with mass in every cell that any draw has: a zero stays a zero.
    """

    def __init__(self, program: Program) -> None:
        fraction = program.objective.as_fraction()
        goals = [fraction.numerator, fraction.denominator] if fraction else [program.objective]
        self._layout = layout = Layout(program, goals) if program.atoms else None
        self._circuit = layout.circuit if layout else Circuit([program.objective.constant])
        self._batch = BATCH // (layout.size if layout else len(self._circuit.nodes) + 1) + 1

    def ranges(
        self,
        weights: Mapping[Table, Floats] | None = None,
        parameters: Mapping[str, float | Floats] | None = None,
        clock: Clock | None = None,
    ) -> tuple[Floats, Floats]:
        """The lower and upper bounds, at inputs whose last axis is of draws.

        They are sharp. Both are NaN for a draw that no model fits, at which the query is undefined,
        or whose solution failed the check.
        """
        weights, parameters = weights or {}, parameters or {}
        count = max(
            np.shape(v)[-1] for v in (*weights.values(), *parameters.values()) if np.ndim(v)
        )
        ends = np.full((2, count), np.nan)
        for start in range(0, count, self._batch):
            part = slice(start, start + self._batch)
            numbers = self._circuit.evaluate(
                {table: drawn[:, part] for table, drawn in weights.items()},
                {k: np.broadcast_to(drawn, count)[part] for k, drawn in parameters.items()},
            )
            finite = np.flatnonzero(np.isfinite(numbers).all(axis=0))
            if len(finite):
                ends[:, start + finite] = self._ranges(numbers[:, finite], clock or Clock())
        ends[:, np.isnan(ends).any(axis=0)] = np.nan
        return ends[0], ends[1]

    def _ranges(self, numbers: Floats, clock: Clock) -> tuple[Floats, Floats]:
        if not self._layout:
            return numbers[0], numbers[0]
        lp, (above, *below) = self._layout.at(numbers)
        if not below:
            return self._least(lp, above, clock)[0], -self._least(lp, -above, clock)[0]
        return self._ratio_range(lp, above, below[0], clock)

    def _least(self, lp: Draws, form: Floats, clock: Clock) -> tuple[Floats, Floats]:
        """The minimum or NaN, and the flow that reaches it followed by a 1."""
        assert self._layout
        found = self._layout.blocks.minimize(lp, form, clock)
        bounds = np.where(found.is_tight, found.bounds, np.nan)
        return bounds, np.vstack([found.points, np.ones(form.shape[1])])

    def _ratio_range(
        self, lp: Draws, above: Floats, below: Floats, clock: Clock
    ) -> tuple[Floats, Floats]:
        """The least and the greatest value of `above / below` at each draw."""
        (least, at_least), (most, at_most) = (self._least(lp, f, clock) for f in (below, -below))
        is_positive, is_negative = -most > _ZERO, least < -_ZERO
        sign, start = np.where(is_negative, -1.0, 1.0), np.where(is_negative, at_least, at_most)
        is_positive &= ~np.isnan(least)
        is_negative &= ~np.isnan(most)
        # A denominator of either sign leaves only the trivial bounds.
        lower = np.where(is_positive & is_negative, -np.inf, np.nan)
        upper, some = -lower, np.flatnonzero(is_positive != is_negative)
        lp, above, below = lp.at(some), (sign * above)[:, some], (sign * below)[:, some]
        lower[some] = self._least_ratio(lp, above, below, start[:, some], clock)
        upper[some] = -self._least_ratio(lp, -above, below, start[:, some], clock)
        return lower, upper

    def _least_ratio(
        self, lp: Draws, above: Floats, below: Floats, start: Floats, clock: Clock
    ) -> Floats:
        """The least of `above / below` at each draw, from a model in which `below` has mass."""
        mass = (below * start).sum(axis=0)
        search = Dinkelbach((above * start).sum(axis=0) / np.where(mass > 0, mass, 1.0))
        is_proven = np.zeros(len(mass), dtype=bool)
        for draws in search:
            top, bottom, ratios = above[:, draws], below[:, draws], search.ratios[draws]
            bound, point = self._least(lp.at(draws), top - ratios * bottom, clock)
            value = np.where(np.isnan(bound), np.nan, (top * point).sum(axis=0))
            mass = (bottom * point).sum(axis=0)
            search.offer(value, mass * (mass > _ZERO), 10 * _ZERO * (1 + np.abs(ratios)))
            size = (np.abs(top) + np.abs(ratios * bottom)).max(axis=0)
            is_proven[draws] = ~(bound < -SAME * size)
        return np.where(is_proven, search.ratios, -np.inf)
