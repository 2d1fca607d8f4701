"""Writes P(a) P(b) as P(a, b) where their independence says nothing, which often leaves an LP.

Say some entries are only ever read times one P(a), as those of a stratum are when its share is
unknown. In any joint distribution, their law given `a` then serves as an independent one.
The way back divides P(a, b) by P(a).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from causalbound.model.entries import EVERYONE, LEVELS, Atom, entries_of
from causalbound.model.fold import Rewrite, rebuilt, rewriting
from causalbound.model.polynomial import ONE, Compound, Polynomial, Product, contents
from causalbound.model.program import Program
from causalbound.problem.graph import linked
from causalbound.tolerances import ZERO_MASS


@dataclass(frozen=True)
class Joining:
    """Its program's models are the original's only if the original's linear rows can be met."""

    program: Program
    # In order of joining: each atom that was joined, and the one that it was joined to.
    pairs: tuple[tuple[Atom, Atom], ...] = ()

    def original(self, point: Mapping[Atom, float] | None) -> Mapping[Atom, float] | None:
        """The original's model, or None if some atoms are joined to one that has no mass."""
        if point is None or not self.pairs:
            return point
        found = dict(point)
        for atom, factor in reversed(self.pairs):
            if found[factor] <= ZERO_MASS:
                return None
            found[atom] = found[atom | factor] / found[factor]
        return found


def joined(program: Program) -> Joining:
    """The program with every product joined that can be."""
    pairs: list[tuple[Atom, Atom]] = []
    while factors := _sole_factors(program):
        pairs += factors.items()
        program = _rewritten(program, factors)
    return Joining(program, tuple(pairs))


def _sole_factors(program: Program) -> dict[Atom, Atom]:
    """The atoms of each group of entries that has one factor, with that factor."""
    own_rows = {row for row in program.linear_rows if row.denominator is ONE}
    links = [entries_of([atom]) for atom in (*program.atoms, *program.forbidden)]
    links += [entries_of(contents([row.polynomial])[0]) for row in own_rows]
    groups, group_of = linked(links)
    # EVERYONE stands for any use but as the factor of a single atom.
    uses: list[set[Atom]] = [set() for _ in groups]

    def group(atom: Atom) -> int:
        return group_of[min(atom) // LEVELS]

    def use(polynomials: Iterable[Polynomial], factor: Atom = EVERYONE) -> None:
        for symbol in (symbol for polynomial in polynomials for symbol in polynomial.terms):
            if isinstance(symbol, frozenset) and symbol:
                uses[group(symbol)].add(factor)

    use([program.objective])
    use(p for row in program.rows if row not in own_rows for p in (row.polynomial, row.denominator))
    for compound in contents(program.polynomials)[1]:
        if isinstance(compound, Product):
            use([compound.left], _single(compound.right))
            use([compound.right], _single(compound.left))
        else:
            use(compound.operands)
    chosen: dict[int, Atom] = {}
    hosts: set[int] = set()
    for number, (factor, *others) in ((k, used) for k, used in enumerate(uses) if used):
        if factor and not others and number not in hosts and group(factor) not in (*chosen, number):
            chosen[number] = factor
            hosts.add(group(factor))
    return {atom: chosen[group(atom)] for atom in program.atoms if group(atom) in chosen}


def _single(polynomial: Polynomial) -> Atom:
    """The atom that a polynomial is a multiple of, or else EVERYONE."""
    symbol, *others = polynomial.terms or [EVERYONE]
    return symbol if isinstance(symbol, frozenset) and not others else EVERYONE


def _rewritten(program: Program, factors: dict[Atom, Atom]) -> Program:
    def times(factor: Atom, polynomial: Polynomial) -> Polynomial:
        terms = polynomial.terms.items()
        near = {s | factor: w for s, w in terms if isinstance(s, frozenset) and _joins(s, factors)}
        far = {s: w for s, w in terms if not _joins(s, factors)}
        return Polynomial(dict(near.items())) + Polynomial.of(factor) * put_in(Polynomial(far))

    def join(compound: Compound, _: Rewrite) -> Polynomial:
        for single, other in ((compound.left, compound.right), (compound.right, compound.left)):
            if any(symbol in factors for symbol in other.terms):
                return times(_single(single), other).scaled(single.terms[_single(single)])
        return rebuilt(compound, put_in)

    put_in = rewriting(join)
    rows = []
    for row in program.rows:
        factor = next((factors[s] for s in row.polynomial.terms if s in factors), None)
        polynomial = times(factor, row.polynomial) if factor else put_in(row.polynomial)
        rows.append(replace(row, polynomial=polynomial, denominator=put_in(row.denominator)))
    watched = tuple(atom | factors.get(atom, EVERYONE) for atom in program.atoms)
    return replace(program, objective=put_in(program.objective), rows=tuple(rows), watched=watched)


def _joins(symbol: object, factors: dict[Atom, Atom]) -> bool:
    return symbol == EVERYONE or symbol in factors
