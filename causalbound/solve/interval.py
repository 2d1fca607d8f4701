"""What is known about the range of a query: proven limits outside, models inside."""

import math
from dataclasses import dataclass, replace

from causalbound.solve.points import Point
from causalbound.solve.polytope import Optimum, Polytope
from causalbound.tolerances import SAME, SHARP_WITHIN, ZERO_MASS

# An error of this share of a bound shows in none of the digits that are printed or compared.
_UNSEEN = SAME / 100


@dataclass(frozen=True)
class End:
    """The least value of something: no model is below `outer`, and one was found at `inner`."""

    outer: float = -math.inf
    inner: float | None = None
    # For a linear problem: the proof of `outer`, and the model that reaches `inner`. For a ratio
    # N / D the proof is that of `N - outer * D >= 0`. For an upper end both are of the negation.
    proof: Optimum | None = None
    witness: Optimum | None = None
    # Whose rows and arcs those two are numbered by.
    polytope: Polytope | None = None
    # For any problem: the probability of each atom in the model that reaches `inner`.
    point: Point | None = None

    def __neg__(self) -> "End":
        return replace(self, outer=0.0 - self.outer, inner=self.inner and -self.inner)

    @property
    def is_sharp(self) -> bool:
        inner = self.inner
        return inner is not None and (
            inner == self.outer or abs(inner - self.outer) <= SHARP_WITHIN
        )


@dataclass(frozen=True)
class Interval:
    """Both ends of a range. The upper is held as it is, not negated."""

    lower: End = End()
    upper: End = End(math.inf)
    # The size of the LPs that were solved.
    columns: int = 0
    # Why it may be wider than the truth.
    reasons: tuple[str, ...] = ()

    @staticmethod
    def point(value: float) -> "Interval":
        return Interval(End(value, value), End(value, value))

    @property
    def is_sharp(self) -> bool:
        return self.is_point or (self.lower.is_sharp and self.upper.is_sharp)

    @property
    def is_point(self) -> bool:
        """Whether the proven limits agree but for rounding."""
        low, high = self.lower.outer, self.upper.outer
        close = SAME * max(-low, high) + ZERO_MASS
        return math.isfinite(high - low) and high - low <= min(close, SHARP_WITHIN / 10)

    def within(self, low: float, high: float) -> "Interval":
        """Cut to a range that is known to hold, with ends in order that rounding had crossed."""
        least, most = (min(max(end.outer, low), high) for end in (self.lower, self.upper))
        least, most = sorted((least, most))

        def cut(end: End, outer: float) -> End:
            if end.inner is None:
                return replace(end, outer=outer)
            inner = min(max(end.inner, least), most)
            if not math.isclose(inner, end.inner, rel_tol=SHARP_WITHIN, abs_tol=SHARP_WITHIN):
                # What lies outside a proven range is no model, and must not make an end sharp.
                return replace(end, outer=outer, inner=None, witness=None, point=None)
            return replace(end, outer=outer, inner=inner)

        return replace(self, lower=cut(self.lower, least), upper=cut(self.upper, most))

    def without_models(self, reason: str) -> "Interval":
        """The outer bounds alone, for when the models found are those of a relaxation."""
        lower, upper = (
            replace(end, inner=None, witness=None, point=None) for end in (self.lower, self.upper)
        )
        had_models = self.lower.inner is not None or self.upper.inner is not None
        reasons = (*self.reasons, reason) if had_models or not self.reasons else self.reasons
        return Interval(lower, upper, self.columns, reasons)


def tidy(value: float, error: float) -> float:
    """A lower bound that is right to within `error`, without the digits that are rounding.

    An error that could show in the digits that we print widens the bound instead.
    """
    if error > _UNSEEN * max(1.0, abs(value)):
        return value - error
    if error == 0 or not math.isfinite(value):
        return value
    short = round(value, -math.ceil(math.log10(10 * error)))
    return short + 0.0 if abs(short - value) <= error else value
