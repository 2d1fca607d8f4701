"""Where the multipliers of an end change with the outcome, and the knots that this suggests.

Within each cell of the other variables, the end's gradient in the data is a function of the
outcome. For a mean it bends at a trimming point, and for a comparison it jumps. Nothing here
affects whether a bound is valid.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows
from causalbound.model.polynomial import ONE
from causalbound.model.quantities import Translator, Vocabulary
from causalbound.model.scalars import Circuit
from causalbound.problem.expression import Term, Threshold
from causalbound.problem.table import MISSING, Table
from causalbound.reductions.knots.means import degree, linear_part
from causalbound.reductions.knots.outcomes import NumericOutcome
from causalbound.reductions.knots.values import SortedColumn, shifted
from causalbound.solve.points import ValueAt
from causalbound.solve.system import Forms
from causalbound.statistics.answers import Estimate
from causalbound.statistics.numeric.levels import signed

# A change of the multipliers below this share of their size is the solver's rounding.
_FLAT = 1e-7


class CellGradient(NamedTuple):
    """The gradient of an end by the weight of one cell at each level that it occupies."""

    column: SortedColumn
    cell: int
    levels: Ints
    weights: Floats
    gradient: Floats


def rescored(vocabulary: Vocabulary, scores: Mapping[str, Floats]) -> Vocabulary:
    """The same entries and nodes, with other scores for some variables."""
    other, variables = vocabulary.at({}), vocabulary.problem.variables
    new = {n: replace(variables[n], scores=tuple(own.tolist())) for n, own in scores.items()}
    other.problem = replace(other.problem, variables={**variables, **new})
    return other


class Multipliers:
    """Of one end of a linear problem on levels. Any other problem has no profiles."""

    def __init__(self, outcome: NumericOutcome, estimate: Estimate, sign: int) -> None:
        assert estimate.solved
        self.outcome, self.sign, self.end = outcome, sign, signed(estimate, sign)
        self.model, self.query = estimate.solved
        self.scores = np.array(self.model.observed.variables[outcome.name].scores)
        self.profiles = list(self._profiles())
        self._size = max((np.ptp(each.gradient) for each in self.profiles), default=0.0)

    def bends(self) -> Ints:
        """The levels at which some cell's gradient leaves the line through its neighbours."""
        found = [np.zeros(0, np.int64)]
        for each in self.profiles:
            at, height = self.scores[each.levels], each.gradient
            share = (at[1:-1] - at[:-2]) / np.maximum(at[2:] - at[:-2], np.finfo(float).tiny)
            line = height[:-2] + share * (height[2:] - height[:-2])
            found.append(each.levels[1:-1][np.abs(height[1:-1] - line) > _FLAT * self._size])
        return np.unique(np.concatenate(found))

    def around_bends(self) -> Ints:
        """The levels on both sides of each bend, a row each."""
        bends = self.bends()
        return np.column_stack([bends - 1, bends + 1])

    def jumps(self) -> Ints:
        """Pairs of levels, a row each, between which some cell's gradient changes."""
        pairs = (
            np.column_stack([each.levels[:-1], each.levels[1:]])[
                np.abs(np.diff(each.gradient)) > _FLAT * self._size
            ]
            for each in self.profiles
        )
        return np.vstack([np.zeros((0, 2), np.int64), *pairs])

    def trimming_points(self) -> Floats:
        """For each bend, the value that has as much weight below it as the optimum puts there."""
        if degree(self.query.quantity, [self.outcome.name]) != 1:
            return np.zeros(0)
        return np.array([self._trimming_point(level) for level in self.bends().tolist()])

    def _trimming_point(self, level: int) -> float:
        """The optimum splits the level's weight between the slopes on its two sides."""
        target, turns = self._pull(level), []
        for each in self.profiles:
            if level not in each.levels or len(each.levels) == 1:
                continue
            place, steps = (
                int(np.searchsorted(each.levels, level)),
                np.diff(self.scores[each.levels]),
            )
            slopes = np.diff(each.gradient) / np.where(steps > 0, steps, np.inf)
            left, right = slopes[max(place - 1, 0)], slopes[min(place, len(slopes) - 1)]
            target += (left - right) * each.weights[:place].sum() - right * each.weights[place]
            turns.append((left - right, each))
        side, values = np.sign(sum(turn for turn, _ in turns)), self.outcome.values.distinct

        def reached(rank: int) -> float:
            below = (t * p.column.weight_up_to(p.cell, values[rank]) for t, p in turns)
            return float(side * sum(below))

        return float(values[bisect.bisect_left(range(len(values) - 1), side * target, key=reached)])

    def _pull(self, level: int) -> float:
        """The derivative of the end by the score of one level, in the model that reaches it."""
        name, known = self.outcome.name, self.model.solver.constraints.known
        scores = {name: np.eye(1, len(self.scores), level)[0]}
        translator = Translator(rescored(self.model.evidence.vocabulary, scores), known.is_empty)
        written = translator.quantity(linear_part(self.query.quantity, [name]), {})
        slope = known.substitution()(written, whole=True)
        return (
            self.sign * ValueAt(defaultdict(float, self.end.point or {}))(slope) if slope else 0.0
        )

    def crossings(self, event: Threshold, limit: int) -> tuple[Floats, Floats]:
        """The best places for the jumps, and edges between which no better place can hide.

        Moving the jumps together keeps them valid, and changes the bound by the weight that they
        pass. There are no edges if it would take more than `limit`.
        """
        jumps = [(each.gradient[-1] - each.gradient[0], each) for each in self.profiles]
        jumps = [(size, each) for size, each in jumps if abs(size) > _FLAT * self._size]
        if not jumps or len(jumps) > limit**0.5:
            return np.zeros(0), np.zeros(0)
        rising = sum(size * (_shows(p, event.term) - _shows(p, event.minus)) for size, p in jumps)
        offset, values = event.number * (1 if rising >= 0 else -1), self.outcome.values.distinct
        places = np.union1d(values, shifted(values, -offset, values)) if offset else values
        partners = shifted(places, offset, values)

        def weight(at: Floats, is_rising: bool) -> Floats:
            own = (
                abs(s) * p.column.weight_up_to(p.cell, at) for s, p in jumps if (s > 0) == is_rising
            )
            return sum(own, np.zeros(len(at)))

        gained, lost = weight(places, False), weight(partners, True)
        # A jump may take in the value that it is at, or leave it out.
        before = np.concatenate([[0.0], lost])
        best = [np.argmax(gained - lost), np.argmax(gained - before[:-1])]
        most, ends = (gained - lost).max() + _FLAT * self._size, [-1]
        while ends[-1] < len(places) - 1 and len(ends) <= limit:
            furthest = int(np.searchsorted(gained, most + before[ends[-1] + 1], "right")) - 1
            ends.append(max(furthest, ends[-1] + 1))
        kept = ends[1:] if len(ends) <= limit else []
        return np.minimum(places[best], partners[best]), np.union1d(places[kept], partners[kept])

    def _profiles(self) -> Iterator[CellGradient]:
        gradients, tables = self._gradients(), self.model.observed.tables
        for number, column in self.outcome.values.columns.items():
            if number >= len(tables) or (table := tables[number]) not in gradients:
                continue
            if table.columns != column.table.columns:
                continue
            levels, stems = table.cells[:, column.position], table.cells.copy()
            stems[levels != MISSING, column.position] = 0
            group = group_rows(np.vstack([stems, column.table.cells]))[0]
            for cell, own in enumerate(group[len(stems) :].tolist()):
                rows = np.flatnonzero((group[: len(stems)] == own) & (levels != MISSING))
                if len(rows):
                    found = levels[rows], table.weights[rows], gradients[table][rows]
                    yield CellGradient(column, cell, *found)

    def _gradients(self) -> dict[Table, Floats]:
        """The gradient of the Lagrangian by each table's weights."""
        polytope, proof, witness = self.end.polytope, self.end.proof, self.end.witness
        if not (polytope and proof and witness):
            return {}
        objective = self.model.program(self.query).objective
        ratio = objective.as_fraction()
        parts = [ratio.numerator, ratio.denominator] if ratio else [objective, ONE]
        forms, point = Forms(parts, polytope.position), np.append(witness.point, 1.0)
        below = forms.dense()[1].at(witness.point)
        factors = np.array([self.sign, -self.end.outer])[forms.row] * point[forms.column] / below
        rows = polytope.forms
        prices = (proof.multipliers / polytope.system.scale)[rows.row] * point[rows.column]
        circuit = Circuit([*forms.numbers, *rows.numbers])
        return circuit.gradient(np.concatenate([factors, -prices / abs(below)]))


def _shows(profile: CellGradient, term: Term | None) -> bool:
    """Whether the units of a cell took the levels that a term sets."""
    table = profile.column.table
    taken = {t.variable: k for t, k in zip(table.columns, table.cells[profile.cell], strict=True)}
    return term is not None and all(taken.get(name) == level for name, level in term.settings)
