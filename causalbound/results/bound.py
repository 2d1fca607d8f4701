"""The result of `bound`."""

from dataclasses import dataclass

from causalbound.results.base import Answer, Result
from causalbound.results.comparison import Comparison
from causalbound.results.explanation import Explanation


@dataclass(frozen=True, kw_only=True)
class Fit:
    """How the data and the model met."""

    # The data had to be moved onto the model.
    fitted: bool = False
    # Every constraint of the model was checked.
    complete: bool = True
    p_value: float | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Swept:
    """The bounds at one value of a parameter; None where no model fits, or the query has none."""

    value: float
    lower: float | None = None
    upper: float | None = None
    sharp: bool | None = None
    # The data had to be moved onto the model at this value.
    fitted: bool | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None


@dataclass(frozen=True, kw_only=True)
class Regression:
    """How one variable's law given the covariates was learned, and its fit on held-out units."""

    variable: str
    # Each learner's weight in the stack.
    learners: dict[str, float]
    # The share of the loss of a model without covariates that the stack removes.
    explained: float


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """The fitted probabilities of one variable's levels, across the units."""

    variable: str
    least: float
    greatest: float
    # The units for which some level is nearly impossible.
    nearly_impossible: int


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """What a cross-fitted answer conditions on, and what its interval rests on."""

    covariates: tuple[str, ...]
    regressions: tuple[Regression, ...] = ()
    overlap: tuple[Overlap, ...] = ()
    assumes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Bound(Answer):
    """An interval that holds the query in every model that fits. An end may be infinite."""

    lower: float | None = None
    upper: float | None = None
    # Models that fit come within 1e-6 of both ends, or the query is identified.
    sharp: bool | None = None
    identified: bool | None = None
    # "plug-in" takes the table as the population; "cross-fit" estimates valid bounds.
    estimator: str | None = None
    adjustment: Adjustment | None = None
    # For a numeric outcome: the number of levels that it was put on, unless the ends are exact.
    resolution: int | None = None
    # The widest interval that models were found for.
    inner: tuple[float, float] | None = None
    # The value that means no effect: 1 for a ratio of risks or odds, and mostly 0.
    no_effect: float = 0.0
    method: str | None = None
    columns: int | None = None
    # An interval that covers the whole identified interval with the confidence that was asked for.
    ci_lower: float | None = None
    ci_upper: float | None = None
    ci_method: str | None = None
    # The condition number of the ID expression, or else those of the two bounds.
    kappa: float | None = None
    kappa_lower: float | None = None
    kappa_upper: float | None = None
    sweep: tuple[Swept, ...] | None = None
    # The value of the swept parameter at which the interval first includes no effect.
    breakdown: float | None = None
    # Where that value could not be proven: two values that it lies between.
    breakdown_bracket: tuple[float, float] | None = None
    # The value at which the confidence interval first includes no effect.
    ci_breakdown: float | None = None
    compare: Comparison | None = None
    explain: Explanation | None = None


@dataclass(frozen=True, kw_only=True)
class BoundResult(Result[Bound]):
    fit: Fit | None = None
    ci_level: float | None = None
    # The parameter that was swept.
    swept: str | None = None
    # Ctrl-C cut the search short; the bounds are still valid.
    interrupted: bool = False
