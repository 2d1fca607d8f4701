"""A table given some later variables, joined with the distribution of those variables.

Cases and controls give P(X | Y). By itself that is a ratio of polynomials in the model. With the
prevalence P(Y) it is the joint table, which factors by district into linear constraints.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.model.factorization import factorize
from causalbound.model.quantities import Translator, Vocabulary
from causalbound.model.scalars import Margin, Number
from causalbound.problem.expression import SURE, Compare, Probability, Term, conjuncts, terms
from causalbound.problem.problem import Statement
from causalbound.problem.table import Table
from causalbound.problem.text import text
from causalbound.tolerances import SAME

# The probability of each stratum, by the levels of the conditional table's `given`.
Shares = dict[tuple[int, ...], Number]


@dataclass(frozen=True, eq=False, kw_only=True)
class JointTable(Table):
    """The product of a conditional table and the shares of its strata.

    Its margins are computed from those of the original tables and from the parameters. So a draw
    or a gradient is by the original weights, and sees each sample's own error and fixed arms.
    """

    conditional: Table
    # What gave the shares: one table, or some statements. The joint table stands in for them.
    sources: tuple[Table | Statement, ...]
    # For each cell of the conditional table: its place among `cells`, and its stratum.
    place: Ints
    stratum: Ints
    # For each stratum, what turns its weights in the conditional table into joint ones.
    scales: tuple[Number, ...]


def margin_totals(table: Table, group: Ints, size: int) -> Sequence[Number]:
    """The weight of each group of a table's cells, as a function of the data that were read."""
    if not isinstance(table, JointTable):
        return Margin(table, group, size).scalars()
    pairs = np.column_stack([group[table.place], table.stratum])
    part, first = group_rows(pairs)
    totals: list[Number] = [0.0] * size
    weights = Margin(table.conditional, part, len(first)).scalars()
    for (whole, stratum), weight in zip(pairs[first].tolist(), weights, strict=True):
        totals[whole] += weight * table.scales[stratum]
    return totals


def joined_tables(vocabulary: Vocabulary) -> list[Table]:
    """The problem's tables with numbers, with those that determine a joint table replaced by it."""
    tables = [table for table in vocabulary.problem.tables if table.has_numbers]
    for table in [table for table in tables if table.given]:
        if table in tables and (joint := _joined(table, tables, vocabulary)):
            tables = [joint if t is table else t for t in tables if t not in joint.sources]
    return tables


def absorbed(tables: Iterable[Table]) -> list[Table | Statement]:
    """The tables and statements that gave the joint tables their shares."""
    return [each for table in tables if isinstance(table, JointTable) for each in table.sources]


def _joined(table: Table, tables: list[Table], vocabulary: Vocabulary) -> JointTable | None:
    """The joint table, if something gives the shares and the join makes the constraints linear."""
    # In one district, P(X | Y) = p is the linear P(X, Y) = p P(Y) already.
    is_linear = len(vocabulary.entries.graph.districts()) == 1
    if is_linear or table.arms or table.has_missing or factorize(table, vocabulary).is_whole:
        return None
    options: list[tuple[Shares, Sequence[Table | Statement]]] = [
        (_tabled(other, table.given), [other])
        for other in tables
        if {*other.columns} == {*table.given} and not other.arms and not other.has_missing
    ]
    stated = _stated(table.given, vocabulary)
    # A share that is given twice is a constraint, which the join would drop.
    if len(options) + bool(stated[1]) != 1:
        return None
    shares, sources = options[0] if options else stated
    strata = {*map(tuple, table.cells[:, : table.conditions].tolist())}
    if shares.keys() != strata or min(map(float, shares.values())) <= 0:
        return None
    joint = _product(table, shares, sources, vocabulary)
    return joint if factorize(joint, vocabulary).is_whole else None


def _tabled(table: Table, given: tuple[Term, ...]) -> Shares:
    """The shares in a table of just these terms, each within its own stratum."""
    each = np.arange(len(table.cells))
    weights, (stratum, totals) = margin_totals(table, each, len(each)), _strata(table)
    cells = table.cells[:, [table.columns.index(term) for term in given]].tolist()
    return {tuple(cells[k]): weights[k] / totals[stratum[k]] for k in each.tolist()}


