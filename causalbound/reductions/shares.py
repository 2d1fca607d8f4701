"""Rewrites a program in shares, so that a row cannot be met by emptying its condition.

If a condition is a sum of terms that each have one factor among some atoms, those atoms cannot all
be zero. A row of the same kind says as much of their shares in their total, and so does a ratio of
two such sums. But the shares stay in place as the total vanishes, so the limit is kept.

The way back is the identity: both programs have the same atoms and the same models.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from causalbound.model.entries import Atom, Entries
from causalbound.model.fold import Fold, Rewrite, rebuilt, rewriting
from causalbound.model.polynomial import ONE, Compound, Polynomial, Product, contents
from causalbound.model.program import Program, Row
from causalbound.model.scalars import Number


def families(condition: Polynomial, entries: Entries) -> Iterator[frozenset[Atom]]:
    """The sets of one district's atoms of which each term of the condition has one factor."""
    atoms = contents([condition])[0]
    for district in dict.fromkeys(map(entries.district, atoms)):
        family = frozenset(atom for atom in atoms if entries.district(atom) == district)
        if _degree_in(family)(condition) == 1:
            yield family


def in_shares(program: Program, family: frozenset[Atom]) -> Program:
    """The program in shares of the family's total, or itself if that would change nothing."""
    inside = {atom for atom in program.atoms if any(atom >= member for member in family)}
    total = Polynomial({atom: 1.0 for atom in program.atoms if atom in family})
    degree = _degree_in(inside)

    def share(atom: Atom) -> Polynomial:
        if atom not in inside:
            return Polynomial.of(atom)
        return ONE if family == {atom} else Polynomial.of(atom).over(total, is_probability=True)

    throughout = rewriting(of_atom=share)

    def where_it_cancels(compound: Compound, rewrite: Rewrite) -> Polynomial:
        cancels = not isinstance(compound, Product) and degree(Polynomial.of(compound)) == 0
        return rebuilt(compound, throughout if cancels else rewrite)

    rows: list[Row] = []
    for row in program.rows:
        is_changed = row.relation != ">" and degree(row.polynomial) == 1
        if not is_changed or row.polynomial.is_linear:
            rows.append(row)
        if is_changed:
            below = throughout(row.denominator) if degree(row.denominator) == 1 else ONE
            rows.append(Row(throughout(row.polynomial), row.relation, row.origin, below))
    objective = rewriting(where_it_cancels)(program.objective)
    if tuple(rows) == program.rows and objective.key == program.objective.key:
        return program
    rows.append(Row(throughout(total) - ONE, "=", None))
    return replace(program, objective=objective, rows=tuple(rows), watched=tuple(program.atoms))


def _degree_in(atoms: Collection[Atom]) -> Fold[int | None]:
    """The degree of a polynomial that is homogeneous in these atoms, and None of any other."""

    def of_compound(compound: Compound, degree: Fold[int | None]) -> int | None:
        left, right = degree(compound.left), degree(compound.right)
        if left is None or right is None:
            return None
        return left + right if isinstance(compound, Product) else left - right

    def of_sum(terms: Iterable[tuple[Number, int | None]]) -> int | None:
        degrees = {degree for _, degree in terms}
        return degrees.pop() if len(degrees) == 1 else None

    return Fold(lambda atom: int(atom in atoms), of_compound, of_sum)
