"""What the results of all commands have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from causalbound.errors import Status
from causalbound.results import records

if TYPE_CHECKING:
    import pandas

    from causalbound.problem.graph import Graph
    from causalbound.problem.problem import Assumption, Statement

# The metadata of a field that is for Python and for plots.
NOT_IN_JSON = {"json": False}


@dataclass(frozen=True)
class Progress:
    """How far a long job that has no answer yet has come."""

    stage: str
    share: float


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The outcome of one query. Without an answer, `message` says why and other fields are None."""

    name: str
    query: str
    # The scenario that it is answered under, which also ends its name.
    scenario: str | None = None
    status: Status = Status.OK
    message: str | None = None
    # What a reader must know to use the answer, in whole sentences.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Levels:
    """A variable's levels as they were understood."""

    variable: str
    labels: tuple[str, ...]
    cuts: tuple[float, ...]
    declared: bool
    # For a numeric variable, which has no labels: the least and the greatest value in the data.
    seen: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    """One table of data. `n` is None for exact probabilities."""

    distribution: str
    n: float | None
    # Under survey weights, where `n` is the effective size: the units that were sampled.
    units: float | None = None
    clusters: int | None = None
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What the answers rest on."""

    model: str
    levels: tuple[Levels, ...]
    studies: tuple[Study, ...]
    assumptions: tuple[str, ...]
    parameters: dict[str, float]
    graph: "Graph | None" = field(default=None, metadata=NOT_IN_JSON)
    covariates: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class Check:
    """A line of `expect`, and what the field held."""

    expect: str
    got: float | None
    passed: bool


@dataclass(frozen=True, kw_only=True)
class ScenarioOutcome:
    """A scenario's own assumptions, and how the spec fared under them apart from its queries."""

    name: str
    assumptions: tuple[str, ...]
    status: Status = Status.OK
    message: str | None = None
    # The fields that the command adds to a result, such as `fit`, under this scenario.
    details: dict[str, Any] = field(default_factory=dict)


A = TypeVar("A", bound=Answer, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Result(Generic[A]):
    """The outcome of one spec. `status` is the worst of its queries and checks."""

    spec: str = "<spec>"
    name: str | None = None
    status: Status = Status.OK
    message: str | None = None
    queries: tuple[A, ...] = ()
    inputs: Inputs | None = None
    scenarios: tuple[ScenarioOutcome, ...] = ()
    checks: tuple[Check, ...] = ()

    def __getitem__(self, name: str) -> A:
        return {answer.name: answer for answer in self.queries}[name]

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each query, with the columns of `--csv`. It needs pandas."""
        import pandas

        rows = list(records.rows(records.nested(self)))
        return pandas.DataFrame(rows, columns=records.columns(rows))

    def _repr_html_(self) -> str:
        return records.notebook_view(records.nested(self))


def texts(facts: Iterable["Assumption | Statement"]) -> tuple[str, ...]:
    """The lines that state these facts. A line that stands for many of them comes once."""
    return tuple(dict.fromkeys(fact.text for fact in facts))


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=lambda status: status.severity, default=Status.OK)
