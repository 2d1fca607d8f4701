"""Monotonicity in several parents at once, as rows in place of forbidden atoms.

A response that is monotone in six binary instruments has 7.8 million types, and no small diagram.
But if no atom reads two of its entries, only each entry's joint law with the other entries matters.
Given those, the laws come from monotone types exactly when each dominates those of the entries
below it: let one uniform number pick the same quantile of them all.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from causalbound.arrays import Floats
from causalbound.model.entries import LEVELS, Atom, entries_read
from causalbound.model.orders import Order, orders_in
from causalbound.model.polynomial import Polynomial, Symbol
from causalbound.model.program import Program, Row
from causalbound.model.scalars import Number
from causalbound.problem.graph import linked
from causalbound.tolerances import SAME

# Entries with no more joint levels than these keep their forbidden atoms: their diagram is small.
_FEW_TYPES = 2**12
# The most coefficients in the rows of one set of entries.
_MAX_TERMS = 1_000_000

# Response types with their weights. Each is a list of literals.
Mixture: TypeAlias = list[tuple[float, list[int]]]


@dataclass(frozen=True, eq=False, slots=True)
class DominanceRow(Row):
    """Among the units with some levels of `others`, one entry of `ordered` dominates another."""

    ordered: tuple[int, ...] = ()
    others: tuple[int, ...] = ()


def by_dominance(program: Program) -> Program:
    """A program with the same range, in which orders that are not chains or trees are rows.

    Its solutions are models only once they are `coupled`. No atom may be added to it.
    """
    entries = program.entries
    orders = {
        order: atoms
        for order, atoms in orders_in(program.forbidden, entries).items()
        if not order.given and not entries.is_split[entries.district(atoms[0])]
    }
    groups, group_of = linked(order[:2] for order in orders)
    within: dict[int, list[Order]] = defaultdict(list)
    for order in orders:
        within[group_of[order.lower]].append(order)
    wide = [
        number
        for number, group in enumerate(groups)
        if len(within[number]) >= len(group) and entries.size[group[0]] ** len(group) > _FEW_TYPES
    ]
    if not wide:
        return program

    in_orders = {atom for atoms in orders.values() for atom in atoms}
    reads: dict[int | None, list[list[int]]] = defaultdict(list)
    for atom in (*program.atoms, *(a for a in program.forbidden if a not in in_orders)):
        read = entries_read([atom])
        for number in {group_of.get(entry) for entry in read}:
            reads[number].append(read)
    rows, forbidden, taken = list(program.rows), dict(program.forbidden), set[int]()
    for number in wide:
        pairs, ordered, others = _free_part(set(groups[number]), within[number], reads[number])
        cells = math.prod(entries.size[entry] for entry in others)
        terms = cells * len(pairs) * entries.size[groups[number][0]] ** 2
        if terms <= _MAX_TERMS and taken.isdisjoint(others):
            taken.update(ordered)
            for order in pairs:
                assumption, *_ = [forbidden.pop(atom) for atom in orders[order]]
                for excess in _excesses(order, others, program):
                    rows.append(
                        DominanceRow(excess, "<=", assumption, ordered=ordered, others=others)
                    )
    return replace(program, rows=tuple(rows), forbidden=forbidden)


def _free_part(
    members: set[int], orders: list[Order], reads: list[list[int]]
) -> tuple[list[Order], tuple[int, ...], tuple[int, ...]]:
    """The orders among entries that no atom reads together, those entries, and the others."""
    joint = {entry for read in reads if len(members.intersection(read)) > 1 for entry in read}
    pairs = [order for order in orders if joint.isdisjoint(order[:2])]
    ordered = {entry for order in pairs for entry in order[:2]}
    links = (*reads, *(order[:2] for order in orders))
    others = {entry for read in links if not ordered.isdisjoint(read) for entry in read} - ordered
    return pairs, tuple(sorted(ordered)), tuple(sorted(others))


def _excesses(order: Order, others: Sequence[int], program: Program) -> Iterator[Polynomial]:
    """`P(cell, lower >= t) - P(cell, upper >= t)`, for each cell of the others and each level t."""
    literals = program.entries.literals
    for cell in itertools.product(*map(literals, others)):
        terms: dict[Symbol, Number] = {}
        for low, high in zip(
            literals(order.lower)[:0:-1], literals(order.upper)[:0:-1], strict=True
        ):
            terms = {**terms, frozenset((*cell, low)): 1.0, frozenset((*cell, high)): -1.0}
            yield Polynomial(terms)


def coupled(mixtures: Sequence[Mixture], program: Program) -> list[Mixture]:
    """Independent mixtures that solve a program, with its ordered entries made monotone.

    Each atom of the program keeps its probability.
    """
    found = list(mixtures)
    sets = ((row.ordered, row.others) for row in program.rows if isinstance(row, DominanceRow))
    for ordered, others in dict.fromkeys(sets):
        is_own = [any(k // LEVELS in ordered for k in mixture[0][1]) for mixture in found]
        own = list(itertools.compress(found, is_own))
        found = [mixture for mixture, mine in zip(found, is_own, strict=True) if not mine]
        found.append(list(_by_quantiles(own, ordered, others, program.entries.size[ordered[0]])))
    return found


def _by_quantiles(
    mixtures: list[Mixture], ordered: tuple[int, ...], others: tuple[int, ...], levels: int
) -> Iterator[tuple[float, list[int]]]:
    """There are several mixtures only if there are no others, and each is then of one entry."""
    place = {entry: number for number, entry in enumerate(ordered)}
    laws: dict[Atom, Floats] = defaultdict(lambda: np.zeros((len(ordered), levels)))
    rests: dict[tuple[Atom, Atom], float] = defaultdict(float)
    for weight, literals in itertools.chain(*mixtures):
        cell = frozenset(k for k in literals if k // LEVELS in others)
        rest = frozenset(k for k in literals if k // LEVELS not in place)
        rests[cell, rest] += weight / len(mixtures)
        for literal in set(literals) - rest:
            laws[cell][place[literal // LEVELS], literal % LEVELS] += weight
    for (cell, rest), weight in rests.items():
        totals = np.cumsum(laws[cell], axis=1)
        cumulative = totals / totals[:, -1:]
        for low, high in itertools.pairwise([0.0, *np.unique(cumulative).tolist()]):
            # Laws that should be equal differ by rounding, and may cross within that.
            if high - low > SAME:
                picked = (cumulative < high).sum(axis=1).tolist()
                chosen = (entry * LEVELS + k for entry, k in zip(ordered, picked, strict=True))
                yield weight * (high - low), [*rest, *chosen]
