"""Sums over disjoint events that split one probability: the sum of `whole * P(event)` is `whole`.

The new rows are implied, so the way back is the identity. But they are of lower degree, and so
say much to an LP that takes each product for an unknown of its own.
"""

import fractions
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from causalbound.model.entries import LEVELS, Atom, Entries
from causalbound.model.facts import Imputed
from causalbound.model.polynomial import Compound, Polynomial, Product
from causalbound.model.program import Origin, Program, Row


class _Summand(NamedTuple):
    """`whole * P(atom) = value`."""

    whole: Polynomial
    atom: Atom
    value: Polynomial
    origin: Origin | None


def with_margins(program: Program) -> Program:
    """The program with the sums of its imputed cells' rows, and the sums of those.

    The cells P(C) P(Y | C) of a table with missing cells add up to a linear row for P(C).
    """
    rows = [row for row in program.nonlinear_rows if isinstance(row.origin, Imputed)]
    while rows := _sums([summand for row in rows for summand in _solved(row)], program.entries):
        program = replace(program, rows=(*program.rows, *rows))
    return program


def sum_rules(compounds: Iterable[Compound], entries: Entries) -> list[Row]:
    """The identities among these products (Sherali and Adams' reformulation-linearisation)."""
    products = (each for each in compounds if isinstance(each, Product))
    return _sums(
        [p for each in products for p in _summands(each, Polynomial.of(each), None)], entries
    )


def _solved(row: Row) -> Iterator[_Summand]:
    """An equation with a single product, solved for that."""
    terms = row.polynomial.terms
    compounds = [symbol for symbol in terms if not isinstance(symbol, frozenset)]
    if len(compounds) != 1 or row.relation != "=":
        return
    if isinstance(product := compounds[0], Product) and float(terms[product]):
        rest = Polynomial({symbol: c for symbol, c in terms.items() if symbol is not product})
        yield from _summands(product, rest.scaled(-1 / float(terms[product])), row.origin)


def _summands(product: Product, value: Polynomial, origin: Origin | None) -> Iterator[_Summand]:
    for whole, part in itertools.permutations(product.operands):
        (atom, weight), *more = part.terms.items()
        if isinstance(atom, frozenset) and not more and float(weight) and whole.is_nonnegative:
            yield _Summand(whole, atom, value.scaled(1 / float(weight)), origin)


def _sums(summands: Sequence[_Summand], entries: Entries) -> list[Row]:
    """Summands are grouped by their whole and their atom's first entry."""
    groups: dict[Hashable, list[_Summand]] = {}
    for summand in summands:
        groups.setdefault((summand.whole.key, min(summand.atom) // LEVELS), []).append(summand)
    sums = []
    for group in groups.values():
        atoms = [summand.atom for summand in group]
        if len(atoms) > 1 and all(
            _are_disjoint(*pair) for pair in itertools.combinations(atoms, 2)
        ):
            # Disjoint events are exhaustive if they are under the uniform law.
            ways = (math.prod(entries.size[k // LEVELS] for k in atom) for atom in atoms)
            share = sum(fractions.Fraction(1, count) for count in ways)
            left = group[0].whole - Polynomial.combine((1.0, summand.value) for summand in group)
            sums.append(Row(left, "=" if share == 1 else ">=", group[0].origin))
    return sums


def _are_disjoint(first: Atom, second: Atom) -> bool:
    """Whether they give some entry two levels."""
    literals = first | second
    return len({literal // LEVELS for literal in literals}) < len(literals)
