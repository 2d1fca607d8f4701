"""A table with missing cells, written so that the share of each of its rows can move.

As gathered, each row's share is a coefficient. Here there is an unknown for the share of units
that show a row and belong to a cell, and a fact for each row, which sums its unknowns.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalbound.model.dependence import totals
from causalbound.model.entries import Entries
from causalbound.model.facts import Fact, Imputed
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.problem.table import MISSING
from causalbound.statistics.fit.multinomials import named_conditions

Key = tuple[int, ...]


def with_free_rows(cells: Sequence[Imputed], entries: Entries) -> tuple[list[Fact], list[Imputed]]:
    """For the imputed cells of one table."""
    table = cells[0].table
    named, conditions = named_conditions(table), table.conditions
    full = np.array([cell.cell for cell in cells])
    # Each way is a row and the cell behind it. Row -1 is any that the sample does not have.
    ways: dict[Key, list[tuple[int, Key]]] = defaultdict(list)
    for number, row in enumerate(table.cells):
        for cell in full[((full == row) | (row == MISSING)).all(axis=1)].tolist():
            ways[tuple(cell[:named])].append((number, tuple(cell)))
    unseen = [*map(tuple, full.tolist()), *dict.fromkeys(map(tuple, full[:, :conditions].tolist()))]
    for cell in unseen:
        ways[cell[:named]].append((-1, cell))

    sums: dict[int | Key, Polynomial] = defaultdict(lambda: Polynomial({}))
    strata: dict[Key, Polynomial] = defaultdict(lambda: Polynomial({}))
    for listed in ways.values():
        literals = entries.literals(entries.completion(len(listed)))
        for (number, cell), literal in zip(listed, literals, strict=True):
            for polynomial in (sums[number], sums[cell], strata[cell[:conditions]]):
                polynomial.terms[frozenset([literal])] = 1.0

    shares = table.weights / totals(table, range(named), table.weights)
    facts = []
    for number, row in enumerate(table.cells.tolist()):
        shown = tuple(k for k in range(named, len(row)) if row[k] != MISSING)
        value, weight = float(shares[number]), float(table.weights[number])
        blocks = ((shown, tuple(range(named))),)
        facts.append(Fact(sums[number], ONE, value, weight, False, table, blocks, row))
    imputed = []
    for each in cells:
        total = ONE if named == conditions else strata[tuple(each.cell[:conditions])]
        mass = sums[tuple(each.cell)]
        imputed.append(replace(each, mass=mass, total=total))
    return facts, imputed
