"""The engine as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from gradrace.api.fitting import fit
from gradrace.core.arrays import Matrix, Vector
from gradrace.errors import InputError


class LogisticClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Binary logistic regression, trained by any of gradrace's optimizers.

    The parameters are the keys of `gradrace.fit`. An optimizer's further keys go in `options`,
    as in `options={"eps": 1e-6}`.
    """

    def __init__(
        self,
        optimizer: Any = "adam",
        *,
        alpha: float | None = None,
        beta: float | None = None,
        batch_size: int | str | None = None,
        steps: int = 1000,
        l2: float = 0.0,
        schedule: str = "constant",
        sampling: str = "shuffle",
        init: str = "normal",
        seed: int = 0,
        score_every: int | None = None,
        threshold: float | None = None,
        stop: bool = False,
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
        self.sampling = sampling
        self.init = init
        self.seed = seed
        self.score_every = score_every
        self.threshold = threshold
        self.stop = stop
        self.fit_intercept = fit_intercept
        self.options = options

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        if type_of_target(y, input_name="y") != "binary":
            raise InputError("Only binary classification is supported. y has over two classes.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {self.classes_[0]!r}. It needs two.")
        keys, columns = self.get_params(deep=False), X.shape[1]
        keys |= keys.pop("options") or {}
        if keys.pop("fit_intercept"):
            X, features = np.ones((len(X), columns + 1)), X
            X[:, :columns] = features
        run = fit(X, labels, **keys)
        if run.status == "diverged":
            warnings.warn("The run diverged. Lower alpha, or scale X.", ConvergenceWarning, 2)
        self.coef_, self.intercept_ = run.w[None, :columns], np.array([run.w[columns:].sum()])
        self.loss_curve_, self.n_iter_, self.status_ = run.losses, int(run.updates[-1]), run.status
        return self

    def decision_function(self, X: Any) -> Vector:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False) @ self.coef_[0] + self.intercept_)

    def predict(self, X: Any) -> Any:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def predict_proba(self, X: Any) -> Matrix:
        return np.asarray(expit(np.outer(self.decision_function(X), [-1, 1])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
