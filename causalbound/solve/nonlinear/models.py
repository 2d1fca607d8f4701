"""Finds models of a program by local search. Their values are the inner bounds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats
from causalbound.domains import build
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS, Atom, entries_of
from causalbound.model.polynomial import Polynomial, contents
from causalbound.model.program import Independence, Program, Row
from causalbound.problem.graph import linked
from causalbound.solve.clock import Clock
from causalbound.solve.nonlinear.descent import Descent, PiecewiseCost
from causalbound.solve.nonlinear.landscape import Iterate, Landscape
from causalbound.solve.nonlinear.least_squares import Aim, least_squares
from causalbound.solve.nonlinear.spaces import (
    MAX_DENSE,
    FlowSpace,
    LatentSpace,
    ProductSpace,
    WeightSpace,
)
from causalbound.solve.points import Point, value_if_model
from causalbound.solve.polytope import Polytope

# Past this the objective is taken to have no bound, and is not followed.
ENORMOUS = 1e9
# The weight of an aim that may be out of reach is lowered by stages, until only the rows count.
_AIM_WEIGHTS = (0.3, 0.01, 0.0)


class FoundModel(NamedTuple):
    weights: Floats
    point: Point
    value: float


class ModelFinder:
    def __init__(self, program: Program, space: WeightSpace, seed: int = 0) -> None:
        self.program, self.space = program, space
        self._landscape = Landscape(program, space, [program.objective])
        is_flow = isinstance(space, FlowSpace)
        self._descent = (
            Descent(self._landscape, space.domain) if isinstance(space, FlowSpace) else None
        )
        self._is_small = max(len(space.atoms), len(program.rows)) * space.size <= MAX_DENSE
        if not (self._is_small or is_flow):
            raise TooLargeError("the latents have too many states to search")
        self._random = np.random.default_rng(seed)

    def anew(self, clock: Clock, sign: float = 0.0, aim: float = 0.0) -> FoundModel | None:
        """A model from a random start; with a sign, one with `sign * objective` down to `aim`."""
        # A start is now near the middle, and now near a corner.
        power = self._random.choice([1, 2] if self._is_small else [1, 2, 4])
        now = self._landscape.at(self._random.exponential(size=self.space.size) ** power + 0.02)
        if self._is_small:
            # An aim that is far off would outweigh the rows. The descent goes the rest of the way.
            reach = sign * now.goals[0] - max(1.0, abs(now.goals[0]))
            for weight in _AIM_WEIGHTS if sign else (0.0,):
                own = clock.share(2) if weight else clock
                now = least_squares(
                    self._landscape, now.weights, own, Aim(sign, max(aim, reach), weight)
                )
        if self._descent:
            return self.near(now.weights, clock, sign, aim)
        return self._checked(now) if now.is_model else None

    def near(
        self, weights: Floats, clock: Clock, sign: float = 0.0, aim: float = 0.0
    ) -> FoundModel | None:
        """The same from these flows, by sequential LPs."""
        assert self._descent
        weights, middle = map(self.space.normalized, (weights, np.ones(len(weights))))
        # A limit in which a condition has no mass is no model, but one may lie beside it.
        for step in (0.0, 1e-6, 1e-2):
            if now := self._descent.settle(weights + step * (middle - weights), clock):
                break
            if np.isfinite(self._landscape.at(weights).miss):
                return None
        else:
            return None
        if sign:
            wanted = sign * now.goals[0] - max(aim, -ENORMOUS)
            now = self._descent.descend(now, PiecewiseCost.linear(sign), clock, wanted)
        return self._checked(now)

    def _checked(self, iterate: Iterate) -> FoundModel | None:
        point = self._landscape.point(iterate)
        value = value_if_model(self.program, point)
        return None if value is None else FoundModel(iterate.weights, point, value)


def among_flows(polytope: Polytope) -> ModelFinder:
    return ModelFinder(polytope.program, FlowSpace(list(polytope.position), polytope.domain))


def among_independent_latents(program: Program, states: int, seed: int) -> ModelFinder:
    """Each latent of a district whose rows are only a relaxation has so many states."""
    entries, every = program.entries, [*program.atoms, *program.forbidden]
    groups = linked(entries_of([atom]) for atom in every)[0]
    relaxed = set(map(frozenset, program.relaxed))
    group_of = {
        entry: number
        for number, group in enumerate(groups)
        if frozenset(entries.variable[k] for k in group) in relaxed
        for entry in group
    }

    def group(atom: Atom) -> int | None:
        return group_of.get(min(atom) // LEVELS)

    def holds_anyway(row: Row) -> bool:
        atoms = contents([row.polynomial])[0]
        return isinstance(row.origin, Independence) and all(group(a) is not None for a in atoms)

    rows = [row for row in program.rows if not holds_anyway(row)]
    rows += (Row(Polynomial.of(a), "=", None) for a in program.forbidden if group(a) is not None)
    forbidden = {atom: by for atom, by in program.forbidden.items() if group(atom) is None}
    exact = replace(program, rows=tuple(rows), forbidden=forbidden, relaxed=())
    members: dict[int | None, list[Atom]] = {}
    for atom in exact.atoms:
        members.setdefault(group(atom), []).append(atom)
    spaces: list[WeightSpace] = []
    for number, atoms in members.items():
        if number is None:
            rest = Program(entries, forbidden=forbidden, watched=tuple(atoms))
            spaces.append(FlowSpace(atoms, build(rest, "diagram")))
        else:
            spaces.append(LatentSpace(atoms, entries, states))
    return ModelFinder(exact, ProductSpace(spaces), seed)
