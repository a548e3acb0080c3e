"""The first post's classes, for stepping by hand. They call the engine's own rules."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.objective import Objective
from gradrace.core.problem import Problem
from gradrace.core.threads import single_threaded_blas
from gradrace.datasets.arrays import require_same_index
from gradrace.errors import InputError
from gradrace.models.logistic import Logistic
from gradrace.optimizers import rules
from gradrace.runs.grid import rows_in
from gradrace.settings.keys import check


class LogisticRegression:
    """`w` is drawn from N(0, 0.01²) on first use. Without a seed, each model starts elsewhere."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self.w: Any = None

    def score(self, X: ArrayLike) -> Vector:
        matrix = _matrix(X)
        return matrix @ _weights(self, Logistic(matrix, np.zeros(len(matrix))))

    def predict(self, X: ArrayLike) -> Vector:
        return (self.score(X) > 0).astype(np.float64)

    def loss(self, X: ArrayLike, y: ArrayLike) -> np.float64:
        f, w = _objective(self, X, y)
        return np.float64(f.loss(w))

    def grad(self, X: ArrayLike, y: ArrayLike) -> Vector:
        f, w = _objective(self, X, y)
        return f.grad(w)

    def hessian(self, X: ArrayLike, y: ArrayLike | None = None) -> Matrix:
        f, w = _objective(self, X, np.zeros(len(_matrix(X))) if y is None else y)
        with single_threaded_blas():
            return f.hessian(w)


class GradientDescentOptimizer:
    def __init__(self, model: LogisticRegression) -> None:
        self.model = model
        self._v: Any = 0.0

    def step(self, X: ArrayLike, y: ArrayLike, alpha: float = 0.1, beta: float = 0.0) -> None:
        settings = check("alpha", alpha), check("beta", beta)
        self.model.w, self._v = rules.descent(*_objective(self.model, X, y), self._v, *settings)


class NewtonOptimizer:
    def __init__(self, model: LogisticRegression) -> None:
        self.model = model

    def step(self, X: ArrayLike, y: ArrayLike, alpha: float = 1.0) -> None:
        f, w = _objective(self.model, X, y, solves=True)
        with single_threaded_blas():
            self.model.w = rules.newton(f, w, check("alpha", alpha))


class AdamOptimizer:
    """As in the post, each step draws a fresh batch. A `batch_size` of None is every row."""

    def __init__(
        self,
        model: LogisticRegression,
        alpha: float = 0.01,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        batch_size: int | str | None = 16,
        eps: float = 1e-8,
    ) -> None:
        self.model, self.t = model, 0
        self.alpha, self.eps = check("alpha", alpha), check("eps", eps)
        self.beta_1, self.beta_2 = check("beta", beta_1), check("beta2", beta_2)
        self.batch_size = check("batch_size", "full" if batch_size is None else batch_size)
        self._moments: list[Any] = [0.0, 0.0]
        self._random = np.random.default_rng(None if model.seed is None else [model.seed, 1])

    def step(self, X: ArrayLike, y: ArrayLike) -> None:
        require_same_index(X, y)
        X, y = np.asarray(X), np.asarray(y)
        if rows_in(self.batch_size) < len(y) == len(X):
            batch = self._random.choice(len(y), self.batch_size, replace=False)
            X, y = X[batch], y[batch]
        f, w = _objective(self.model, X, y)
        self.t += 1
        settings = self.alpha, self.beta_1, self.beta_2, self.eps
        m, v = self._moments
        self.model.w, *self._moments = rules.adam(f, w, self.t, m, v, *settings)


def _objective(
    model: LogisticRegression, X: ArrayLike, y: ArrayLike, solves: bool = False
) -> tuple[Objective, Vector]:
    require_same_index(X, y)
    matrix, labels = _matrix(X), np.ascontiguousarray(np.asarray(y), np.float64).ravel()
    if len(labels) != len(matrix) or np.count_nonzero(labels * (1 - labels)):
        raise InputError("y must hold a 0 or a 1 for each row of X.")
    problem = Logistic(matrix, labels)
    return problem.objective(solves=solves), _weights(model, problem)


def _weights(model: LogisticRegression, problem: Problem) -> Vector:
    if model.w is None:
        model.w = problem.start("normal", model.seed)
    w = np.asarray(model.w, np.float64)
    if w.shape != (problem.size,):
        raise InputError(f"X has {problem.size} columns, but w has the shape {w.shape}.")
    return w


def _matrix(X: ArrayLike) -> Matrix:
    matrix = np.ascontiguousarray(np.asarray(X), np.float64)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"X needs a row for each sample, but has the shape {matrix.shape}.")
    return matrix
