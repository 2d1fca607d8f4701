"""Multipliers of a linear program at many laws, and the terms that they give."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from causalbound import deadline
from causalbound.arrays import Floats, Ints, Sparse, sum_by
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.model.scalars import Evaluation, Scalar
from causalbound.problem.table import Table
from causalbound.solve.check import Draws, product
from causalbound.solve.clock import Clock
from causalbound.solve.engines import engine
from causalbound.solve.layout import Blocks, Coefficients, Layout
from causalbound.solve.system import System

# Multipliers are chosen this far inside the model, where they hold no part of a refutation.
INSIDE = 1e-6
# No multiplier passes this many times the objective's range, so that HiGHS keeps its digits.
_MAX_PRICE = 1e3
# An LP with more linked arcs, in all and for each row, is solved by column generation. That puts no
# limits on its multipliers.
_MAX_LINKED_ARCS, _ARCS_PER_ROW = 5_000, 25

# A weight for each goal.
Mix: TypeAlias = tuple[float, ...]


class Terms(NamedTuple):
    """A term for each of some laws, a column each: its multipliers, and a model that reaches it."""

    multipliers: Floats
    atoms: Floats

    def take(self, which: Ints) -> "Terms":
        return Terms(self.multipliers[:, which], self.atoms[:, which])


class Guide(NamedTuple):
    """The LP at some laws, with its right sides moved onto the nearest model."""

    lp: Draws
    costs: list[Floats]
    flows: Floats
    # How far each law's rows were moved at most.
    miss: Floats


class Lagrangian:
    """Bounds mixes of some linear goals from below. The program may have no atoms."""

    def __init__(self, program: Program, goals: Sequence[Polynomial]) -> None:
        self.program = program
        self._layout = layout = Layout(program, goals) if program.atoms else None
        self._parts = layout.coefficients if layout else Coefficients(program, goals)
        self.circuit, self.rows = self._parts.circuit, len(program.linear_rows)
        self.height = len(layout.sign) if layout else 0
        # The numbers that one law takes.
        self.size = max(layout.size if layout else 0, len(self.circuit.nodes)) + 1
        forms = self._parts.rows, *self._parts.goals
        self._atom = np.concatenate([form.column for form in forms])
        self._on_atom = np.flatnonzero(self._atom < len(program.atoms))

    @cached_property
    def is_fixed(self) -> bool:
        """Whether the data reach only the right sides, so that a term suits every law."""
        return not any(_reads_data(self.circuit.outputs[k]) for k in self._on_atom.tolist())

    def nothing(self, laws: int) -> Terms:
        """The terms of a program without atoms."""
        return Terms(np.zeros((self.rows, laws)), np.zeros((0, laws)))

    def leverage(self, at: Evaluation) -> Floats:
        """For each row and law, about the most that one unit moves the row, times all units."""
        found, row = np.zeros((self.rows, at.outputs.shape[1])), self._parts.rows.row
        for number, values in zip(row.tolist(), at.leverage, strict=False):
            np.maximum(found[number], values, out=found[number])
        return found

    def row_sizes(self, at: Evaluation) -> Floats:
        """For each row and law, the largest coefficient of an atom, or one if there is none."""
        found, row = np.zeros((self.rows, at.outputs.shape[1])), self._parts.rows.row
        for number in self._on_atom[self._on_atom < len(row)].tolist():
            np.maximum(found[row[number]], np.abs(at.outputs[number]), out=found[row[number]])
        return np.where(found > 0, found, 1.0)

    def spread(self, guide: Guide, mix: Sequence[float]) -> float:
        """The range of a mix of the goals over all states, at the first law."""
        assert self._layout
        cost = np.tensordot(mix, guide.costs, 1)[:-1, :1]
        return -float(self._layout.domain.costs_to_go(np.hstack([cost, -cost]))[0].sum()) or 1.0

    def guide(self, at: Evaluation) -> Guide:
        """Rows are missed as little as can be, each counted in its own standard errors."""
        layout = self._layout
        assert layout
        lp, costs = layout.at(at.outputs)
        noise = np.sqrt(self.leverage(at) / layout.scale[:, None])
        if self.is_large:
            found = [engine(layout.domain, s, "diagram") for s in self._systems(at, lp)]
            flows = np.array(
                [each.nearest(deadline.seconds_left() / 8, 1.0).columns for each in found]
            ).T
        else:
            free = np.zeros((len(self._even) + 1, noise.shape[1]))
            flows = self._elastic(lp, free, 1 / np.maximum(noise, 1 / _MAX_PRICE))[0]
        excess = product(layout.matrix, lp.values, flows) - lp.target
        miss = np.where(layout.sign[:, None] * excess > 0, 0.0, np.abs(excess)).max(axis=0)
        flows = (1 - INSIDE) * np.maximum(flows, 0) + INSIDE * self._even
        excess = product(layout.matrix, lp.values, flows) - lp.target
        moved = np.where(layout.sign[:, None] * excess > 0, 0.0, excess)
        return Guide(lp._replace(target=lp.target + moved), costs, flows, miss)

    def atoms_of(self, flows: Floats) -> Floats:
        assert self._layout
        return self._layout.domain.completes @ flows

    def solve(self, at: Evaluation, guide: Guide, mix: Sequence[float], limit: float) -> Terms:
        """The best terms in which no unit's score passes about `limit` times the mix's range.

        A low limit pools many arms where the best term reads only the two most extreme, and
        ignores an arm that is too rare. A mix of zeros gives terms that refute the model.
        """
        layout = self._layout
        assert layout
        is_refuting = not any(mix)
        lp = layout.at(at.outputs)[0] if is_refuting else guide.lp
        cost = np.tensordot(mix, guide.costs, 1)
        if self.is_large:
            flows, multipliers = self._generated(at, lp, mix)
        else:
            leverage = self.leverage(at) / layout.scale[:, None]
            prices = np.minimum(limit / np.maximum(leverage, INSIDE), _MAX_PRICE)
            flows, multipliers = self._elastic(lp, cost, prices * self.spread(guide, mix))
        sign = layout.sign[: self.rows, None]
        signed = np.where(sign * multipliers < 0, 0.0, multipliers)
        return Terms(signed / layout.scale[:, None], self.atoms_of(flows))

    def constants(self, at: Evaluation) -> Floats:
        """Each row's constant at each law. A term is its offset less multipliers times these."""
        rows = self._parts.rows
        found = np.zeros((self.rows, at.outputs.shape[1]))
        own = np.flatnonzero(rows.column == rows.shape[1])
        found[rows.row[own]] = at.outputs[own]
        return found

    def offsets(self, at: Evaluation, mix: Sequence[float], terms: Terms) -> Floats:
        """The least reduced cost of any state, for each term. It is what makes a term valid."""
        if not self._layout:
            return np.zeros(terms.multipliers.shape[1])
        on_atom, numbers = self._on_atom, at.outputs[self._on_atom]
        weights = self._weights(mix, terms)[on_atom] * (
            numbers[:, :1] if self.is_fixed else numbers
        )
        reduced = sum_by(self._atom[on_atom], weights, len(self.program.atoms))
        return self._layout.domain.minimum(reduced)

    def linearised(
        self, at: Evaluation, mix: Sequence[float], terms: Terms, offsets: Floats
    ) -> tuple[Floats, dict[Table, Floats]]:
        """The bound that each law's term proves there, and its gradient by each cell's weight."""
        seeds = self._weights(mix, terms)
        is_constant = self._atom == len(self.program.atoms)
        bounds = offsets + np.einsum("ij,ij->j", seeds[is_constant], at.outputs[is_constant])
        if not self.is_fixed:
            seeds[self._on_atom] *= terms.atoms[self._atom[self._on_atom]]
        return bounds, at.gradient(seeds)

    def _weights(self, mix: Sequence[float], terms: Terms) -> Floats:
        """The factor of each of the circuit's numbers in the Lagrangian, but for its atom."""
        goals = np.repeat(mix, [len(goal.numbers) for goal in self._parts.goals])
        own = np.broadcast_to(goals[:, None], (len(goals), terms.multipliers.shape[1]))
        return np.vstack([-terms.multipliers[self._parts.rows.row], own])

    def _elastic(self, lp: Draws, cost: Floats, prices: Floats) -> tuple[Floats, Floats]:
        """The flows and multipliers of the LP if rows can be missed at a price, their cap."""
        slacks = np.repeat([1.0, -1.0], self.rows)[:, None]
        values = np.vstack([lp.values, np.repeat(slacks, lp.values.shape[1], axis=1)])
        cost = np.vstack([cost[:-1], prices, prices, cost[-1:]])
        found = self._blocks.minimize(lp._replace(values=values), cost, Clock())
        deadline.check("choosing the multipliers")
        return found.points[: len(self._even)], found.multipliers[: self.rows]

    def _generated(self, at: Evaluation, lp: Draws, mix: Sequence[float]) -> tuple[Floats, Floats]:
        """The flows and multipliers of a large LP. They are valid even if time cuts them short."""
        layout, flows, multipliers = self._layout, [], []
        assert layout
        for law, system in enumerate(self._systems(at, lp)):
            numbers = self._parts.split(at.outputs[:, law])[1:]
            costs = [g.dense(n)[0].weights for g, n in zip(self._parts.goals, numbers, strict=True)]
            solver = engine(layout.domain, system, "diagram")
            found = solver.minimize(np.tensordot(mix, costs, 1), deadline.seconds_left() / 8, 1.0)
            flows.append(layout.domain.flow(found.columns))
            multipliers.append(found.multipliers * layout.scale / system.scale)
        return np.array(flows).T, np.array(multipliers).T

    def _systems(self, at: Evaluation, lp: Draws) -> list[System]:
        assert self._layout
        laws, forms = at.outputs.shape[1], self._parts.rows
        targets = np.broadcast_to(lp.target[: self.rows], (self.rows, laws)).T * self._layout.scale
        return [
            System.of(self.program.linear_rows, forms.split(numbers[: len(forms.row)])[0], -target)
            for numbers, target in zip(at.outputs.T, targets, strict=True)
        ]

    @cached_property
    def is_large(self) -> bool:
        assert self._layout
        linked = np.bincount(self._layout.domain.root_of_arc).max()
        return bool(linked > max(_MAX_LINKED_ARCS, _ARCS_PER_ROW * self.rows))

    @cached_property
    def _even(self) -> Floats:
        assert self._layout
        return self._layout.domain.even_flow()[:, None]

    @cached_property
    def _blocks(self) -> Blocks:
        assert self._layout
        matrix, slacks = self._layout.matrix, np.arange(2 * self.rows)
        elastic = Sparse(
            np.append(matrix.row, slacks % max(self.rows, 1)),
            np.append(matrix.column, matrix.shape[1] + slacks),
            np.append(matrix.value, np.repeat([1.0, -1.0], self.rows)),
            (matrix.shape[0], matrix.shape[1] + len(slacks)),
        )
        return Blocks(elastic, self._layout.sign)


def _reads_data(number: object) -> bool:
    if not isinstance(number, Scalar):
        return False
    return number.operation == "margin" or _reads_data(number.left) or _reads_data(number.right)
