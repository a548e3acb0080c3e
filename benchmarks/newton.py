"""Newton's method on large data, against scikit-learn and glum."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import gradrace
from benchmarks import inputs
from benchmarks.timing import medians, row

GAP = 1e-8


def _gradrace(X: Any, y: Any, steps: int) -> Any:
    return gradrace.fit(X, y, optimizer="newton", init="zeros", steps=steps, score_every=steps).w


def _sklearn(X: Any, y: Any, steps: int) -> Any:
    settings = {"C": np.inf, "fit_intercept": False, "max_iter": steps, "tol": 1e-14}
    return LogisticRegression(solver="newton-cholesky", **settings).fit(X, y).coef_[0]


def _glum(X: Any, y: Any, steps: int) -> Any:
    settings = {"alpha": 0, "fit_intercept": False, "max_iter": steps, "gradient_tol": 1e-14}
    model = GeneralizedLinearRegressor(family="binomial", solver="irls-ls", **settings)
    return model.fit(X, y).coef_


SOLVERS = {"gradrace": _gradrace, "scikit-learn, `newton-cholesky`": _sklearn, "glum": _glum}


def to_the_optimum() -> Iterator[str]:
    warnings.filterwarnings("ignore", ".*converge")  # each is stopped on purpose
    for rows, columns in ((10**6, 20), (5 * 10**5, 100)):
        yield _race(*inputs.correlated(rows, columns))


def _race(X: Any, y: Any) -> str:
    def loss(w: Any) -> float:
        return float(np.logaddexp(0, (1 - 2 * y) * (X @ w)).mean())

    def just_enough(solver: Callable[..., Any]) -> Callable[[], Any]:
        steps = next(k for k in count(1) if loss(solver(X, y, k)) - optimum <= GAP)
        return partial(solver, X, y, steps)

    optimum = loss(_sklearn(X, y, 12))
    runs = {name: just_enough(solver) for name, solver in SOLVERS.items()}
    seconds = medians(runs, repeats=5)
    ours, peer = seconds.pop("gradrace"), min(seconds, key=seconds.__getitem__)
    differs = abs(loss(runs["gradrace"]()) - loss(runs[peer]()))
    work = f"Newton to a gap of 1e-8 on {len(X):,} × {X.shape[1]}"
    return row(work, ours, peer, seconds[peer], differs)
