"""A polynomial program has no dual. Its tangents at the optimum stand in for it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from causalbound.arrays import Floats
from causalbound.model.entries import COMPLETION, LEVELS, Atom, Entries
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program, Row
from causalbound.model.tangent import tangent
from causalbound.solve.clock import Clock
from causalbound.solve.points import Point
from causalbound.statistics.confidence.dual import Dual, inside
from causalbound.statistics.confidence.splits import Halves, Weights

T = TypeVar("T")


class Tangents:
    def __init__(self, program: Program, goals: Sequence[Polynomial]) -> None:
        self.program, self.goals = program, goals

    def near(self, model: Point, entries: Entries, data: Weights, clock: Clock) -> Dual:
        """At a model of the program as fitted, which has other entries and fewer atoms."""
        program, named = self.program, _by_name(model, entries)
        hints = (
            Row(Polynomial.of(atom) - Polynomial.number(named[name]), "=", None)
            for name, atom in _by_name({a: a for a in program.atoms}, program.entries).items()
            if name in named
        )
        hinted = replace(program, rows=(*program.linear_rows, *hints), watched=tuple(program.atoms))
        return self._at(hinted.atoms, Dual(hinted, []).nearest(data, clock)[:, 0])

    def step(self, dual: Dual, data: Weights, mix: Sequence[float], clock: Clock) -> Dual:
        """At the optimum of an earlier tangent, for one draw of the data."""
        flow = dual.solutions(Halves(data, data), mix, clock).points[:, 0]
        domain = dual.layout.domain
        flow = inside(domain.flow(flow), domain.even_flow())
        return self._at(dual.atoms, domain.completes @ flow)

    def _at(self, atoms: list[Atom], probabilities: Floats) -> Dual:
        point = dict(zip(atoms, np.maximum(probabilities, 1e-30).tolist(), strict=True))
        goals = [
            tangent(Program(self.program.entries, goal), point).objective for goal in self.goals
        ]
        return Dual(replace(tangent(self.program, point), watched=tuple(atoms)), goals)


def _by_name(by_atom: Mapping[Atom, T], entries: Entries) -> dict[Hashable, T]:
    def name(literal: int) -> Hashable:
        return entries.variable_of(literal), entries.context[literal // LEVELS], literal % LEVELS

    return {
        frozenset(map(name, atom)): value
        for atom, value in by_atom.items()
        if all(entries.variable_of(literal) != COMPLETION for literal in atom)
    }
