"""The facts of a table that does not factor: it conditions on a child, or has missing cells."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from causalbound import deadline
from causalbound.arrays import group_rows
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS
from causalbound.model.facts import Fact, Imputed, Stratum, cell_event
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.model.quantities import Conditional, Translator
from causalbound.model.scalars import Margin, Number, Scalar
from causalbound.problem.table import MISSING, Table
from causalbound.problem.variable import Variable

MAX_COMPLETIONS = 100_000
Cell: TypeAlias = tuple[int, ...]


class Cells:
    def __init__(self, table: Table, translator: Translator) -> None:
        self.table = table
        self.translator = translator
        self.sizes = [translator.variables[term.variable].size for term in table.columns]
        self.conditions = tuple(range(table.conditions))
        self.outcomes = tuple(range(table.conditions, len(self.sizes)))

    def strata(self) -> Iterator[Stratum]:
        named = self.table.cells[:, : self.table.conditions]
        complete = self.table.cells[(named != MISSING).all(axis=1)]
        for cell in complete[group_rows(complete[:, : self.table.conditions])[1]].tolist():
            _, given, cancelled = self._conditional(cell, (), self.conditions)
            yield from (Stratum(part, self.table) for part in (given, *cancelled))

    def facts(self) -> Iterator[Fact]:
        """Each cell, and each outcome given all the rest wherever a factor then cancels.

        The latter follow from the cells while the stratum has mass. They keep a solver from
        meeting the cells by emptying the stratum.
        """
        yield from self._facts(self.outcomes, self.conditions, weighed=True)
        if len(self.outcomes) > 1:
            for column in self.outcomes:
                rest = tuple(k for k in range(len(self.sizes)) if k != column)
                yield from self._facts((column,), rest, weighed=False)

    def _facts(self, own: tuple[int, ...], given: tuple[int, ...], weighed: bool) -> Iterator[Fact]:
        table, blocks = self.table, ((own, given),)
        weights, totals = _totals(table, range(len(self.sizes))), _totals(table, given)
        for cell, weight, total in zip(table.cells.tolist(), weights, totals, strict=True):
            joint, below, cancelled = self._conditional(cell, own, given)
            if not (weighed or cancelled):
                # What cancels is a matter of the graph, so the other cells are not worth trying.
                return
            count = float(weight) if weighed else 0.0
            yield Fact(joint, below, weight / total, count, False, table, blocks, cell)

    def imputed(self) -> Iterator[Imputed]:
        """Each incomplete row may be any mixture of the cells that agree with it."""
        table, entries = self.table, self.translator.vocabulary.entries
        options = possible_levels(table, entries.variables)
        counts = [math.prod(map(len, row)) for row in options]
        if sum(counts) > MAX_COMPLETIONS:
            raise TooLargeError(
                f"the rows of {table.text} can be completed to more than {MAX_COMPLETIONS:,} "
                "cells; use fewer variables or levels",
                table.where,
            )
        named = named_conditions(table) == table.conditions
        masses: dict[Cell, list[tuple[Number, Polynomial]]] = {}
        totals: dict[Cell, list[tuple[Number, Polynomial]]] = {}
        for row, ways, share in zip(options, counts, row_shares(table), strict=True):
            first = entries.completion(ways) * LEVELS if ways > 1 else 0
            is_placed = math.prod(map(len, row[: table.conditions])) == 1
            for way, cell in enumerate(itertools.product(*row)):
                chosen = Polynomial.of(frozenset([first + way])) if ways > 1 else ONE
                masses.setdefault(cell, []).append((share, chosen))
                if way == 0 or not is_placed:
                    part = (share, ONE if is_placed else chosen)
                    totals.setdefault(cell[: table.conditions], []).append(part)
        sums = {key: ONE if named else Polynomial.combine(parts) for key, parts in totals.items()}
        shares = {cell: Polynomial.combine(parts) for cell, parts in masses.items()}
        consequences = self._consequences(shares)
        for cell, mass in shares.items():
            joint, below, cancelled = self._conditional(cell, self.outcomes, self.conditions)
            total, more = sums[cell[: table.conditions]], tuple(consequences[cell])
            yield Imputed(joint, below, mass, total, table, cell, cancelled, more)

    def _consequences(self, shares: Mapping[Cell, Polynomial]) -> Mapping[Cell, list[Fact]]:
        """Each unconfounded outcome given all the rest, where every other factor then cancels."""
        table, found = self.table, defaultdict(list)
        districts = self.translator.vocabulary.entries.districts
        for column in (k for k in self.outcomes if (table.columns[k].variable,) in districts):
            rest = tuple(k for k in range(len(self.sizes)) if k != column)
            contexts: dict[Cell, list[Cell]] = defaultdict(list)
            for cell in shares:
                contexts[cell[:column] + cell[column + 1 :]].append(cell)
            for cells in contexts.values():
                total = Polynomial.combine((1.0, shares[cell]) for cell in cells)
                for cell in cells if all(shares[cell].is_constant for cell in cells) else ():
                    joint, below, cancelled = self._conditional(cell, (column,), rest)
                    if cancelled and below.key == ONE.key:
                        value, blocks = shares[cell].constant / total.constant, (((column,), rest),)
                        found[cell].append(
                            Fact(joint, below, value, 0.0, False, table, blocks, cell)
                        )
        return found

    def _conditional(
        self, cell: Sequence[int], own: Sequence[int], given: Sequence[int]
    ) -> Conditional:
        deadline.check("writing out a table's cells")
        conditions = self.translator.conditions
        events = (conditions.of(cell_event(self.table, cell, part), {}) for part in (own, given))
        return self.translator.conditional(*events)


def possible_levels(table: Table, variables: Mapping[str, Variable]) -> list[list[Sequence[int]]]:
    """For each row, the levels that each of its columns may truly have."""
    every = [range(variables[term.variable].size) for term in table.columns]
    return [
        [levels if level == MISSING else [level] for level, levels in zip(row, every, strict=True)]
        for row in table.cells.tolist()
    ]


def named_conditions(table: Table) -> int:
    """How many columns tell the table's samples apart: none, if some row does not give them."""
    return table.conditions if (table.cells[:, : table.conditions] != MISSING).all() else 0


def row_shares(table: Table) -> list[Number]:
    """Each row's share of the sample that it is in."""
    own, whole = (_totals(table, range(k)) for k in (len(table.columns), named_conditions(table)))
    return [weight / total for weight, total in zip(own, whole, strict=True)]


def _totals(table: Table, columns: Sequence[int]) -> list[Scalar]:
    """For each row, the weight of all rows that agree with it on these columns."""
    group, rows = group_rows(table.cells[:, np.array(columns, dtype=int)])
    totals = Margin(table, group, len(rows)).scalars()
    return [totals[index] for index in group.tolist()]
