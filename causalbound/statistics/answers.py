"""What an analysis is asked with, and what it answers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from causalbound.domains import Method
from causalbound.problem.problem import Query
from causalbound.results.base import Progress
from causalbound.results.bound import Adjustment, Fit
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import Report
from causalbound.statistics.fit import Fitted

Estimator: TypeAlias = Literal["auto", "plug-in", "cross-fit"]
# The level of a confidence interval that is needed although none was asked for.
DEFAULT_LEVEL = 0.95


@dataclass(frozen=True)
class Options:
    method: Method = "diagram"
    significance: float = 0.01
    seed: int = 0
    estimator: Estimator = "auto"
    # "auto", "linear", "boosting", or scikit-learn estimators.
    learner: Any = "auto"
    # The level of the confidence interval, if one is asked for. Cross-fitting always gives one.
    level: float | None = None
    progress: Callable[[Progress], None] = lambda _: None
    # The regressions fitted so far, which every analysis with these options shares.
    regressions: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Confidence:
    """Limits that cover the whole identified interval."""

    lower: float
    upper: float
    method: str


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A query's bounds. Cross-fitted ends have no model that reaches them, unless identified."""

    interval: Interval
    estimator: Literal["plug-in", "cross-fit"]
    identified: bool
    confidence: Confidence | None = None
    adjustment: Adjustment | None = None
    resolution: int | None = None
    notes: tuple[str, ...] = ()
    # The fit and the query that the plug-in solved, for proofs and condition numbers.
    solved: tuple[Fitted, Query] | None = None
    # Solves again in a form that suits proofs and condition numbers, if this one does not.
    for_proofs: Callable[[Clock], "Estimate"] | None = None


class Analyst(Protocol):
    """Answers the queries of one problem."""

    def check(self, clock: Clock) -> Fit:
        """How the data meet the model. Raises FalsifiedError if they refute it."""

    def answer(self, query: Query, clock: Clock, report: Report = None) -> Estimate:
        """`report` hears the bounds that are proven on the way."""

    def at(self, parameters: Mapping[str, float]) -> "Analyst":
        """The same with other values of some parameters, sharing all that they do not change."""
