"""Entries, literals and atoms: the names for parts of a response type.

An *entry* is one cell of one response function, such as Y at (X=0, W=1). A *literal* gives an
entry a level. An *atom* is a set of literals within one district, read as their conjunction.
A literal can also compare two entries, which saves an atom for each pair of levels.
"""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from causalbound import deadline
from causalbound.problem.expression import And, Compare, Event, Or, Term
from causalbound.problem.graph import Graph
from causalbound.problem.variable import Variable

# A literal is `entry * LEVELS + level`, so that atoms are sets of small integers.
LEVELS = 2**24
Atom: TypeAlias = frozenset[int]
EVERYONE: Atom = frozenset()

# The pseudo-variable whose entries say how each incomplete row of data is completed.
COMPLETION = ""


class ComparisonLiteral(int):
    """The literal that `upper >= floors[lower]` holds, or that it fails, for two entries' levels.

    The floors never fall. As a number, it is a literal of a binary entry of its own.
    """

    lower: int
    upper: int
    floors: tuple[int, ...]
    holds: bool

    def __eq__(self, other: object) -> bool:
        # Equal polynomials are shared between problems, in which one number may mean two things.
        is_alike = isinstance(other, ComparisonLiteral) and vars(self) == vars(other)
        return is_alike and int.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


class Entries:
    """Numbers each entry when it is first read. There are often too many to list."""

    def __init__(self, graph: Graph, variables: Mapping[str, Variable]) -> None:
        self.graph = graph
        self.variables = variables
        self.districts = [*graph.districts(), (COMPLETION,)]
        self.district_of = {
            name: number for number, names in enumerate(self.districts) for name in names
        }
        # Whether each district has several latents.
        self.is_split = [
            len(names) > 1 and frozenset(names) not in graph.latents for names in self.districts
        ]
        self.position = {name: place for place, name in enumerate((*graph.order, COMPLETION))}
        self.variable: list[str] = []
        self.context: list[tuple[int, ...]] = []
        self.size: list[int] = []
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}
        self._comparisons: dict[tuple[int, int, tuple[int, ...]], int] = {}
        # For the entry of each comparison, the literals that it fails and that it holds.
        self._sides: dict[int, list[ComparisonLiteral]] = {}

    def entry(self, variable: str, context: tuple[int, ...]) -> int:
        """The entry of a variable at these levels of its parents."""
        number = self._numbers.get((variable, context))
        if number is None:
            number = self._add(variable, context, self.variables[variable].size)
            self._numbers[variable, context] = number
        return number

    def completion(self, ways: int) -> int:
        """A new entry, for the choice among the ways to complete a row."""
        return self._add(COMPLETION, (), ways)

    def comparison(
        self, lower: int, upper: int, floors: tuple[int, ...], holds: bool
    ) -> ComparisonLiteral:
        """The literal of a comparison of two entries, which is the same however it is put."""
        if lower > upper:
            ceilings = tuple(bisect_right(floors, level) for level in range(self.size[upper]))
            return self.comparison(upper, lower, ceilings, not holds)
        if (key := (lower, upper, floors)) not in self._comparisons:
            entry = self._comparisons[key] = self._add(self.variable[lower], (), 2)
            self._sides[entry] = [ComparisonLiteral(entry * LEVELS + level) for level in (0, 1)]
            for side, literal in zip((False, True), self._sides[entry], strict=True):
                literal.lower, literal.upper, literal.floors, literal.holds = *key, side
        return self._sides[self._comparisons[key]][holds]

    def _add(self, variable: str, context: tuple[int, ...], size: int) -> int:
        self.variable.append(variable)
        self.context.append(context)
        self.size.append(size)
        return len(self.size) - 1

    def literals(self, entry: int) -> Sequence[int]:
        """The literal of each level of an entry."""
        return self._sides.get(entry) or range(entry * LEVELS, entry * LEVELS + self.size[entry])

    def variable_of(self, literal: int) -> str:
        return self.variable[literal // LEVELS]

    def district(self, atom: Atom) -> int:
        return self.district_of[self.variable_of(next(iter(atom)))]

    def term(self, entry: int) -> Term:
        """The entry as a potential outcome that sets all the parents."""
        name = self.variable[entry]
        settings = zip(self.graph.parents[name], self.context[entry], strict=True)
        return Term(name, tuple(sorted(settings)))

    def cells(self, atom: Atom) -> Iterator[Atom]:
        """Disjoint atoms without comparisons, whose union is this atom."""
        first = next(iter(comparisons_in(atom)), None)
        if first is None:
            yield atom
            return
        rest = atom - {first}
        fixed = dict(divmod(literal, LEVELS) for literal in rest)
        lows, highs = (
            [fixed[entry]] if entry in fixed else range(self.size[entry])
            for entry in (first.lower, first.upper)
        )
        for low, high in itertools.product(lows, highs):
            deadline.check("writing a comparison out by levels")
            if (high >= first.floors[low]) == first.holds:
                yield from self.cells(
                    rest | {first.lower * LEVELS + low, first.upper * LEVELS + high}
                )

    def written_out(self, atoms: Iterable[Atom]) -> tuple[list[Atom], list[int]]:
        """The cells of all the atoms, and the number of the atom that each is part of."""
        cells, numbers = list[Atom](), list[int]()
        for number, atom in enumerate(atoms):
            cells += self.cells(atom)
            numbers += [number] * (len(cells) - len(numbers))
        return cells, numbers

    def event(self, atom: Atom) -> And:
        """The atom as an event on potential outcomes."""
        ordered = sorted(atom, key=lambda literal: self.position[self.variable_of(literal)])
        return And(tuple(map(self._event, ordered)))

    def _event(self, literal: int) -> Event:
        if not isinstance(literal, ComparisonLiteral):
            return Compare(self.term(literal // LEVELS), "=", literal % LEVELS)
        lower, upper, floors = self.term(literal.lower), self.term(literal.upper), literal.floors
        if floors == tuple(range(len(floors))):
            return Compare(upper, ">=" if literal.holds else "<", lower)
        if floors == tuple(range(1, len(floors) + 1)):
            return Compare(upper, ">" if literal.holds else "<=", lower)
        return Or(tuple(map(self.event, self.cells(frozenset([literal])))))


def comparisons_in(atom: Atom) -> list[ComparisonLiteral]:
    return [literal for literal in atom if isinstance(literal, ComparisonLiteral)]


def entry_of(literal: int) -> int:
    """The entry of a response function that a literal reads: for a comparison, one of its two."""
    return literal.lower if isinstance(literal, ComparisonLiteral) else literal // LEVELS


def entries_read(atoms: Iterable[Atom]) -> list[int]:
    """The entries of response functions that the atoms read, in order."""
    literals = {literal for atom in atoms for literal in atom}
    uppers = (literal.upper for literal in literals if isinstance(literal, ComparisonLiteral))
    return sorted({*map(entry_of, literals), *uppers})


def entries_of(atoms: Iterable[Atom]) -> list[int]:
    """The entries that the atoms read, with the binary entries of their comparisons."""
    literals = frozenset[int]().union(*atoms)
    return sorted({literal // LEVELS for literal in literals}.union(entries_read([literals])))
