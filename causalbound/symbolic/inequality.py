"""A proof's inequality in the user's terms: exact for pasting back, and shortened for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.model.facts import Fact, cell_event
from causalbound.problem.expression import Expression, Number, Quantity, Term
from causalbound.problem.latex import LatexNotation
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import Table
from causalbound.problem.text import Notation
from causalbound.problem.variable import Variable
from causalbound.results.explanation import Proof, StratumTerm
from causalbound.symbolic.writer import ONE, signed_sum

# The significant digits of a coefficient that is shown.
SHOWN_DIGITS = 4

# Cells of the tables, each after its multiplier.
WeightedCells: TypeAlias = Sequence[tuple[float, Fact]]


class RoundingNotation(Notation):
    """Rounds coefficients for reading. A number in an event stays as it is."""

    def write(self, item: Expression) -> str:
        return super().write(Number(_rounded(item.value)) if isinstance(item, Number) else item)


class RoundingLatexNotation(RoundingNotation, LatexNotation):
    pass


@dataclass(frozen=True)
class Inequality:
    # Text stands for a quantity that is clearer as the user wrote it.
    left: Quantity | str
    relation: str
    right: Quantity

    def proof(self, variables: Mapping[str, Variable], value: float, is_general: bool) -> Proof:
        """The proof that states it, where `value` is its right side at the data."""
        plain = Notation(variables, tight=True)
        return Proof(
            quantity=self.left if isinstance(self.left, str) else plain.write(self.left),
            relation=self.relation,
            expression=plain.write(self.right),
            summary=self.written(RoundingNotation(variables, tight=True)),
            latex=self.written(RoundingLatexNotation(variables)),
            value=value,
            general=is_general,
        )

    def written(self, notation: Notation) -> str:
        if not isinstance(left := self.left, str):
            left = notation.write(left)
        elif isinstance(notation, LatexNotation):
            left = notation.word(left)
        return f"{left} {notation.sign(self.relation)} {notation.write(self.right)}"


def subject(query: Query, problem: Problem) -> Quantity | str:
    """What a proof bounds. On knots, the quantity lists their levels, and the text is shorter."""
    is_on_knots = any(variable.knots for variable in problem.variables.values())
    return query.text if is_on_knots and not query.transform else query.quantity


def sum_of(cells: WeightedCells, constant: float = 0.0) -> Quantity:
    """The weighted sum of some cells' probabilities and a constant."""
    return signed_sum([*((weight, fact.expression) for weight, fact in cells), (constant, ONE)])


def by_strata(
    cells: WeightedCells, problem: Problem
) -> tuple[WeightedCells, tuple[StratumTerm, ...]]:
    """The cells that are not within a stratum of the covariates, and the terms of the others.

    A stratum's term is its part of the sum, over its share. Strata with the same term are grouped.
    """
    notation, covariates = Notation(problem.variables, tight=True), {*map(Term, problem.covariates)}
    shares: dict[Table, dict[tuple[int, ...], float]] = {}
    within: dict[str, list[tuple[float, Fact]]] = {}
    others = []
    for weight, fact in cells:
        table = fact.table
        columns = [k for k, term in enumerate(table.columns) if term in covariates]
        is_given = all({*columns} <= {*given} for _, given in fact.blocks)
        if not columns or not is_given or table.conditions:
            others.append((weight, fact))
            continue
        if table not in shares:
            shares[table] = _shares(table, columns)
        share = shares[table][tuple(fact.cell[k] for k in columns)]
        blocks = tuple((own, tuple(k for k in by if k not in columns)) for own, by in fact.blocks)
        stratum = notation.write(cell_event(table, fact.cell, columns))
        within.setdefault(stratum, []).append(
            (_rounded(weight / share), replace(fact, blocks=blocks))
        )
    groups: dict[str, list[str]] = {}
    for stratum, own in within.items():
        groups.setdefault(notation.write(sum_of(own)), []).append(stratum)
    ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
    return others, tuple(StratumTerm(term=term, strata=tuple(names)) for term, names in ordered)


def _rounded(number: float) -> float:
    """The number to a few significant digits. A large one keeps decimals, as terms may cancel."""
    return float(f"{number:.{SHOWN_DIGITS - 1}{'e' if abs(number) < 1 else 'f'}}")


def _shares(table: Table, columns: list[int]) -> dict[tuple[int, ...], float]:
    """The share of a joint table that has each combination of levels in these columns."""
    group, first = group_rows(table.cells[:, columns])
    totals = sum_by(group, table.weights, len(first)) / np.sum(table.weights)
    strata = map(tuple, table.cells[first][:, columns].tolist())
    return dict(zip(strata, totals.tolist(), strict=True))
