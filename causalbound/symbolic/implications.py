"""What the model implies for the data: the facets of the set of tables that it can produce."""

import numpy as np

from causalbound.arrays import Floats
from causalbound.model.facts import Fact
from causalbound.model.scalars import Circuit
from causalbound.symbolic.design import Design, is_free, named
from causalbound.symbolic.linear import UNIT, Equations, Linear, combine, primitive
from causalbound.symbolic.projection import projection
from causalbound.symbolic.refusals import NotLinearError
from causalbound.symbolic.symbols import Symbols, length
from causalbound.tolerances import SAME


def implications(design: Design) -> tuple[list[Linear], list[Linear]]:
    """Forms that are at most zero, and forms that are zero. None holds for every table."""
    if design.nonlinear:
        raise NotLinearError(f"{named(design.nonlinear)} is no linear constraint")
    symbols = design.symbols
    cells = set(symbols.number_of.values())
    inequalities: list[Linear] = []
    equalities: list[Linear] = []
    for block in design.network.blocks:
        read = cells.intersection(key for row in block.rows for key in row.side)
        if read:
            design.require_exact(block)
        if not read or is_free(block):
            continue
        found = projection(block, [])
        plane = Equations(found.equalities)
        trivial = [plane.reduce({cell: 1}) for cell in read]
        skipped = {frozenset(primitive(form).items()) for form in trivial if form}
        for facet in filter(None, map(plane.reduce, found.inequalities)):
            if facet.keys() & cells and frozenset(primitive(facet).items()) not in skipped:
                inequalities.append(primitive(symbols.shortest(combine([(-1, facet)]))))
        void: list[Linear] = [{cell: 1} for cell in sorted(read) if not plane.reduce({cell: 1})]
        others = sorted(filter(None, map(symbols.by_sums, found.equalities)), key=length)
        equalities += _testable(void + others, symbols)
    inequalities.sort(key=lambda form: (length(form), sorted(form)))
    return inequalities, equalities


def _testable(forms: list[Linear], symbols: Symbols) -> list[Linear]:
    """Each form that random tables break in a way that those before it do not account for."""
    if not forms:
        return []
    random, draws = np.random.default_rng(0), len(forms) + 1
    keys = sorted({key for form in forms for key in form} - {UNIT})
    facts = {key: fact for key in keys if isinstance(fact := symbols.items[key], Fact)}
    tables = dict.fromkeys(fact.table for fact in facts.values())
    weights = {table: random.exponential(size=(len(table.cells), draws)) for table in tables}
    values: dict[int, Floats] = {key: random.random(draws) for key in keys} | {UNIT: np.ones(draws)}
    values |= zip(facts, Circuit(f.value for f in facts.values()).evaluate(weights), strict=True)
    kept: list[Linear] = []
    misses: list[Floats] = []
    for form in forms:
        miss = np.sum([float(weight) * values[key] for key, weight in form.items()], axis=0)
        if form.keys() & facts.keys() and np.linalg.matrix_rank([*misses, miss], SAME) > len(kept):
            kept.append(primitive(combine([(form[min(form.keys() - {UNIT})], form)])))
            misses.append(miss)
    return kept