def _stated(given: tuple[Term, ...], vocabulary: Vocabulary) -> tuple[Shares, list[Statement]]:
    """The shares that statements such as `P(Y = 1) = p` give, and those statements.

    The last stratum may be left out. There are no shares unless they add up to one.
    """
    problem, shares, used = vocabulary.problem, Shares(), []
    for said in problem.statements:
        left, right = (said.left, said.right) if terms(said.left) else (said.right, said.left)
        if said.relation != "=" or said.per_stratum or terms(right):
            continue
        parts = conjuncts(left.event) if isinstance(left, Probability) else []
        levels = {
            part.left: part.right
            for part in parts
            if isinstance(part, Compare) and part.relation == "=" and isinstance(part.right, int)
        }
        is_stratum = len(parts) == len(given) and levels.keys() == {*given}
        if is_stratum and isinstance(left, Probability) and left.given == SURE:
            value = Translator(vocabulary).quantity(right, {}).constant
            shares[tuple(levels[term] for term in given)] = value
            used.append(said)
    sizes = [problem.variables[term.variable].size for term in given]
    is_repeated, rest = len(shares) < len(used), 1.0 - sum(shares.values(), start=0.0)
    if len(shares) == math.prod(sizes) - 1:
        shares |= {cell: rest for cell in np.ndindex(*sizes) if cell not in shares}
    is_whole = abs(math.fsum(map(float, shares.values())) - 1) <= SAME
    return shares if is_whole and not is_repeated else {}, used


def _product(
    table: Table, shares: Shares, sources: Sequence[Table | Statement], vocabulary: Vocabulary
) -> JointTable:
    marginal = sources[0] if isinstance(sources[0], Table) else None
    given = marginal.given if marginal else ()
    outcomes = tuple(term for term in table.columns if term not in given)
    stratum, totals = _strata(table)
    keys = sorted(shares)
    # The test of fit takes the joint table for a sample. At this size it has at least the error
    # of the two samples together, so that the test rejects no more often than its level.
    variance = 0.0
    if table.is_sample:
        variance += max(float(shares[key] / total) for key, total in zip(keys, totals, strict=True))
    if marginal and marginal.is_sample:
        variance += 1 / min(map(float, _strata(marginal)[1]))
    size = 1 / variance if variance else 1.0
    scales = tuple(size * shares[key] / total for key, total in zip(keys, totals, strict=True))
    cells = table.cells[:, [table.columns.index(term) for term in (*given, *outcomes)]]
    place, order = group_rows(cells)
    weights = table.weights * np.array([float(scale) for scale in scales])[stratum]
    error = _relative_rounding(table)
    if marginal:
        rank = group_rows(marginal.cells[:, [marginal.columns.index(t) for t in table.given]])[1]
        error = (1 + error) * (1 + _relative_rounding(marginal)[rank][stratum]) - 1
    sides = (", ".join(text(t, vocabulary.problem.variables) for t in s) for s in (outcomes, given))
    return JointTable(
        f"P({' | '.join(filter(None, sides))})",
        table.where,
        (),
        given,
        outcomes,
        cells[order],
        weights[order],
        is_sample=bool(variance),
        rounding=None if variance else (weights * error)[order],
        fixed=marginal.fixed if marginal else {},
        conditional=table,
        sources=tuple(sources),
        place=place,
        stratum=stratum,
        scales=scales,
    )


def _strata(table: Table) -> tuple[Ints, Sequence[Number]]:
    """The stratum of each cell, and the weight of each stratum."""
    stratum, first = group_rows(table.cells[:, : table.conditions])
    return stratum, margin_totals(table, stratum, len(first))


def _relative_rounding(table: Table) -> Floats:
    """How far each cell's share of its stratum may be off, as a part of that share."""
    if table.rounding is None:
        return np.zeros(len(table.cells))
    stratum, first = group_rows(table.cells[:, : table.conditions])
    whole, off = (sum_by(stratum, part, len(first)) for part in (table.weights, table.rounding))
    return np.asarray(table.rounding / table.weights + (off / whole)[stratum])
