"""The engine as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gradrace.api.fitting import fit
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.data import Features
from gradrace.datasets.arrays import require_same_index
from gradrace.datasets.matrix import as_matrix, with_bias
from gradrace.errors import InputError, unknown
from gradrace.models.logistic import Logistic
from gradrace.models.optimum.design import Design
from gradrace.models.optimum.solver import Solution, minimize
from gradrace.models.softmax import Softmax
from gradrace.optimizers.catalog import resolve
from gradrace.settings.keys import Groups, Training

FAR = 0.05  # from the optimum, as a share of the gap from the trivial model
NEGLIGIBLE = 1e-6  # as a loss, for data with no gap
LEAVE_IT = "With no optimizer and none of its settings, LogisticClassifier finds the optimum."


class LogisticClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression, or softmax for three classes or more, on dense or sparse X.

    By default it finds the optimum, on columns of any scale. Name an `optimizer` to train with that
    instead, on X as given. A setting such as `alpha` with no `optimizer` selects Adam. The
    parameters are the keys of `gradrace.fit`, and an optimizer's further settings go in `options`,
    as in `options={"eps": 1e-6}`.
    """

    def __init__(
        self,
        optimizer: object = None,
        *,
        alpha: float | None = None,
        beta: float | None = None,
        batch_size: int | str | None = None,
        steps: int = Training.steps,
        l2: float = Training.l2,
        schedule: str = Training.schedule,
        warmup: int = Training.warmup,
        clip: float | None = None,
        sampling: str = Training.sampling,
        init: str | tuple[float, ...] = Training.init,
        seed: int = Training.seed,
        score_every: int | None = None,
        threshold: float | None = None,
        stop: bool = Training.stop,
        fit_intercept: bool = True,
        options: dict[str, float] | None = None,
    ) -> None:
        self.optimizer = optimizer
        self.alpha = alpha
        self.beta = beta
        self.batch_size = batch_size
        self.steps = steps
        self.l2 = l2
        self.schedule = schedule
        self.warmup = warmup
        self.clip = clip
        self.sampling = sampling
        self.init = init
        self.seed = seed
        self.score_every = score_every
        self.threshold = threshold
        self.stop = stop
        self.fit_intercept = fit_intercept
        self.options = options

    def fit(self, X: object, y: object) -> Self:
        require_same_index(X, y)
        training = Training.pick(vars(self))
        rows, given = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        self.classes_ = _classes(given)
        labels = np.searchsorted(self.classes_, given).astype(np.float64)
        find = self._solve if self._is_left_to_solve(training) else self._train
        columns = rows.shape[1]
        W = find(as_matrix(rows), labels, training).reshape(-1, columns + bool(self.fit_intercept))
        self.coef_, self.intercept_ = W[:, :columns], W[:, columns:].sum(axis=1)
        return self

    def _is_left_to_solve(self, training: Training) -> bool:
        """Whether nothing is set that only an optimizer could honour."""
        honoured = {"l2", "steps", "seed", "init" if isinstance(training.init, str) else None}
        return self.optimizer is None and not self.options and honoured >= {*training.changes()}

    def _minimize(self, X: Features, y: Vector, l2: float, steps: int) -> Solution:
        classes = len(self.classes_)
        model = (Softmax if classes > 2 else Logistic)(X, y, classes=classes)
        penalty = np.append(np.full(X.shape[1], float(l2)), [0.0] * bool(self.fit_intercept))
        return minimize(Design(model, penalty), steps)

    def _solve(self, X: Features, y: Vector, training: Training) -> Vector:
        steps = training.steps
        solution = self._minimize(X, y, training.l2, steps)
        self.loss_curve_, self.n_iter_ = solution.losses, len(solution.losses) - 1
        converged = solution.converged
        self.status_ = "converged" if converged else "finished"
        if not converged and self.n_iter_ == steps:
            _warn(f"The fit has not converged in {steps:,} updates. Raise steps, or set l2.")
        elif not converged:
            _warn(solution.optimum.describe())
        return solution.w

    def _train(self, X: Features, y: Vector, training: Training) -> Vector:
        optimizer = resolve(Groups.optimizer if self.optimizer is None else self.optimizer)
        options = self.options or {}
        for key in options:
            if key not in optimizer.defaults:
                raise unknown(f"option of {optimizer.name}", key, optimizer.defaults)
        keys = training.changes() | options
        run = fit(with_bias(X) if self.fit_intercept else X, y, optimizer, **keys)
        self.loss_curve_, self.n_iter_, self.status_ = run.losses, int(run.updates[-1]), run.status
        if run.status == "diverged":
            _warn(f"The run diverged. Lower alpha, or scale X. {LEAVE_IT}")
        elif run.status == "finished":
            best = self._minimize(X, y, training.l2, Training.steps)
            trivial, least = best.losses[0], best.losses[-1]
            if run.loss - least > FAR * (trivial - least) + NEGLIGIBLE:
                _warn(
                    f"{optimizer.name} stopped at a loss of {run.loss:.6g}, where {least:.6g} is "
                    f"possible. Raise steps, tune alpha, or scale X. {LEAVE_IT}"
                )
        return run.w

    def decision_function(self, X: object) -> Matrix:
        """A score for each class. With two classes, only the second one's."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse="csr", reset=False)
        scores = np.asarray(rows @ self.coef_.T + self.intercept_)
        return scores if len(self.classes_) > 2 else scores[:, 0]

    def predict(self, X: object) -> NDArray[np.generic]:
        scores = self.decision_function(X)
        return self.classes_.take(scores.argmax(axis=1) if scores.ndim == 2 else scores > 0)

    def predict_proba(self, X: object) -> Matrix:
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return np.asarray(softmax(scores, axis=1))
        return np.asarray(expit(np.outer(scores, [-1, 1])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _classes(y: NDArray[np.generic]) -> NDArray[np.generic]:
    classes = np.unique(y)
    # Two classes get the same verdict, with no more passes over y.
    check_classification_targets(y if len(classes) > 2 else classes)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}. It needs two.")
    return classes


def _warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
