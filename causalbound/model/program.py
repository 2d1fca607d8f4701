"""An optimisation problem over the probabilities of atoms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from causalbound.model.entries import Atom, Entries
from causalbound.model.facts import Fact, Imputed, Stratum
from causalbound.model.polynomial import ONE, ZERO, Polynomial, contents
from causalbound.problem.problem import Assumption, Query, Statement


@dataclass(frozen=True)
class Independence:
    """Two sets of variables in one district whose responses share no latent."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    # The row is one of many products, one for each joint response; a few coarser ones come with it.
    is_fine: bool = False


Origin: TypeAlias = Fact | Imputed | Stratum | Statement | Assumption | Independence | Query


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    """`polynomial relation 0`. A strict row is checked apart; bounds are limits towards it."""

    polynomial: Polynomial
    relation: Literal["=", "<=", ">=", ">"]
    origin: Origin | None
    # What the user's relation was multiplied by; a residual counts relative to it.
    denominator: Polynomial = ONE

    def rewritten(self, polynomial: Polynomial, denominator: Polynomial) -> "Row":
        """The row from its two parts with values put in. A ratio's denominator is cleared."""
        if denominator.is_zero:
            return Row(ZERO, self.relation, self.origin)
        if (fraction := polynomial.as_fraction()) and not fraction.signed:
            polynomial, denominator = fraction.numerator, fraction.denominator
        return Row(polynomial, self.relation, self.origin, denominator)


@dataclass(frozen=True, eq=False)
class Program:
    entries: Entries
    objective: Polynomial = ZERO
    rows: tuple[Row, ...] = ()
    # Atoms that no unit has.
    forbidden: Mapping[Atom, Assumption] = field(default_factory=dict)
    # The districts whose rows say less than their latents imply.
    relaxed: tuple[tuple[str, ...], ...] = ()
    # More atoms whose probabilities a solution must give.
    watched: tuple[Atom, ...] = ()

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        below = (row.denominator for row in self.rows if row.denominator is not ONE)
        return [self.objective, *(row.polynomial for row in self.rows), *below]

    @cached_property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys([*contents(self.polynomials)[0], *self.watched]))

    @cached_property
    def linear_rows(self) -> tuple[Row, ...]:
        return tuple(r for r in self.rows if r.relation != ">" and r.polynomial.is_linear)

    @cached_property
    def nonlinear_rows(self) -> tuple[Row, ...]:
        return tuple(r for r in self.rows if r.relation != ">" and not r.polynomial.is_linear)

    @cached_property
    def strict_rows(self) -> tuple[Row, ...]:
        rows: dict[Hashable, Row] = {}
        for row in self.rows:
            if row.relation == ">":
                rows.setdefault(row.polynomial.key, row)
        return tuple(rows.values())

    @property
    def origins(self) -> list[Origin | None]:
        """Where the constraints come from."""
        return [*(row.origin for row in self.rows if row.relation != ">"), *self.forbidden.values()]

    @property
    def is_linear(self) -> bool:
        """Whether the rows are linear, and the objective linear or one ratio of linear forms."""
        fraction = self.objective.as_fraction()
        parts = [fraction.numerator, fraction.denominator] if fraction else [self.objective]
        return not self.nonlinear_rows and all(part.is_linear for part in parts)

    @property
    def is_exact_lp(self) -> bool:
        """Whether an LP gives the range itself, and not that of a relaxation."""
        return self.is_linear and not self.relaxed
