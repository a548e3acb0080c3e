"""The hand-written kernels, against scikit-learn and finite differences, on awkward shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.neural_network import MLPClassifier

from gradrace.core.work import OPERATIONS
from gradrace.models.least_squares import LeastSquares
from gradrace.models.logistic import Logistic
from gradrace.models.mlp import MLP
from gradrace.models.softmax import Softmax

ROWS, COLUMNS = st.sampled_from([1, 3, 8, 13, 65, 300]), st.sampled_from([1, 2, 7, 9, 33])


def table(rows, columns, classes):
    random = np.random.default_rng([rows, columns, classes])
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.6)
    return X, random.integers(classes, size=rows).astype(float), random


def along(function, w, v):
    return (function(w + 1e-6 * v) - function(w - 1e-6 * v)) / 2e-6


def by_scikit_learn(kind, X, y, W):
    if kind is LeastSquares:
        return mean_squared_error(y, X @ W) / 2
    scores = X @ W.T if kind is Softmax else np.c_[0 * y, X @ W]
    return log_loss(y, softmax(scores, axis=1), labels=range(scores.shape[1]))


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
@pytest.mark.parametrize("kind", [Logistic, Softmax, LeastSquares])
@given(rows=ROWS, columns=COLUMNS, classes=st.sampled_from([3, 7]), intercept=st.booleans())
def test_a_linear_kernel_on_any_rows(kind, layout, rows, columns, classes, intercept):
    classes = 2 if kind is Logistic else classes
    X, y, random = table(2 * rows, columns, classes)
    batch = random.permutation(2 * rows)[:rows].astype(np.int32)
    whole = kind(np.c_[X, np.ones((2 * rows, int(intercept)))], y, classes=classes)
    f = kind(layout(X), y, classes=classes).objective()
    data = f.data._replace(intercept=intercept)
    f = f._replace(data=data, batch=batch, size=whole.size)
    w, v = random.normal(0, 0.3, (2, whole.size))

    def loss(w, rows=batch):
        return by_scikit_learn(kind, whole.X[rows], y[rows], *whole.blocks(w))

    assert f.loss(w) == pytest.approx(loss(w), rel=1e-11)
    assert f.full.loss(w) == pytest.approx(loss(w, slice(None)), rel=1e-11)
    assert f.grad(w) @ v == pytest.approx(along(loss, w, v), abs=1e-7)
    np.testing.assert_allclose(f.hvp(w, v), along(f.grad, w, v), atol=1e-7)
    np.testing.assert_allclose(f.hessian(w) @ v, f.hvp(w, v), atol=1e-11)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@given(rows=ROWS, columns=COLUMNS, hidden=st.lists(st.integers(1, 20), min_size=1, max_size=3))
def test_the_network_matches_scikit_learns(activation, rows, columns, hidden):
    X, y, random = table(rows, columns, 3)
    net = MLP(X, y, hidden, activation, classes=3)
    f, w, v = net.objective(), 2 * net.random_start(random), random.normal(size=net.size)
    theirs = MLPClassifier(hidden, activation=activation, alpha=0, learning_rate_init=1e-3)
    theirs.set_params(solver="sgd", momentum=0, batch_size=rows)
    theirs.partial_fit(X, y, classes=[0, 1, 2])
    blocks = net.blocks(w.copy())
    theirs.coefs_, theirs.intercepts_ = [W.T for W in blocks[::2]], blocks[1::2]

    assert f.loss(w) == pytest.approx(log_loss(y, theirs.predict_proba(X), labels=[0, 1, 2]))
    assert (net.classify(w) == theirs.predict(X)).all()
    theirs.partial_fit(X, y)  # one step of descent, in place
    moved = np.concatenate([block.ravel() for block in blocks])
    np.testing.assert_allclose(f.grad(w), (w - moved) / 1e-3, atol=1e-11)
    np.testing.assert_allclose(f.hvp(w, v), along(f.grad, w, v), atol=1e-6, rtol=1e-6)


def test_huge_scores_do_not_overflow():
    f = Softmax(np.array([[1.0], [-1.0]]), np.array([0.0, 0.0]), classes=3).objective()
    loss, gradient = f.loss_grad(np.array([1e4, 0, -1e4]))
    assert (loss, gradient.tolist()) == (1e4, [0.5, 0, -0.5])


def test_work_counts_the_entries_of_sparse_rows():
    def operations(columns, entries):
        X = csr_array(np.ones((5, 1)) * (np.arange(columns) < entries))
        f = LeastSquares(X, np.arange(5.0)).objective()
        f.grad(np.zeros(columns))
        return f.counts[OPERATIONS]

    assert operations(1000, 10) == operations(10, 10) < operations(1000, 20)


def test_a_hessian_that_threads_share_is_whole():
    X, y, random = table(1000, 120, 2)
    w = random.normal(0, 0.1, 120)
    p = 1 / (1 + np.exp(-X @ w))
    g, H = Logistic(X, y).objective().grad_hessian(w)
    np.testing.assert_allclose(g, X.T @ (p - y) / 1000, atol=1e-13)
    np.testing.assert_allclose(H, X.T * (p * (1 - p)) @ X / 1000, atol=1e-13)
