import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from gradrace.models.kernels.exp import exp_negative
from gradrace.models.logistic import Logistic
from gradrace.models.sigmoid_net import SigmoidNet


def plain(X, y, w):
    """Loss, gradient and Hessian in NumPy, each in a form that keeps its digits."""
    sign, z = 1 - 2 * y, X @ w
    gradient = X.T @ (sign * expit(sign * z)) / len(y)
    hessian = (X.T * (expit(z) * expit(-z))) @ X / len(y)
    return np.logaddexp(0, sign * z).mean(), gradient, hessian


def assert_close(ours, theirs):
    assert np.abs(ours - theirs).max() <= 1e-12 * np.abs(theirs).max()


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (237, 14), (1000, 3), (700, 300), (110_000, 20)])
@pytest.mark.parametrize("scale", [0, 1e-6, 1, 30])
def test_logistic_matches_numpy(noisy, shape, scale):
    X, y = noisy(*shape)
    w = scale * np.random.default_rng(1).normal(size=shape[1]) / shape[1] ** 0.5
    f = Logistic(X, y).objective()
    for ours, theirs in zip((f.loss(w), f.grad(w), f.hessian(w)), plain(X, y, w), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("shape", [(3, 7), (237, 14), (110_000, 21)])
def test_one_weight_more_than_columns_is_an_intercept(noisy, shape):
    X, y = noisy(*shape)
    w = np.random.default_rng(1).normal(size=shape[1])
    f = Logistic(X[:, :-1].copy(), y).objective()
    f = f._replace(size=w.size, data=f.data._replace(intercept=True))
    for ours, theirs in zip((f.loss(w), f.grad(w), f.hessian(w)), plain(X, y, w), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("score", [1e-9, 3, 20, 37, 100, 700])
@pytest.mark.parametrize("label", [0.0, 1.0])
def test_extreme_scores_keep_their_digits(score, label):
    X, y, w = np.linspace(0.99, 1, 300)[:, None], np.full(300, label), np.array([float(score)])
    f = Logistic(X, y).objective()
    for ours, theirs in zip((f.loss(w), f.grad(w), f.hessian(w)), plain(X, y, w), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize(("label", "loss", "slope"), [(0.0, 1000, 1), (1.0, 0, 0)])
def test_saturated_sigmoid(label, loss, slope):
    f = Logistic(np.ones((1, 1)), np.array([label])).objective()
    assert f.loss(np.array([1000.0])) == loss
    assert f.grad(np.array([1000.0])) == [slope]


@given(st.floats(-708, 0))
def test_exp(x):
    assert exp_negative(x) == pytest.approx(np.exp(x), rel=2e-14, abs=0)


def test_network_matches_numpy(noisy):
    X, y = noisy(20, 2)
    w = np.random.default_rng(0).normal(size=17)
    first, second = w[:9].reshape(3, 3), w[9:].reshape(2, 4)
    outputs = expit(expit(X @ first[:, :2].T + first[:, 2]) @ second[:, :3].T + second[:, 3])
    error = ((outputs - np.c_[1 - y, y]) ** 2).sum(axis=1).mean() / 2
    problem = SigmoidNet(X, y, (3,))
    assert_close(problem.objective().loss(w), error)
    np.testing.assert_array_equal(problem.classify(w), outputs.argmax(axis=1))


@given(st.integers(1, 12), st.integers(0, 12), st.integers(0, 99))
def test_solve_gives_the_shortest_solution(size, rank, seed):
    random = np.random.default_rng(seed)
    factor = random.integers(-3, 4, (size, rank)).astype(float)
    H = factor @ factor.T
    g = H @ random.normal(size=size)
    f = Logistic(np.ones((1, size)), np.ones(1)).objective(solves=True)
    np.testing.assert_allclose(f.solve(H, g), np.linalg.pinv(H, 1e-12) @ g, atol=1e-7)
