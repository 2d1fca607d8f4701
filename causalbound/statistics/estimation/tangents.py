"""A polynomial program has no dual. Its tangent at the optimum stands in for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from causalbound.arrays import Floats
from causalbound.model.entries import COMPLETION, Atom, Entries
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program, Row
from causalbound.model.tangent import tangent
from causalbound.problem.expression import Event
from causalbound.problem.table import Table
from causalbound.solve.points import Point
from causalbound.statistics.estimation.multipliers import INSIDE, Lagrangian, Mix

# Steps of sequential linear programming. The model that a search found lacks the atoms of empty
# cells and of incomplete rows, so the first steps only make it a model of this program.
_STEPS = 3


def at_optimum(
    program: Program,
    goals: Sequence[Polynomial],
    mix: Mix,
    model: tuple[Point, Entries] | None,
    law: Mapping[Table, Floats],
) -> Lagrangian:
    """The tangent near a model that reaches the bound, for one law of the data."""
    known = {} if model is None else {name: model[0][a] for name, a in _named(*model).items()}
    hints = (
        Row(Polynomial.of(atom) - Polynomial.number(known[name]), "=", None)
        for name, atom in _named(program.atoms, program.entries).items()
        if name in known
    )
    atoms = tuple(program.atoms)
    found = Lagrangian(replace(program, rows=(*program.linear_rows, *hints), watched=atoms), [])
    point = found.atoms_of(found.guide(found.circuit.at(law)).flows)
    for step in range(_STEPS + 1):
        place = dict(zip(found.program.atoms, point[:, 0].tolist(), strict=True))
        lines = [tangent(Program(program.entries, goal), place).objective for goal in goals]
        touching = replace(tangent(replace(program, objective=goals[0]), place), watched=atoms)
        found = Lagrangian(touching, lines)
        if step < _STEPS:
            at = found.circuit.at(law)
            guide = found.guide(at)
            best = found.solve(at, guide, mix, 1 / INSIDE).atoms
            point = (1 - INSIDE) * np.maximum(best, 0) + INSIDE * found.atoms_of(guide.flows)
    return found


def _named(atoms: Sequence[Atom] | Point, entries: Entries) -> dict[Event, Atom]:
    """The atoms by their events, which two compilations of a problem have in common."""
    return {
        entries.event(atom): atom
        for atom in atoms
        if all(entries.variable_of(literal) != COMPLETION for literal in atom)
    }
