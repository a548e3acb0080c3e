"""Sparse logistic regression to a gap of 1e-8, against the fastest of scikit-learn's solvers."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import gradrace
from benchmarks import inputs
from benchmarks.timing import medians, row
from gradrace.datasets.matrix import with_bias

GAP, L2 = 1e-8, 1e-4
LEVELS = (5, 8, 5, 16, 5, 7, 14, 6, 5, 2, 2, 2, 5, 41)  # of the 14 categories of LIBSVM's a9a
# sag and saga are far from the gap when these have reached it. liblinear penalizes the bias.
PEERS = ("lbfgs", "newton-cg", "newton-cholesky")
MOST_ITERATIONS = 512


def to_the_optimum() -> Iterator[str]:
    yield from race(*inputs.one_hot(48_842, LEVELS))


def race(X: Any, y: Any) -> Iterator[str]:
    warnings.filterwarnings("ignore", ".*converge")  # each is stopped on purpose
    biased = with_bias(X)

    def loss(w: Any) -> float:
        return float(np.logaddexp(0, (1 - 2 * y) * (biased @ w)).mean() + L2 / 2 * w[:-1] @ w[:-1])

    def newton(steps: int) -> Any:
        return gradrace.fit(
            biased, y, "newton", l2=L2, init="zeros", steps=steps, score_every=steps
        ).w

    def fitted(model: Any) -> Any:
        return np.append(model.fit(X, y).coef_, model.intercept_)

    def peer(solver: str, steps: int) -> Any:
        keys = {"C": 1 / (L2 * len(y)), "tol": 1e-14}
        return fitted(LogisticRegression(solver=solver, max_iter=steps, **keys))

    def just_enough(solve: Callable[[int], Any]) -> Callable[[], Any]:
        """With the fewest iterations that reach the gap, by doubling and then bisection."""
        low, high = 0, 1
        while high < MOST_ITERATIONS and loss(solve(high)) - optimum > GAP:
            low, high = high, 2 * high
        while (middle := (low + high) // 2) > low:
            low, high = (middle, high) if loss(solve(middle)) - optimum > GAP else (low, middle)
        return partial(solve, high)

    optimum = loss(peer("newton-cholesky", 12))
    peers = {name: just_enough(partial(peer, name)) for name in PEERS}
    ours = {
        "Newton": just_enough(newton),
        "`LogisticClassifier`": partial(fitted, gradrace.LogisticClassifier(l2=L2)),
    }
    seconds = medians(ours | peers, repeats=7)
    fastest = min(peers, key=seconds.__getitem__)
    for name, run in ours.items():
        if loss(run()) - optimum > GAP:
            raise SystemExit(f"{name} has not reached the gap.")
        work = f"{name} to a gap of 1e-8 on sparse {len(y):,} × {X.shape[1]}"
        differs = abs(loss(run()) - loss(peers[fastest]()))
        yield row(work, seconds[name], f"scikit-learn, `{fastest}`", seconds[fastest], differs)
