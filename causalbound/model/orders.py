"""The orders among entries that monotonicity assumptions impose, read off the forbidden atoms."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

from causalbound.model.entries import LEVELS, Atom, ComparisonLiteral, Entries, comparisons_in


class Order(NamedTuple):
    """In every unit that has the literals `given`, entry `lower` is at most entry `upper`."""

    lower: int
    upper: int
    given: Atom

    def violation(self, entries: Entries) -> Atom:
        """The one atom that the order forbids."""
        levels = tuple(range(entries.size[self.lower]))
        return self.given | {entries.comparison(self.lower, self.upper, levels, holds=False)}


def orders_in(forbidden: Iterable[Atom], entries: Entries) -> dict[Order, list[Atom]]:
    """Each order, with the forbidden atoms that say it: a comparison, or its pairs of levels."""
    found: dict[Order, list[Atom]] = {}
    cells: dict[Order, list[Atom]] = defaultdict(list)
    for atom in forbidden:
        if comparisons := comparisons_in(atom):
            if len(comparisons) == 1 and (pair := _ordered_pair(comparisons[0])):
                found[Order(*pair, atom - {comparisons[0]})] = [atom]
            continue
        by_variable = defaultdict(list)
        for literal in atom:
            by_variable[entries.variable_of(literal)].append(literal)
        pairs = [own for own in by_variable.values() if len(own) > 1]
        if len(pairs) == 1 and len(pairs[0]) == 2:
            for high, low in permutations(pairs[0]):
                if high % LEVELS > low % LEVELS:
                    cells[Order(high // LEVELS, low // LEVELS, atom - {high, low})].append(atom)
    for order, atoms in cells.items():
        size = entries.size[order.lower]
        if len(atoms) == size * (size - 1) // 2:
            found.setdefault(order, []).extend(atoms)
    return found


def _ordered_pair(forbidden: ComparisonLiteral) -> tuple[int, int] | None:
    """The lower and the upper entry, if the comparison is that the one exceeds the other."""
    shift = forbidden.holds
    if forbidden.floors != tuple(range(shift, len(forbidden.floors) + shift)):
        return None
    return (forbidden.upper, forbidden.lower) if shift else (forbidden.lower, forbidden.upper)
