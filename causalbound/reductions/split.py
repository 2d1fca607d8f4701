"""Cuts a program into parts that share no entry, such as the strata of a covariate.

The way back adds the parts' values, and takes the union of their models.
"""

from collections.abc import Iterable
from dataclasses import replace

from causalbound.model.entries import EVERYONE, Atom, entries_of
from causalbound.model.polynomial import Polynomial, Symbol, contents
from causalbound.model.program import Program, Row
from causalbound.model.scalars import Number
from causalbound.problem.graph import linked


def split(program: Program) -> list[Program]:
    """Programs whose objectives add up to this one's. All that is an exact LP is the first."""
    terms = {s: _entries([Polynomial.of(s)]) for s in program.objective.terms if s != EVERYONE}
    rows = {row: _entries([row.polynomial, row.denominator]) for row in program.rows}
    atoms = {atom: entries_of([atom]) for atom in (*program.forbidden, *program.watched)}
    # No entry is -1, so group 0 is left for part 0.
    groups, group_of = linked([[-1], *terms.values(), *rows.values(), *atoms.values()])

    # Part 0 takes the constants, and each group that has nothing but an LP.
    relaxed = [()] + [_relaxed(program, group) for group in groups[1:]]
    hard = {group_of[link[0]] for s, link in terms.items() if not isinstance(s, frozenset)}
    hard |= {group_of[rows[row][0]] for row in program.nonlinear_rows}
    hard |= {number for number, names in enumerate(relaxed) if names}

    def part_of(link: list[int]) -> int:
        return group_of[link[0]] if link and group_of[link[0]] in hard else 0

    own_terms: dict[int, dict[Symbol, Number]] = {number: {} for number in (0, *sorted(hard))}
    own_rows: dict[int, list[Row]] = {number: [] for number in own_terms}
    own_atoms: dict[int, list[Atom]] = {number: [] for number in own_terms}
    for symbol, weight in program.objective.terms.items():
        own_terms[part_of(terms.get(symbol, []))][symbol] = weight
    for row, link in rows.items():
        own_rows[part_of(link)].append(row)
    for atom, link in atoms.items():
        own_atoms[part_of(link)].append(atom)
    watched = set(program.watched)
    return [
        replace(
            program,
            objective=Polynomial(own_terms[number]),
            rows=tuple(own_rows[number]),
            forbidden={a: program.forbidden[a] for a in inside if a in program.forbidden},
            watched=tuple(atom for atom in inside if atom in watched),
            relaxed=relaxed[number],
        )
        for number, inside in own_atoms.items()
    ]


def _entries(polynomials: list[Polynomial]) -> list[int]:
    return entries_of(contents(polynomials)[0])


def _relaxed(program: Program, group: Iterable[int]) -> tuple[tuple[str, ...], ...]:
    names = {program.entries.variable[entry] for entry in group}
    return tuple(district for district in program.relaxed if names.issuperset(district))
