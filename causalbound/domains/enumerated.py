"""The two domains that list states: every response type, and Algorithm 1's quotient of them."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from causalbound import deadline
from causalbound.arrays import Bools, Ints
from causalbound.domains.domain import Domain, Layer, assemble
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS, Atom, Entries, entries_read
from causalbound.model.polynomial import contents
from causalbound.model.program import Program
from causalbound.tolerances import SAME, ZERO_MASS

MAX_STATES = 2**21
# Pairs of a state and an atom that it has.
MAX_INCIDENCES = 40_000_000


class _JointLevels:
    """All joint levels of some entries, numbered in mixed radix."""

    def __init__(self, read: Sequence[int], entries: Entries) -> None:
        self.read = [entry for entry in read if entries.size[entry] > 1]
        self.sizes = [entries.size[entry] for entry in self.read]
        self.count = math.prod(self.sizes)

    def slice_of(self, atom: Atom) -> list[int | slice]:
        """The index of the states that have an atom, in an array with an axis for each entry."""
        deadline.check("listing the response types")
        levels = dict(divmod(literal, LEVELS) for literal in atom)
        return [levels.get(entry, slice(None)) for entry in self.read]

    def literals(self, state: int) -> list[int]:
        levels = np.unravel_index(state, self.sizes) if self.sizes else ()
        return [entry * LEVELS + int(level) for entry, level in zip(self.read, levels, strict=True)]


def full(program: Program) -> Domain:
    """Every response type of each district that the program reads."""
    entries, districts = program.entries, {}
    for number, read in _entries_read(program).items():
        names = [name for name in entries.districts[number] if name in entries.variables]
        contexts = {
            name: [range(entries.variables[parent].size) for parent in entries.graph.parents[name]]
            for name in names
        }
        _check_size(
            "full", [(entries.variables[v].size, math.prod(map(len, contexts[v]))) for v in names]
        )
        every = [entries.entry(v, at) for v in names for at in itertools.product(*contexts[v])]
        districts[number] = every or read
    return _enumerate(program, districts, "full")


def quotient(program: Program) -> Domain:
    """One state for each signature: its coefficients in the objective and in every row.

    Only those linear forms keep their meaning. Single atoms are those of a representative.
    """
    domain = _enumerate(program, _entries_read(program), "quotient")
    if domain.is_empty:
        return domain
    number_of = {atom: number for number, atom in enumerate(program.atoms)}
    operands = (part for inner in contents(program.polynomials)[1] for part in inner.operands)
    signature = domain.layers[0].node_of_arc.copy()
    for form in {form.key: form for form in (*program.polynomials, *operands)}.values():
        deadline.check("listing the response types")
        weights = {number_of[s]: float(c) for s, c in form.terms.items() if s in number_of}
        states, values = domain.completes.row_sum(weights)
        # Sums in another order differ by rounding; that must not keep equal states apart.
        values = np.round(values / max(map(abs, weights.values()), default=1.0) / ZERO_MASS)
        states, values = states[values != 0], values[values != 0]
        classes = np.unique(signature[states] + 1j * values, return_inverse=True)[1]
        signature[states] = signature.max(initial=0) + 1 + classes
    is_copy: Bools = np.ones(domain.columns, dtype=bool)
    is_copy[np.unique(signature, return_index=True)[1]] = False
    return domain.without(is_copy)


def _entries_read(program: Program) -> dict[int, list[int]]:
    """The entries that a program reads, by district."""
    entries, found = program.entries, dict[int, list[int]]()
    for entry in entries_read((*program.atoms, *program.forbidden)):
        found.setdefault(entries.district_of[entries.variable[entry]], []).append(entry)
    return dict(sorted(found.items()))


def _check_size(method: str, powers: Iterable[tuple[int, int]]) -> None:
    """Refuses to list as many types as the product of these powers, if that is too many."""
    digits = sum(math.log10(base) * min(exponent, 10**300) for base, exponent in powers)
    if digits > math.log10(MAX_STATES) + SAME:
        raise TooLargeError(
            f"the {method} method would list about 10^{digits:.3g} response types, and its limit "
            f"is {MAX_STATES:,}; the default method, diagram, lists none"
        )


def _enumerate(program: Program, read: dict[int, list[int]], method: str) -> Domain:
    """The domain with an arc for each joint level of these entries of each district."""
    entries = program.entries
    for listed in read.values():
        _check_size(method, [(entries.size[entry], 1) for entry in listed])
    districts = {number: _JointLevels(listed, entries) for number, listed in read.items()}
    counts = np.array([district.count for district in districts.values()], dtype=np.int64)
    starts = np.cumsum(counts) - counts
    _check_size(method, [(max(1, int(counts.sum())), 1)])
    grids = {
        number: np.arange(start, start + district.count).reshape(district.sizes)
        for (number, district), start in zip(districts.items(), starts, strict=True)
    }
    cells, atom_of_cell = entries.written_out((*program.atoms, *program.forbidden))
    having = [
        np.asarray(grids[number][tuple(districts[number].slice_of(cell))])
        for cell in cells
        for number in [entries.district(cell)]
    ]
    sizes = [states.size for states in having]
    if sum(sizes) > MAX_INCIDENCES:
        raise TooLargeError(
            f"the {method} method's matrix would have more than {MAX_INCIDENCES:,} entries; "
            "use the default method, diagram"
        )
    none: Ints = counts[:0]
    layer = Layer(len(counts), np.repeat(np.arange(len(counts)), counts), none, none)
    listed_districts = list(districts.values())

    def literals(arc: int) -> list[int]:
        root = int(layer.node_of_arc[arc])
        return listed_districts[root].literals(arc - starts[root])

    atoms = np.repeat(np.array(atom_of_cell, np.int64), sizes)
    arcs = np.concatenate([none, *(states.ravel() for states in having)])
    return assemble([layer], atoms, arcs, len(program.atoms), literals)
