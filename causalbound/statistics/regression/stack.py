"""Cross-fitted predictions of one variable, from learners that are stacked by held-out loss."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from causalbound import deadline
from causalbound.arrays import Floats, Ints, sum_by
from causalbound.statistics.estimation.folds import FoldPieces
from causalbound.statistics.regression.features import Features
from causalbound.statistics.regression.learners import Learner

# More training rows than these change a fit by less than its cost in time and memory is worth.
_MAX_TRAINING_ROWS = 200_000
# Rows predicted at once.
_CHUNK = 50_000
# Folds are fitted side by side from this many rows. With fewer, Python's lock takes the gain.
_THREADS_FROM = 10_000
# A learner with less weight than this in the first split is not fitted again.
_NEGLIGIBLE = 0.05


class Prediction(NamedTuple):
    """One variable to predict. Its arrays have an item for each row of the sample."""

    # A class, or a number; NaN for a row that has nothing to teach.
    target: Floats
    # The number of classes, or zero for a number.
    classes: int
    context: Ints
    contexts: int


@dataclass(frozen=True)
class Stacked:
    # For each split: by piece, context and class, what the other folds predict.
    predictions: list[Floats]
    weights: dict[str, float]
    # The share of the held-out loss of the contexts' means that the stack removes.
    explained: float


class Stacker:
    def __init__(
        self,
        features: Features,
        learners: Sequence[Learner],
        splits: Sequence[FoldPieces],
        mass: Floats,
    ) -> None:
        self._features, self._learners, self._splits, self._mass = features, learners, splits, mass
        self._pools = ThreadpoolController()

    def predict(self, task: Prediction, learners: Sequence[Learner] | None = None) -> Stacked:
        """The contexts' means are always in the stack, and shrink a learner that overfits."""
        used = list(self._learners if learners is None else learners)
        if not self._features.can_interact(task.contexts):
            used = [each for each in used if each.name != "interactions"]
        predictions, explained = [], []
        weights = dict.fromkeys(["mean", *(learner.name for learner in used)], 0.0)
        for split in self._splits:
            found = [self._means(task, split), *(self._held_out(task, split, e) for e in used)]
            shares, stretch, gain = self._stack(task, split, found)
            predictions.append(stretch * np.tensordot(shares, found, 1) + (1 - stretch) * found[0])
            explained.append(gain)
            for name, share in zip(["mean", *(each.name for each in used)], shares, strict=True):
                weights[name] += float(share) / len(self._splits)
            used = [
                each for each, share in zip(used, shares[1:], strict=True) if share > _NEGLIGIBLE
            ]
        return Stacked(predictions, weights, float(np.mean(explained)))

    def _outcomes(self, task: Prediction, rows: Ints) -> Floats:
        target = task.target[rows, None]
        return (target == np.arange(task.classes)).astype(float) if task.classes else target

    def _means(self, task: Prediction, split: FoldPieces) -> Floats:
        """Each context's mean in the other folds, with one unit of the overall mean."""
        taught = np.flatnonzero(~np.isnan(task.target[split.row]))
        rows, folds = split.row[taught], int(split.fold.max()) + 1
        mass = self._mass[rows] * split.share[taught]
        mass = mass / np.minimum(mass.mean(), 1.0)
        group, outcomes = (
            split.fold[taught] * task.contexts + task.context[rows],
            self._outcomes(task, rows),
        )
        sums, sizes = (
            sum_by(group, each * mass[:, None], folds * task.contexts).reshape(
                folds, task.contexts, -1
            )
            for each in (outcomes, np.ones((len(rows), 1)))
        )
        overall = sums.sum(axis=(0, 1)) / sizes.sum()
        means = (sums.sum(axis=0) - sums + overall) / (sizes.sum(axis=0) - sizes + 1)
        return np.asarray(means[split.fold])

    def _held_out(self, task: Prediction, split: FoldPieces, learner: Learner) -> Floats:
        found = self._means(task, split)
        is_taught = ~np.isnan(task.target[split.row])

        def fill(fold: int) -> None:
            deadline.check("fitting the regressions")
            pieces = np.flatnonzero(is_taught & (split.fold != fold))
            pieces = pieces[:: max(-(-len(pieces) // _MAX_TRAINING_ROWS), 1)]
            rows, mass = split.row[pieces], self._mass[split.row[pieces]] * split.share[pieces]
            if not len(rows) or not np.ptp(task.target[rows]):
                return
            # OpenMP's limit is the thread's own. Its teams stall badly on a busy machine.
            with self._pools.limit(limits=1, user_api="openmp"):
                matrix = learner.matrix(self._features, rows, task.context[rows], task.contexts)
                weights = mass if np.ptp(mass) else None
                predict = learner.fit(matrix, task.target[rows], weights, task.classes)
                own = np.flatnonzero(split.fold == fold)
                for start in range(0, len(own), step := max(_CHUNK // task.contexts, 1)):
                    chunk = own[start : start + step]
                    contexts = np.tile(np.arange(task.contexts), len(chunk))
                    rows = np.repeat(split.row[chunk], task.contexts)
                    new = predict(learner.matrix(self._features, rows, contexts, task.contexts))
                    found[chunk] = new.reshape(len(chunk), task.contexts, -1)

        folds = range(int(split.fold.max()) + 1)
        workers = min(os.cpu_count() or 1, len(folds)) if len(split.row) >= _THREADS_FROM else 1
        with ThreadPoolExecutor(workers) as pool:
            for job in [pool.submit(copy_context().run, fill, fold) for fold in folds]:
                job.result()
        return found

    def _stack(
        self, task: Prediction, split: FoldPieces, found: list[Floats]
    ) -> tuple[Floats, float, float]:
        """The mixture with the least held-out error, its stretch, and its gain on the first.

        Learners shrink towards the mean, which leaves some confounding in. So a number's
        predictions are stretched away from it by their held-out slope. A probability has no room.
        """
        taught = np.flatnonzero(~np.isnan(task.target[split.row]))
        rows = split.row[taught]
        root = np.sqrt(self._mass[rows] * split.share[taught])[:, None]
        outcomes = self._outcomes(task, rows)
        errors = np.array(
            [((f[taught, task.context[rows]] - outcomes) * root).ravel() for f in found]
        )
        errors /= np.linalg.norm(errors[0]) or 1.0
        # Least squares with weights that sum to one: the last row asks for that sum.
        factor = np.asarray(np.linalg.qr(errors.T, mode="r"))
        shares = nnls(np.vstack([factor, np.ones(len(found))]), np.append(0 * factor[:, 0], 1.0))[0]
        shares /= shares.sum()
        step = factor @ shares - factor[:, 0]
        is_shrunk = not task.classes and not shares[0] and step.any()
        stretch = max(float(-factor[:, 0] @ step / (step @ step)), 1.0) if is_shrunk else 1.0
        loss = float(np.sum((factor[:, 0] + stretch * step) ** 2))
        return shares, stretch, 1 - loss if errors[0].any() else 0.0
