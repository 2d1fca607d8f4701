"""Each unit's law over a grid's cells, as a chain of one regression for each column."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, group_rows, renumber, sum_by
from causalbound.errors import InvalidError
from causalbound.problem.knots import Knots
from causalbound.problem.table import MISSING
from causalbound.reductions.conditioning import Conditioned
from causalbound.results.base import Progress
from causalbound.results.bound import Overlap, Regression
from causalbound.statistics.answers import Options
from causalbound.statistics.estimation.laws import Laws, Scoring
from causalbound.statistics.estimation.population import TRACE, Population
from causalbound.statistics.regression.features import Features
from causalbound.statistics.regression.learners import Learner, learners
from causalbound.statistics.regression.residuals import ShiftedLaws
from causalbound.statistics.regression.stack import Prediction, Stacked, Stacker

# Small samples get more folds and splits: their fits depend more on which units are held out.
_DESIGNS = ((5_000, 5, 3), (20_000, 4, 2), (np.inf, 2, 1))
# A level is nearly impossible for a unit below this probability, and below this share of its own
# mean. In a large sample the limit falls as one over the root of its size.
_RARE, _RARE_SHARE = 0.01, 0.1
# With fewer units, a context has no distribution of residuals of its own.
_FEW = 30
# With more columns than this for each unit, every regression is shrunk too far to remove bias.
_MAX_COLUMNS = 1 / 3
# A label that should show an arm in so many units, and shows it in none, does not have it.
_EXPECTED_UNITS = 10
# Nor do small labels, if so many standard deviations more of them lack it than chance gives.
_BEYOND_CHANCE = 4

# From some laws to the probability of each cell's level in one column, given the earlier ones.
Factor: TypeAlias = Callable[[Ints], Floats]


class Chain:
    """With `clips`, a nearly impossible arm is raised to the limit; otherwise its law is marked."""

    def __init__(
        self, population: Population, conditioned: Conditioned, options: Options, clips: bool
    ) -> None:
        (self._grid,) = population.grids
        self._conditioned, self._options, self._clips = conditioned, options, clips
        grid, random = self._grid, np.random.default_rng(options.seed)
        rows, size = grid.rows, population.size
        folds, repeats = next((f, r) for most, f, r in _DESIGNS if len(rows.mass) <= most)
        pieces = population.split(grid, folds, repeats, random)
        self._splits, self._row = [pieces.of_split(k) for k in range(repeats)], pieces.row
        self._cell = np.zeros(len(rows.mass), np.int64)
        self._cell[rows.cells.row] = rows.cells.column
        self._rare = _RARE * min(1.0, 0.5 / _RARE / np.sqrt(size))
        self._learners = learners(options.learner, options.seed)
        features = Features(conditioned.columns, conditioned.variables)
        if features.width > _MAX_COLUMNS * rows.units.sum():
            raise InvalidError(
                f"the covariates make {features.width:,} columns, with one for each label, which "
                f"is too many to adjust for with {rows.units.sum():,.0f} units. Use at most one "
                "for every three units.",
                grid.table.where,
            )
        self._stacker = Stacker(features, self._learners, self._splits, rows.mass)
        self.regressions: list[Regression] = []
        self.overlap: list[Overlap] = []
        # The variables of which each level has mostly units that could hardly have another.
        self.separated: set[str] = set()
        self._unsupported: Bools = np.zeros(len(self._row), dtype=bool)
        factors = self._factors()

        def read(which: Ints) -> list[Floats]:
            law = factors[0](which)
            for factor in factors[1:]:
                law *= factor(which)
            return [law]

        scoring = Scoring(grid, pieces, np.arange(len(self._row)))
        self.laws = Laws(population, [scoring], read, self._unsupported)

    def _factors(self) -> list[Factor]:
        grid, variables = self._grid, self._conditioned.problem.variables
        columns = (*grid.arm_columns, *grid.response_columns)
        past, factors = grid.table.cells[:, :0], []
        for done, column in enumerate(columns):
            name, levels = grid.table.columns[column].variable, grid.table.cells[:, column]
            self._options.progress(Progress(f"regressing {name}", done / len(columns)))
            knots = variables[name].knots
            # Of a number, later columns are told only whether it is there.
            shown = np.minimum(levels, 0) if knots else levels
            label = f"whether {name} is there" if knots else name
            factors.append(self._classes(label, column, group_rows(past)[0], shown))
            past = np.column_stack([past, shown])
            if knots:
                factors.append(self._numbers(name, column, group_rows(past)[0], levels, knots))
        return factors

    def _classes(self, name: str, column: int, context: Ints, levels: Ints) -> Factor:
        """`context` and `levels` have an item for each cell."""
        level, distinct = renumber(levels + 1)
        is_allowed = np.zeros((context.max() + 1, len(distinct)), dtype=bool)
        is_allowed[context, level] = True
        counts = sum_by(context * len(distinct) + level, self._grid.counts + TRACE, is_allowed.size)
        shares = (
            counts.reshape(is_allowed.shape)
            / sum_by(context, self._grid.counts + TRACE, len(is_allowed))[:, None]
        )
        is_open = is_allowed.sum(axis=1) > 1
        if name in self._conditioned.randomized or not is_open.any():
            return lambda which: np.repeat(shares[context, level][:, None], len(which), axis=1)
        target = np.where(is_open[context], level, np.nan)[self._cell]
        fitted = self._fit(
            name, Prediction(target, len(distinct), context[self._cell], len(is_allowed))
        )
        law = np.concatenate(fitted.predictions)
        floor = np.minimum(self._rare, _RARE_SHARE * shares)
        is_cause = bool(self._conditioned.problem.graph.children.get(name))
        is_absent = np.zeros(law.shape, dtype=bool)
        if is_cause and len(is_allowed) == 1:
            # A regression is shrunk, and so never finds a probability of zero.
            is_absent[:, 0] = self._absent(level[self._cell], shares[0])[self._row]
        is_rare = (law < floor) | is_absent
        if is_cause:
            self._report_overlap(
                name, context, level, law * ~is_absent, np.asarray(is_rare.any(axis=2))
            )
        # A confounded cause is no arm, and is rare for a good reason if an instrument is strong.
        is_lacking = (is_rare if column in self._grid.arm_columns else is_absent) & (
            not self._clips
        )
        self._unsupported |= is_lacking.any(axis=(1, 2))
        law = np.where(
            is_lacking, np.maximum(law * ~is_absent, TRACE * floor), np.maximum(law, floor)
        )
        law *= is_allowed
        law /= law.sum(axis=2, keepdims=True)
        by_level = np.ascontiguousarray(law.reshape(len(law), -1).T)
        return lambda which: by_level[:, which][context * len(distinct) + level]

    def _absent(self, level: Ints, shares: Floats) -> Bools:
        """By row and level: whether one of the row's labels never has that level."""
        found, units = np.zeros((len(level), len(shares)), dtype=bool), self._grid.rows.units
        for name, column in self._conditioned.columns.items():
            if not (variable := self._conditioned.variables[name]).numeric:
                label, size = column.astype(np.int64), variable.size * len(shares)
                counts = sum_by(label * len(shares) + level, units, size).reshape(variable.size, -1)
                totals = counts.sum(axis=1, keepdims=True)
                lacks, chance = counts == 0, (1 - shares) ** totals
                # Small labels show it together, if far more of them lack a level than chance gives.
                spread = np.sqrt((chance * (1 - chance)).sum(axis=0) + 1)
                is_common = (lacks - chance).sum(axis=0) > _BEYOND_CHANCE * spread
                found |= (lacks & (is_common | (totals * shares >= _EXPECTED_UNITS)))[label]
        return found

    def _report_overlap(
        self, name: str, context: Ints, level: Ints, law: Floats, is_rare: Bools
    ) -> None:
        """Each unit is judged in its own context, and in the first split."""
        first = self._splits[0]
        own = np.arange(len(first.row)), context[self._cell[first.row]]
        units = (self._grid.rows.units[first.row] * first.share) @ is_rare[own]
        arm = level[self._cell[first.row]]
        if (2 * np.bincount(arm, is_rare[own]) >= np.bincount(arm)).all():
            self.separated.add(name)
        shown = np.clip(law[own][:, 1:] if law.shape[2] == 2 else law[own], 0, 1)
        least, greatest = float(shown.min()), float(shown.max())
        self.overlap.append(
            Overlap(
                variable=name, least=least, greatest=greatest, nearly_impossible=round(float(units))
            )
        )

    def _numbers(self, name: str, column: int, context: Ints, levels: Ints, knots: Knots) -> Factor:
        is_there = levels != MISSING
        own, contexts = renumber(context[is_there])
        place = np.zeros(len(levels), np.int64)
        place[is_there] = own
        values = self._grid.rows.numbers[column]
        task = Prediction(values, 0, place[self._cell], len(contexts))
        means = np.concatenate(self._fit(name, task).predictions)[..., 0]
        seen = np.arange(len(self._row)), task.context[self._row]
        residuals, scales = values[self._row] - means[seen], np.ones_like(means)
        if len(np.unique(levels[is_there])) > 2:
            scales = self._scales(name, task, residuals)
        residuals /= scales[seen]
        known = ~np.isnan(residuals)

        def of_context(k: int) -> Floats:
            """A context with few units borrows the others' residuals."""
            is_own = known & (seen[1] == k)
            return np.asarray(
                residuals[is_own if is_own.sum() >= _FEW * len(self._splits) else known]
            )

        laws = [
            ShiftedLaws(knots, means[:, k], scales[:, k], of_context(k))
            for k in range(len(contexts))
        ]
        cells = [np.flatnonzero(is_there & (place == k)) for k in range(len(contexts))]

        def factor(which: Ints) -> Floats:
            found = np.ones((len(levels), len(which)))
            for law, among in zip(laws, cells, strict=True):
                found[among] = law.at(which)[levels[among]]
            return found

        return factor

    def _scales(self, name: str, task: Prediction, residuals: Floats) -> Floats:
        """The mean absolute residual, by piece and context. It only steers the choice of terms."""
        sizes = sum_by(self._row, np.abs(residuals), len(task.target)) / np.bincount(self._row)
        fitted = self._cached(f"spread of {name}", task._replace(target=sizes), self._learners[:1])
        typical = np.nanmean(sizes) or 1.0
        return np.maximum(np.concatenate(fitted.predictions)[..., 0], _RARE_SHARE * typical)

    def _fit(self, name: str, task: Prediction) -> Stacked:
        fitted = self._cached(name, task, self._learners)
        weights = {each: round(weight, 3) for each, weight in fitted.weights.items()}
        self.regressions.append(
            Regression(variable=name, learners=weights, explained=fitted.explained)
        )
        return fitted

    def _cached(self, name: str, task: Prediction, used: Sequence[Learner]) -> Stacked:
        """Scenarios, sweeps and other knots ask for the same regressions."""
        key = (
            name,
            *self._conditioned.columns,
            hash((task.target.tobytes(), task.context.tobytes())),
        )
        if key not in self._options.regressions:
            self._options.regressions[key] = self._stacker.predict(task, used)
        found: Stacked = self._options.regressions[key]
        return found
