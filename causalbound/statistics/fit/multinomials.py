"""Tables as independent multinomials, whose cells' probabilities are functions of the model.

A table that factors has one for each context of each run of steps, and any other table has one for
each stratum. Their product is the likelihood.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.model.cells import named_conditions
from causalbound.model.factorization import Factorization, Step
from causalbound.model.facts import Fact
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.problem.table import Table
from causalbound.statistics.fit.design import WildBootstrap, has_design, shortfall_factors


@dataclass(eq=False)
class Multinomial:
    # Each cell's probability, its weight in the table, and the rounding of that weight.
    shares: list[Polynomial] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    roundings: list[float] = field(default_factory=list)
    # The facts that fix an empty cell, or a sum of cells.
    loose: list[Fact] = field(default_factory=list)

    def add(self, share: Polynomial, weight: float, rounding: float) -> int:
        self.shares.append(share)
        self.weights.append(weight)
        self.roundings.append(rounding)
        return len(self.shares) - 1


class Multinomials:
    """All cells are numbered in one sequence."""

    def __init__(self, factorizations: Sequence[Factorization], facts: Sequence[Fact]) -> None:
        self.parts: list[Multinomial] = []
        self._rows: dict[Table, list[tuple[Ints, list[tuple[Multinomial, int]]]]] = {}
        for factorization in factorizations:
            table = factorization.table
            own = [fact for fact in facts if fact.table is table]
            # A step whose facts are held is conditioned on.
            moved = {fact.column for fact in own}
            runs = ([step for step in run if step.column in moved] for run in factorization.runs)
            self._rows[table] = (
                [self._run(table, run, own) for run in runs if run]
                if factorization.is_whole
                else [self._strata(table, own)]
            )
        sizes = [len(part.shares) for part in self.parts]
        self._start = dict(zip(self.parts, (np.cumsum(sizes) - sizes).tolist(), strict=True))
        self.part: Ints = np.repeat(np.arange(len(sizes)), sizes)
        self.shares = [share for part in self.parts for share in part.shares]
        self.weights = np.concatenate([part.weights for part in self.parts])
        self.roundings = np.concatenate([part.roundings for part in self.parts])

    def totals(self, values: Floats) -> Floats:
        """For each cell, the sum over its multinomial."""
        return sum_by(self.part, values, len(self.parts))[self.part]

    def factors(self, shares: Floats) -> dict[Table, Floats]:
        """What the probability of each row of each table is multiplied by, at these shares."""
        change = shares * self.totals(self.weights) / np.where(self.weights > 0, self.weights, 1)
        return {table: change[self._cells_of(table)].prod(axis=0) for table in self._rows}

    def draws(
        self, shares: Floats, count: int, random: np.random.Generator, by_design: bool
    ) -> Floats:
        """Samples from these shares, as draws by cells, with the sizes of the real one.

        They are of independent units, or `by_design` vary as the tables' clusters and weights say.
        """
        sizes, counts = self.totals(self.weights), np.empty((count, len(shares)))
        for part, start in self._start.items():
            own = slice(start, start + len(part.shares))
            counts[:, own] = random.multinomial(
                max(round(sizes[start]), 1), shares[own] / shares[own].sum(), count
            )
        for table in filter(has_design, self._rows) if by_design else ():
            bootstrap = WildBootstrap(table, count, random)
            for cell in self._cells_of(table):
                wild = sum_by(cell, bootstrap.counts(self.part[cell]), len(shares))
                wild *= shortfall_factors(table, self.weights, shares * sizes)
                residuals = wild.T - shares * self.totals(wild).T
                inside = np.isin(self.part, self.part[cell])
                counts[:, inside] = np.maximum(shares * sizes + residuals, 0)[:, inside]
        return counts * sizes / self.totals(counts.T).T

    def _cells_of(self, table: Table) -> list[Ints]:
        """For each of a table's runs of steps, the cell that each of its rows counts in."""
        return [
            np.array([self._start[part] + k for part, k in places])[group]
            for group, places in self._rows[table]
        ]

    @property
    def has_design(self) -> bool:
        return any(map(has_design, self._rows))

    def _run(
        self, table: Table, run: list[Step], facts: list[Fact]
    ) -> tuple[Ints, list[tuple[Multinomial, int]]]:
        """The cells are those of the last step, and the empty ones of earlier steps."""
        parts: dict[Hashable, Multinomial] = defaultdict(Multinomial)
        places: dict[int, tuple[Multinomial, int]] = {}
        values: dict[Multinomial, float] = defaultdict(float)
        for step in run:
            columns = [*step.pillow, step.column]
            group, rows = group_rows(table.cells[:, columns])
            seen = {tuple(key): k for k, key in enumerate(table.cells[rows][:, columns].tolist())}
            weights, roundings = (sum_by(group, v, len(rows)) for v in _amounts(table))
            for fact in (fact for fact in facts if fact.column == step.column):
                part = parts[tuple(fact.cell[k] for k in run[0].pillow)]
                k = seen.get(tuple(fact.cell[k] for k in columns))
                if k is not None and step is run[-1]:
                    places[k] = part, part.add(fact.event, weights[k], roundings[k])
                    values[part] += float(fact.value)
                    continue
                part.loose.append(fact)
                if k is None:
                    part.add(fact.event, 0.0, 0.0)
        earlier = run[0].district[:-1]
        is_held = {*earlier}.isdisjoint([*range(table.conditions), *(f.column for f in facts)])
        for part in parts.values() if earlier else ():
            whole = Polynomial.combine((1.0, event) for event in part.shares)
            part.shares = [
                event.scaled(1 / values[part])
                if is_held
                else event.over(whole, is_probability=True)
                for event in part.shares
            ]
        self.parts += parts.values()
        return group, [places[k] for k in range(len(rows))]

    def _strata(
        self, table: Table, facts: list[Fact]
    ) -> tuple[Ints, list[tuple[Multinomial, int]]]:
        """The cells are the rows, and one more in each stratum for all that was not seen."""
        weighed = {tuple(fact.cell): fact for fact in facts if fact.weight}
        parts: dict[Hashable, Multinomial] = defaultdict(Multinomial)
        places, named = [], named_conditions(table)
        for cell, *amounts in zip(table.cells.tolist(), *_amounts(table), strict=True):
            part, fact = parts[tuple(cell[:named])], weighed[tuple(cell)]
            share = fact.event.over(fact.given, is_probability=True)
            places.append((part, part.add(share, *amounts)))
        for part in parts.values():
            part.add(ONE - Polynomial.combine((1.0, share) for share in part.shares), 0.0, 0.0)
        self.parts += parts.values()
        return np.arange(len(places)), places


def _amounts(table: Table) -> tuple[Floats, Floats]:
    return table.weights, 0 * table.weights if table.rounding is None else table.rounding
