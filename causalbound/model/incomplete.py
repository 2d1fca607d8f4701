"""Tables with missing cells, written so that the share of each row is the value of a fact.

As gathered, each row's share is a coefficient. That keeps strata apart, and fixes every cell that
no incomplete row could be in. But a fit moves the shares, and an estimate needs their multipliers.
So here there is an unknown for the share of units that show a row and belong to a cell, and a fact
for each row, which sums its unknowns.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from causalbound.model.cells import Cell, named_conditions, possible_levels, row_shares
from causalbound.model.entries import Entries
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact, Imputed
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.problem.table import MISSING, Table


def with_free_rows(evidence: Evidence, tables: Collection[Table] | None = None) -> Evidence:
    """The same evidence, with a fact for each row of these tables (or all) that has missing cells.

    The new facts come last, in the order of each table's rows. Rows that a table lacks have no
    fact, and take whatever mass the others leave. Apply it once, to evidence as gathered.
    """
    cells_of: dict[Table, list[Imputed]] = defaultdict(list)
    for cell in evidence.imputed:
        cells_of[cell.table].append(cell)
    facts, imputed = list(evidence.facts), []
    for table, cells in cells_of.items():
        if tables is None or table in tables:
            own, cells = _freed(table, cells, evidence.vocabulary.entries)
            facts += own
        imputed += cells
    return replace(evidence, facts=tuple(facts), imputed=tuple(imputed))


def _freed(
    table: Table, cells: Sequence[Imputed], entries: Entries
) -> tuple[list[Fact], list[Imputed]]:
    """The facts of one table's rows, and its cells in terms of the new unknowns."""
    named, conditions = named_conditions(table), table.conditions
    # Each sample's ways: a row, or None for any that the table lacks, and the cell behind it.
    ways: dict[Cell, list[tuple[int | None, Cell]]] = defaultdict(list)
    for number, options in enumerate(possible_levels(table, entries.variables)):
        for cell in itertools.product(*options):
            ways[cell[:named]].append((number, cell))
    # A stratum by itself stands for its cells that agree with no row.
    known = [tuple(each.cell) for each in cells]
    for cell in (*known, *dict.fromkeys(cell[:conditions] for cell in known)):
        ways[cell[:named]].append((None, cell))

    sums: dict[int | Cell | None, Polynomial] = defaultdict(lambda: Polynomial({}))
    strata: dict[Cell, Polynomial] = defaultdict(lambda: Polynomial({}))
    for listed in ways.values():
        literals = entries.literals(entries.completion(len(listed)))
        for (row, cell), literal in zip(listed, literals, strict=True):
            for polynomial in (sums[row], sums[cell], strata[cell[:conditions]]):
                polynomial.terms[frozenset([literal])] = 1.0

    facts = []
    rows = zip(table.cells.tolist(), row_shares(table), table.weights.tolist(), strict=True)
    for number, (levels, share, weight) in enumerate(rows):
        shown = tuple(k for k in range(named, len(levels)) if levels[k] != MISSING)
        blocks = ((shown, tuple(range(named))),)
        facts.append(Fact(sums[number], ONE, share, weight, False, table, blocks, levels))
    totals = (strata[cell[:conditions]] if named < conditions else ONE for cell in known)
    # The consequences rest on the table's lacking some rows.
    imputed = [
        replace(each, mass=sums[cell], total=total, consequences=())
        for each, cell, total in zip(cells, known, totals, strict=True)
    ]
    return facts, imputed
