"""The atoms whose probabilities the constraints fix, found without solving anything.

This is Tian's identification, atom by atom: sum out what nothing else reads, and split what shares
no latent. It is sound and not complete; the solver finds the rest.
"""

import math
from collections.abc import Hashable
from typing import TypeAlias

from causalbound import deadline
from causalbound.model.entries import EVERYONE, LEVELS, Atom, Entries
from causalbound.model.polynomial import Polynomial
from causalbound.model.scalars import Number, settled
from causalbound.model.substitution import Substitution
from causalbound.problem.graph import connected

_Trie: TypeAlias = dict[int, "_Trie"]
_END = -1


class Known:
    """The probabilities of atoms that were given, and of those that follow from them."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self.forms: dict[Hashable, Number] = {}
        self._given: dict[Atom, Number] = {EVERYONE: 1.0}
        self._derived: dict[Atom, Number | None] = {}
        self._containing: dict[int, set[Atom]] = {}
        # The empty atoms, each as the path of its sorted literals and then _END.
        self._empty: _Trie = {}

    def learn(self, atom: Atom, value: Number) -> None:
        """Records an atom's probability. The first one given for it stands."""
        if atom in self._given:
            return
        self._given[atom] = value
        self._derived.clear()
        for literal in atom:
            self._containing.setdefault(literal, set()).add(atom)
        if value == 0:
            branch = self._empty
            for literal in (*sorted(atom), _END):
                branch = branch.setdefault(literal, {})

    def substitution(self) -> Substitution:
        return Substitution(self.polynomial, self.forms)

    def is_empty(self, literals: Atom) -> bool:
        """Whether the literals include an atom that is known to have no mass."""
        branches = [self._empty]
        for branch in branches:
            if _END in branch:
                return True
            for literal in branch if len(branch) < len(literals) else literals:
                if literal in literals and literal in branch:
                    branches.append(branch[literal])
        return False

    def polynomial(self, atom: Atom) -> Polynomial:
        """The atom's probability, with as much of it known as leaves it linear."""
        value = self.value(atom)
        if value is not None:
            return Polynomial.number(value)
        values = {part: self.value(part) for part in self._independent_parts(atom)}
        unknown = [part for part, value in values.items() if value is None]
        weight = math.prod((value for value in values.values() if value is not None), start=1.0)
        return Polynomial.of(EVERYONE.union(*unknown)).scaled(weight)

    def value(self, atom: Atom) -> Number | None:
        """The atom's probability, or None if it is not known."""
        if atom in self._given:
            return self._given[atom]
        if atom not in self._derived:
            deadline.check("finding what the tables fix")
            value = 0.0 if self.is_empty(atom) else self._by_summing(atom)
            self._derived[atom] = self._by_complement(atom) if value is None else value
        return self._derived[atom]

    def _independent_parts(self, atom: Atom) -> list[Atom]:
        """The atom cut into parts that share no latent."""
        if not self.entries.is_split[self.entries.district(atom)]:
            return [atom]
        names = {literal: self.entries.variable_of(literal) for literal in sorted(atom)}
        groups = connected(names.values(), self.entries.graph.latents)
        return [frozenset(k for k, name in names.items() if name in group) for group in groups]

    def _by_summing(self, atom: Atom) -> Number | None:
        """The sum of larger known atoms over an entry of the first variable that they add."""
        postings = sorted((self._containing.get(literal, set()) for literal in atom), key=len)
        added = EVERYONE.union(*postings[0].intersection(*postings[1:])) - atom
        places = {k // LEVELS: self.entries.position[self.entries.variable_of(k)] for k in added}
        first = min(places.values(), default=0)
        for entry in sorted(entry for entry, place in places.items() if place == first):
            literals = self.entries.literals(entry)
            if all(literal in added or self.is_empty(atom | {literal}) for literal in literals):
                total: Number = 0.0
                for literal in literals:
                    if (value := self.value(atom | {literal})) is None:
                        break
                    total += value
                else:
                    return total
        return None

    def _by_complement(self, atom: Atom) -> Number | None:
        """What is left of a smaller known atom, if one entry's other levels are all known."""
        given = self._given
        for literal in sorted(atom):
            rest = atom - {literal}
            literals = self.entries.literals(literal // LEVELS)
            if rest in given and all(k == literal or rest | {k} in given for k in literals):
                return settled(
                    given[rest] - sum(given[rest | {k}] for k in literals if k != literal)
                )
        return None
