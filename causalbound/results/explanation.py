"""What `bound --explain` adds."""

from dataclasses import dataclass
from typing import TypeAlias

# The label that each of some responses has.
Event: TypeAlias = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Response:
    """What a variable would be at these labels of all its parents."""

    # None for the way in which an incomplete row of data is completed.
    variable: str | None
    parents: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Weighted:
    event: Event
    weight: float


@dataclass(frozen=True, kw_only=True)
class Constraint:
    """In every model that fits, the weighted sum of probabilities stands so to `value`."""

    source: str
    terms: tuple[Weighted, ...]
    relation: str
    value: float
    multiplier: float


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """For a lower end, and with `<=` for an upper one, every unit that is not excluded has

        numerator - bound * denominator >= constant + sum of multiplier * terms.

    Without a denominator its part is left out. The empty event is sure.
    """

    numerator: tuple[Weighted, ...]
    denominator: tuple[Weighted, ...] | None
    constraints: tuple[Constraint, ...]
    constant: float
    excluded: tuple[Event, ...]


@dataclass(frozen=True, kw_only=True)
class StratumTerm:
    """What each of some strata adds to a proof, per unit of its share of the population."""

    # In probabilities that are given the stratum.
    term: str
    strata: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Proof:
    """`quantity relation expression` in every model that fits."""

    # The query, or for a ratio its numerator less the bound times its denominator.
    quantity: str
    relation: str
    expression: str
    # The same for reading, with rounded coefficients, and with what lies within strata apart.
    summary: str
    strata: tuple[StratumTerm, ...] = ()
    latex: str
    is_ratio: bool = False
    # The expression at the data: the bound, or zero for a ratio.
    value: float
    # It holds whatever the data. Otherwise some of its numbers come from these data.
    general: bool
    # None if no LP was solved, or if its events are too many to list.
    certificate: Certificate | None = None


@dataclass(frozen=True, kw_only=True)
class Types:
    """Response types whose weights sum to one. A response that one leaves out may be anything."""

    types: tuple[Weighted, ...]
    # Each type of a large table lists only the responses that differ from those before it.
    incremental: bool = False


@dataclass(frozen=True, kw_only=True)
class Witness:
    """A model that fits. A unit draws one type from each table, independently."""

    # The query in this model.
    value: float
    tables: tuple[Types, ...]
    # A condition has no mass in it, so it is only the limit of models that fit.
    limit: bool = False


@dataclass(frozen=True, kw_only=True)
class Role:
    """What one assumption or statement does for an end. None where that could not be settled."""

    assumption: str
    binds: bool | None
    # The end with this one alone dropped. It may be infinite, and is None for a numeric outcome.
    without: float | None


@dataclass(frozen=True, kw_only=True)
class Reason:
    bound: float
    proof: Proof | None
    witness: Witness | None
    assumptions: tuple[Role, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    lower: Reason
    upper: Reason
    # The ends meet, and share one equation and one witness.
    is_point: bool
    # The meaning of each name in an event.
    responses: dict[str, Response]
    # The data were moved onto the model, and the proofs and witnesses are of the moved data.
    fitted: bool
    notes: tuple[str, ...]
