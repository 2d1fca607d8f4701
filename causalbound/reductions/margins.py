"""Adds up rows that split one probability by disjoint events, since the sum is of lower degree.

The cells P(C) P(Y | C) of a table with missing cells add up to a linear row for P(C), from which
the LPs get a range for it. The new rows are implied, so the way back is the identity.
"""

import fractions
import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from causalbound.model.entries import LEVELS, Atom, Entries, entries_of
from causalbound.model.facts import Imputed
from causalbound.model.polynomial import Polynomial, Product
from causalbound.model.program import Program, Row


def with_margins(program: Program) -> Program:
    """The program with the sums of its imputed cells' rows, and the sums of those."""
    rows = [row for row in program.nonlinear_rows if isinstance(row.origin, Imputed)]
    while rows := _sums([row for row in rows if not row.polynomial.is_linear], program.entries):
        program = replace(program, rows=(*program.rows, *rows))
    return program


def _sums(rows: Sequence[Row], entries: Entries) -> list[Row]:
    """Rows `whole * P(atom) + rest = 0` are grouped by their whole and their atom's first entry."""
    groups: dict[Hashable, list[tuple[Atom, Polynomial, Polynomial, Row]]] = {}
    for row in rows:
        product, *others = (s for s in row.polynomial.terms if not isinstance(s, frozenset))
        if others or row.relation != "=" or not isinstance(product, Product):
            continue
        weight = float(row.polynomial.terms[product])
        linear = {symbol: c for symbol, c in row.polynomial.terms.items() if symbol is not product}
        for whole, part in itertools.permutations(product.operands):
            atom, *more = part.terms
            size = weight * float(part.terms[atom])
            if isinstance(atom, frozenset) and not more and size and whole.is_nonnegative:
                rest = Polynomial(linear).scaled(1 / size)
                key = whole.key, min(atom) // LEVELS
                groups.setdefault(key, []).append((atom, whole, rest, row))
    sums = []
    for group in groups.values():
        atoms, wholes, rests, own = zip(*group, strict=True)
        if len(atoms) > 1 and all(
            itertools.starmap(_are_disjoint, itertools.combinations(atoms, 2))
        ):
            # Disjoint events are exhaustive if they are under the uniform law.
            ways = (math.prod(entries.size[k // LEVELS] for k in atom) for atom in atoms)
            share = sum(fractions.Fraction(1, count) for count in ways)
            total = Polynomial.combine((1.0, part) for part in (wholes[0], *rests))
            sums.append(Row(total, "=" if share == 1 else ">=", own[0].origin))
    return sums


def _are_disjoint(first: Atom, second: Atom) -> bool:
    return len(entries_of([first, second])) < len(first | second)
