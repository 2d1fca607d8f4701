"""The learners among which held-out loss chooses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.validation import has_fit_parameter

from causalbound.arrays import Floats, Ints
from causalbound.errors import InvalidError
from causalbound.statistics.regression.features import Features, Matrix

# Ridge penalties on standardised columns, in units, for a number and for a class. A line hardly
# shrinks a small label's mean, whose bias would stay in the answer. Splines are nearly collinear.
_LINEAR_PENALTIES, _SPLINE_PENALTIES = (0.1, 1.0), (4.0, 4.0)
# Newton's method takes a few steps, but each is cubic in the number of coefficients.
_NEWTON_COEFFICIENTS = 400
# Boosting stops early by a tenth of the training units, which needs each class to have some there.
_MIN_CLASS = 10
_STEADY_FROM = 10_000


class Learner(NamedTuple):
    name: str
    matrix: Callable[[Features, Ints, Ints, int], Matrix]
    # From the training matrix, the targets and whether they are classes, to an unfitted estimator.
    estimator: Callable[[Matrix, Floats, bool], Any]

    def fit(
        self, matrix: Matrix, target: Floats, weights: Floats | None, classes: int
    ) -> Callable[[Matrix], Floats]:
        """A function that predicts a column of means, or one for each of `classes`."""
        estimator = self.estimator(matrix, target, classes > 0)
        if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
            raise InvalidError(f"the rows have weights or counts, which {self.name} does not take")
        options = {} if weights is None else {"sample_weight": weights / weights.mean()}
        if not is_classifier(estimator):
            targets = [target == k for k in range(classes)] or [target]
            fits = [clone(estimator).fit(matrix, each.astype(float), **options) for each in targets]
            return lambda new: np.column_stack([each.predict(new) for each in fits])
        estimator.fit(matrix, target.astype(np.int64), **options)

        def probabilities(new: Matrix) -> Floats:
            found = np.zeros((new.shape[0], classes))
            found[:, estimator.classes_] = estimator.predict_proba(new)
            return found

        return probabilities


def learners(choice: Any, seed: int) -> list[Learner]:
    """The learners that `--learner` names, or the user's own estimators."""
    linear = Learner("linear", Features.linear, _penalised(*_LINEAR_PENALTIES))
    if not isinstance(choice, str):
        given = list(choice) if isinstance(choice, list | tuple) else [choice]
        if not given or not all(isinstance(each, BaseEstimator) for each in given):
            raise InvalidError("a learner is a scikit-learn estimator, or a list of them")
        return [_own(each, given, linear, seed) for each in given]
    lines = [linear, Learner("interactions", Features.interactions, linear.estimator)]
    splines = Learner("splines", Features.splines, _penalised(*_SPLINE_PENALTIES))
    boosting = Learner("boosting", Features.for_trees, _boosted(seed))
    return {"linear": lines, "boosting": [boosting], "auto": [*lines, splines, boosting]}[choice]


def _penalised(ridge: float, penalty: float) -> Callable[[Matrix, Floats, bool], Any]:
    def estimator(matrix: Matrix, target: Floats, is_class: bool) -> Any:
        if not is_class:
            return Ridge(ridge, copy_X=False)
        is_small = matrix.shape[1] * target.max() <= _NEWTON_COEFFICIENTS
        solver = "newton-cholesky" if is_small and not sparse.issparse(matrix) else "lbfgs"
        return LogisticRegression(
            C=1 / penalty, solver=solver, tol=1e-3 if is_small else 1e-4, max_iter=300
        )

    return estimator


def _boosted(seed: int) -> Callable[[Matrix, Floats, bool], Any]:
    def estimator(matrix: Matrix, target: Floats, is_class: bool) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        counts = np.unique(target, return_counts=True)[1] if is_class else [len(target) / 10]
        stops = bool(min(counts) >= _MIN_CLASS)
        return (HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor)(
            learning_rate=0.15,
            max_iter=200 if stops else 20,
            max_leaf_nodes=int(np.clip(np.sqrt(len(target)) / 10, 4, 31)),
            max_bins=63,
            early_stopping=stops,
            # A small tenth gives a noisy loss, which would stop the trees too soon.
            n_iter_no_change=6 if len(target) >= _STEADY_FROM else 15,
            random_state=seed,
        )

    return estimator


def _own(estimator: Any, given: list[Any], linear: Learner, seed: int) -> Learner:
    """A classifier cannot learn a number, so a regressor of the list, or a line, does that."""
    regressor = next((each for each in given if not is_classifier(each)), None)

    def fresh(matrix: Matrix, target: Floats, is_class: bool) -> Any:
        chosen = estimator if is_class or not is_classifier(estimator) else regressor
        if chosen is None:
            return linear.estimator(matrix, target, is_class)
        unset = {
            k: seed
            for k, v in chosen.get_params().items()
            if k.endswith("random_state") and v is None
        }
        return clone(chosen).set_params(**unset)

    return Learner(type(estimator).__name__, Features.interactions, fresh)
