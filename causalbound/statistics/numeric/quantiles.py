"""The bounds of a quantile, by inverting those of the distribution function."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from causalbound.errors import InvalidError
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Event,
    Mean,
    Number,
    Probability,
    Quantile,
    Quantity,
    Term,
    Threshold,
)
from causalbound.problem.extent import Range
from causalbound.problem.problem import Query, Statement
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End, Interval
from causalbound.statistics.answers import Confidence, Estimate
from causalbound.statistics.numeric.grids import Grids, KnotCache
from causalbound.statistics.numeric.on_knots import answer_on_knots
from causalbound.tolerances import SAME

if TYPE_CHECKING:
    from causalbound.statistics.numeric.analysis import NumericAnalysis

Conditions: TypeAlias = tuple[Statement, ...] | None
# An estimate or a limit is located to this part of the sampling error, and then rounded outwards.
_PRECISION = 1 / 8
# A share is taken to be below another if it is by this much: far more than an LP's tolerance.
_SHORT = 100 * SAME


class Inversion:
    """Searches the values that the quantile can take: the data, and the ends of the range."""

    def __init__(self, analysis: "NumericAnalysis", query: Query, quantile: Quantile) -> None:
        self.analysis, self.query, self.quantile = analysis, query, quantile
        self.variable = variable = analysis.problem.variables[quantile.term.variable]
        self._found: dict[Event, Estimate] = {}
        self.values, self._has_stated_means = np.array(variable.scores), False
        self.ends = float(self.values[0]), float(self.values[-1])
        if variable.numeric and variable.name in analysis.problem.covariates:
            message = f"{variable.name} is a covariate. Ask for its quantile in a spec of its own."
            raise InvalidError(message, query.where)
        if variable.numeric:
            # These knots hold every threshold, with those of the open ends beyond them all.
            read = Arithmetic("+", Mean(Term(variable.name)), Probability(quantile.given))
            reduction = analysis.grids(self._asking(read)).reduction
            outcome = reduction.outcomes[variable.name]
            self._has_stated_means = any(map(reduction.degree, reduction.problem.statements))
            self.values = np.union1d(outcome.values.distinct, outcome.knots(2).values)
            self.ends = variable.numeric.low, variable.numeric.high

    def answer(self, clock: Clock) -> tuple[Estimate, tuple[Conditions, Conditions]]:
        """The estimate, and for each end the statement that makes a model reach it."""
        self._clock, last = clock, len(self.values) - 1
        first = self._share(last // 2)
        short = self._search(lambda k: self._share(k).interval.upper.outer, -1, last)[0]
        upper = self._search(lambda k: self._share(k).interval.lower.outer, short, last)[1]
        lower = self._lower(short, lambda k: self._share(k, "<").interval.upper.outer)
        tried, is_exact = self._found.values(), self._is_exact
        is_identified = upper - short <= 2 * self._near and all(each.identified for each in tried)
        if is_identified and not is_exact and short >= 0 and upper < last:
            lower = upper = (short + upper + 1) // 2
        conditions = self._reaching(lower, upper) if is_exact else (None, None)
        low, high = (
            End(end, end if own else None)
            for end, own in zip(self._values(lower, upper), conditions, strict=True)
        )
        reasons = (reason for each in tried for reason in each.interval.reasons)
        has_limits = self.analysis.options.level or not is_exact
        found = Estimate(
            interval=Interval(low, high, reasons=tuple(dict.fromkeys(reasons))),
            estimator="plug-in" if is_exact else "cross-fit",
            identified=low.outer == high.outer and (is_exact or is_identified),
            confidence=self._limits(lower, upper) if has_limits else None,
            adjustment=first.adjustment,
            resolution=max(each.resolution or 0 for each in tried) or None,
            notes=first.notes,
        )
        return found, conditions

    @property
    def _is_exact(self) -> bool:
        return all(each.estimator == "plug-in" for each in self._found.values())

    @property
    def _near(self) -> int:
        """To within how many values an end is located."""
        return 1 if self._is_exact else math.ceil(_PRECISION * math.sqrt(len(self.values)))

    def _search(
        self, share: Callable[[int], float], before: int, after: int, near: float = 0
    ) -> tuple[int, int]:
        """Two values close together. The share is short at the first, and not at the second."""
        wanted, shares, tries = self.quantile.share - SAME, [0.0, 1.0], 0
        while after - before > max(near, self._near) and self._clock.left:
            # A distribution function is nearly linear in the ranks. Halving is the safeguard.
            part = (wanted - shares[0]) / (shares[1] - shares[0]) if tries % 3 < 2 else 0.5
            middle = min(max(before + round(part * (after - before)), before + 1), after - 1)
            found, tries = share(middle), tries + 1
            shares[found >= wanted] = found
            before, after = (before, middle) if found >= wanted else (middle, after)
        return before, after

    def _lower(self, short: int, share_below: Callable[[int], float]) -> int:
        """The lower end, given a value up to which the share is surely short.

        It is the next value, unless units between the two can make up the share.
        """
        if short < 0 or not self.variable.numeric:
            return short + 1
        return short + (share_below(short + 1) < self.quantile.share - SAME)

    def _reaching(self, lower: int, upper: int) -> tuple[Conditions, Conditions]:
        share, query = self.quantile.share, self.query
        most = self._share(lower).interval.upper.inner
        least = self._share(upper, "<").interval.lower.inner
        enough = Statement(query.text, query.where, self._below(lower, "<="), ">=", Number(share))
        short = replace(
            enough, left=self._below(upper, "<"), relation="<=", right=Number(share - _SHORT)
        )
        # A statement on a mean may hold back an end that passes the last knot.
        low, high = (
            math.isfinite(end) or not self._has_stated_means for end in self._values(lower, upper)
        )
        return (
            (enough,) if low and most is not None and most >= share - SAME else None,
            (short,) if high and least is not None and least < share - SAME else None,
        )

    def _limits(self, lower: int, upper: int) -> Confidence:
        """The values beyond which the limits of the distribution function exclude the share."""
        last, wanted = len(self.values) - 1, self.quantile.share - SAME

        def limits(rank: int, relation: Literal["<", "<="] = "<=") -> Confidence:
            found = self._share(rank, relation, with_limits=True).confidence
            assert found
            return found

        # Sampling error moves a quantile by about the root of the number of values.
        down = up = math.ceil(math.sqrt(last))
        while lower - down >= 0 and limits(lower - down).upper >= wanted:
            down *= 2
        while upper + up < last and limits(upper + up).lower < wanted:
            up *= 2
        first, end = max(lower - down, -1), min(upper + up, last)
        short = self._search(lambda k: limits(k).upper, first, lower, _PRECISION * down)[0]
        high = self._search(lambda k: limits(k).lower, upper - 1, end, _PRECISION * up)[1]
        low = self._lower(short, lambda rank: limits(rank, "<").upper)
        return Confidence(*self._values(low, high), limits(min(high, last - 1)).method)

    def _values(self, lower: int, upper: int) -> Range:
        """The numbers at two ranks. Only the outward side of an open end's knot is infinite."""
        low = float(self.values[lower]) if lower else self.ends[0]
        return low, float(self.values[upper]) if upper < len(self.values) - 1 else self.ends[1]

    def _share(
        self, rank: int, relation: Literal["<", "<="] = "<=", with_limits: bool = False
    ) -> Estimate:
        """The bounds on the share of units up to one of the values.

        Once one share is cross-fitted all are, and they try no finer grids, which take long.
        """
        below, analysis = self._below(rank, relation), self.analysis
        found = self._found.get(below.event)
        if found is None or (with_limits and not found.confidence):
            options = analysis.options if with_limits else replace(analysis.options, level=None)
            options = options if self._is_exact else replace(options, estimator="cross-fit")
            cache = KnotCache(analysis.shared)
            grids = Grids(analysis.problem, self._asking(below), options, cache)
            grids.tries_finer = options.estimator == "plug-in"
            found = self._found[below.event] = answer_on_knots(grids, self._clock)
        return found

    def _below(self, rank: int, relation: Literal["<", "<="]) -> Probability:
        term, given = self.quantile.term, self.quantile.given
        if self.variable.numeric:
            return Probability(Threshold(term, relation, float(self.values[rank])), given)
        return Probability(Compare(term, relation, rank), given)

    def _asking(self, quantity: Quantity) -> Query:
        return replace(self.query, quantity=quantity)
