"""What one table says about the model, as equations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

from causalbound.model.polynomial import Polynomial
from causalbound.model.scalars import Number
from causalbound.problem.expression import And, Arithmetic, Compare, Probability, Quantity, Term
from causalbound.problem.table import Table

# Columns of a table: some outcomes, and those that they are conditioned on.
Block: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True, eq=False, slots=True)
class Fact:
    """`event / given = value`. The likelihood is the product of `(event / given) ** weight`."""

    event: Polynomial
    given: Polynomial
    value: Number
    # The table's weight that falls on this fact; zero if it falls on finer ones instead.
    weight: float
    # Other facts add up to this one, so it needs no row.
    is_implied: bool
    table: Table
    # The value is the product of these conditional probabilities, at the levels of `cell`.
    blocks: tuple[Block, ...]
    cell: Sequence[int]

    @property
    def column(self) -> int:
        """The last outcome, which in a table that factors is that of the fact's step."""
        # A row whose outcomes are all missing shows none, and counts with the table's last.
        shown = self.blocks[-1][0]
        return shown[-1] if shown else len(self.cell) - 1

    @property
    def expression(self) -> Quantity:
        """The value in the table's own terms."""
        factors: list[Quantity] = [
            Probability(cell_event(self.table, self.cell, a), cell_event(self.table, self.cell, b))
            for a, b in self.blocks
        ]
        return reduce(lambda left, right: Arithmetic("*", left, right), factors)


@dataclass(frozen=True, eq=False, slots=True)
class Imputed:
    """`event / given = mass / total` for a cell of a table that has missing cells.

    `mass` and `total` are the shares of the table in the cell and in its stratum, which depend on
    how the incomplete rows are completed.
    """

    event: Polynomial
    given: Polynomial
    mass: Polynomial
    total: Polynomial
    table: Table
    cell: Sequence[int]
    # The other factors of the stratum's probability, which cancel out of `event / given`.
    cancelled: tuple[Polynomial, ...]
    # What follows for a response of one variable, where no incomplete row has the cell's others.
    consequences: tuple[Fact, ...] = ()


@dataclass(frozen=True, eq=False, slots=True)
class Stratum:
    """A table has rows here, so this probability is not zero."""

    probability: Polynomial
    table: Table


def cell_event(table: Table, cell: Sequence[int], columns: Sequence[int]) -> And:
    """The event that these columns are as in the cell, within the cell's arm."""
    arms = dict(zip(table.arms, cell, strict=False))

    def in_arm(term: Term) -> Term:
        own = {name: in_arm(to) if isinstance(to, Term) else to for name, to in term.settings}
        return replace(term, settings=tuple(sorted({**arms, **own}.items())))

    terms = table.columns
    return And(tuple(Compare(in_arm(terms[k]), "=", cell[k]) for k in columns if k >= len(arms)))
