"""The default estimator, against the fastest of scikit-learn's solvers to the same gap."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import gradrace
from benchmarks import inputs
from benchmarks.timing import medians, row

GAP = 1e-8
SOLVERS = (
    "lbfgs",
    "newton-cg",
    "newton-cholesky",
)  # the other three are slower, or penalize the bias
SHAPES = (
    (10_000, 30, 0.0),
    (100_000, 50, 0.0),
    (10**6, 20, 0.0),
    (5000, 500, 0.0),
    (5000, 500, 1e-3),
    (1000, 5000, 1e-2),
)


def to_the_optimum() -> Iterator[str]:
    warnings.filterwarnings("ignore", ".*converge")  # loose tolerances are tried on purpose
    for rows, columns, l2 in SHAPES:
        X, y = inputs.correlated(rows, columns + 1)
        yield race(X[:, :-1].copy(), y, l2)
    X, y = load_digits(return_X_y=True)
    yield race(scale(X), y, 1e-3)
    yield race(*inputs.words(20_000, 50_000, each=50), 1e-4)


def race(X: Any, y: Any, l2: float) -> str:
    def loss(model: Any) -> float:
        return float(log_loss(y, model.predict_proba(X)) + l2 / 2 * np.sum(model.coef_**2))

    def loosest(solver: str) -> Any:
        """The peer is given the loosest tolerance that gets there, if any does."""
        for tolerance in np.geomspace(1e-4, 1e-8, 9):
            C = 1 / (l2 * len(y)) if l2 else np.inf
            model = LogisticRegression(C=C, solver=solver, tol=tolerance, max_iter=1000)
            if loss(model.fit(X, y)) - loss(ours) <= GAP:
                return model
        return None

    ours = gradrace.LogisticClassifier(l2=l2).fit(X, y)
    suited = [name for name in SOLVERS if name != "newton-cholesky" or X.shape[1] < len(y)]
    peers = {name: model for name in suited if (model := loosest(name))}
    models = {"gradrace": ours, **peers}
    seconds = medians({name: partial(m.fit, X, y) for name, m in models.items()}, repeats=5)
    peer = min(peers, key=seconds.__getitem__)
    work = f"`LogisticClassifier(l2={l2:g})` on {len(y):,} × {X.shape[1]:,}"
    differs = abs(loss(ours) - loss(peers[peer]))
    return row(work, seconds["gradrace"], f"scikit-learn, `{peer}`", seconds[peer], differs)
