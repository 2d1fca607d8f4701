"""Entries and literals in the user's own names and labels."""

from collections.abc import Iterable
from itertools import islice

from causalbound.errors import TooLargeError
from causalbound.model.entries import COMPLETION, LEVELS, Atom, Entries
from causalbound.model.polynomial import Polynomial
from causalbound.problem.text import text
from causalbound.results.explanation import Event, Response, Weighted

# The most events that a comparison of two responses is written out as.
MAX_EVENTS = 20_000


class Responses:
    """Names each entry when it is first asked for, and keeps what the names mean."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self._names: dict[int, str] = {}
        self._literals: dict[int, tuple[tuple[int, tuple[int, ...]], str, str]] = {}

    def event(self, literals: Iterable[int]) -> Event:
        """The label that some plain literals give each response, in the graph's order."""
        known = self._literals
        found = sorted(known.get(literal) or self._literal(literal) for literal in literals)
        return {name: label for _, name, label in found}

    def events(self, atoms: Iterable[Atom]) -> tuple[Event, ...]:
        """Events whose union is that of the atoms. Raises TooLargeError if they are too many."""
        found: list[Event] = []
        for atom in atoms:
            if len(cells := list(islice(self.entries.cells(atom), MAX_EVENTS + 1))) > MAX_EVENTS:
                raise TooLargeError(f"a comparison holds for over {MAX_EVENTS:,} pairs of levels")
            found += map(self.event, cells)
        return tuple(found)

    def terms(self, linear: Polynomial) -> tuple[Weighted, ...]:
        """A linear form as weighted events."""
        return tuple(
            Weighted(event=event, weight=float(weight))
            for atom, weight in linear.terms.items()
            if isinstance(atom, frozenset)
            for event in self.events([atom])
        )

    @property
    def meanings(self) -> dict[str, Response]:
        entries, found = self.entries, {}
        for entry in sorted(self._names, key=self._place):
            name = entries.variable[entry]
            pairs = zip(entries.graph.parents.get(name, ()), entries.context[entry], strict=True)
            parents = {parent: entries.variables[parent].labels[level] for parent, level in pairs}
            found[self._names[entry]] = Response(variable=name or None, parents=parents)
        return found

    def _place(self, entry: int) -> tuple[int, tuple[int, ...]]:
        return self.entries.position[self.entries.variable[entry]], self.entries.context[entry]

    def _literal(self, literal: int) -> tuple[tuple[int, tuple[int, ...]], str, str]:
        entries, (entry, level) = self.entries, divmod(literal, LEVELS)
        if (variable := entries.variable[entry]) == COMPLETION:
            name, label = f"completion {entry}", str(level)
        else:
            name = self._names.get(entry) or text(entries.term(entry), entries.variables)
            label = entries.variables[variable].labels[level]
        self._names[entry] = name
        self._literals[literal] = self._place(entry), name, label
        return self._literals[literal]
