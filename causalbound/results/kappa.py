"""The result of `kappa`."""

from dataclasses import dataclass

from causalbound.results.base import Answer, Result


@dataclass(frozen=True, kw_only=True)
class Hedge:
    """Two nested C-forests, of which only the larger holds a treatment."""

    forest: tuple[str, ...]
    subforest: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """One of several expressions that agree when the data fit the graph."""

    # How it was found, such as "back door".
    form: str
    expression: str
    # Why the data give it no value.
    message: str | None = None
    value: float | None = None
    kappa: float | None = None
    sensitivity: float | None = None
    variance_bound: float | None = None
    standard_error: float | None = None
    relative_error: float | None = None


@dataclass(frozen=True, kw_only=True)
class Influence:
    """A cell over the variables that the expression reads, and its share of kappa."""

    cell: str
    # The table that it is a cell of, and its probability within its stratum there.
    table: str
    probability: float
    share: float


@dataclass(frozen=True, kw_only=True)
class TableShare:
    """A table that the expression reads, and its part in the error."""

    table: str
    # Its share of kappa, and its share of the sampling variance.
    share: float | None
    variance_share: float | None = None


@dataclass(frozen=True, kw_only=True)
class Kappa(Answer):
    """An identified query and its conditioning. What is relative is None when the value is zero."""

    # True with an expression in the spec's tables, false with a proof, and otherwise None.
    identifiable: bool | None = None
    hedge: Hedge | None = None
    # The query's values in two models that fit the information, which prove that it is open.
    two_models: tuple[float, float] | None = None
    form: str | None = None
    expression: str | None = None
    latex: str | None = None
    value: float | None = None
    # Theorem 5.
    kappa: float | None = None
    # Kappa times the absolute value.
    sensitivity: float | None = None
    digits_lost: float | None = None
    # Corollary 11, Lemma 3 and Theorem 4.
    variance_bound: float | None = None
    rule_bound: float | None = None
    component_bound: int | None = None
    # By the delta method, for a sample.
    standard_error: float | None = None
    relative_error: float | None = None
    # Remark 2: the kappa of the vector that this query is one entry of.
    vector_kappa: float | None = None
    tables: tuple[TableShare, ...] | None = None
    cells: tuple[Influence, ...] | None = None
    # This expression and its equivalents, lowest kappa first.
    alternatives: tuple[Alternative, ...] | None = None
    # Positions in `alternatives`.
    best_conditioned: int | None = None
    best_estimated: int | None = None


@dataclass(frozen=True, kw_only=True)
class KappaResult(Result[Kappa]):
    pass
