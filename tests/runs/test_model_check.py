"""A right gradient is never refused, and a slightly wrong one is."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import gradrace
from gradrace.models.own import numpy_model
from gradrace.runs.task import Task

# For each loss, its value and slope at the scores z.
LOSSES = {
    "squares": lambda z, y: ((z - y) ** 2 / 2, z - y),
    "absolute": lambda z, y: (abs(z - y), np.sign(z - y)),
    "hinge": lambda z, y: ((1 - np.sign(y) * z).clip(0), -np.sign(y) * (np.sign(y) * z < 1)),
    "relu": lambda z, y: ((z.clip(0) - y) ** 2 / 2, (z - y) * (z > 0)),
    "poisson": lambda z, y: (np.exp(z) - abs(y) * z, np.exp(z) - abs(y)),
    "padded log": lambda z, y: (-np.log(expit(z) + 1e-7), expit(z) - 1),
}


@pytest.fixture(autouse=True, scope="module")
def _uncompiled():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numpy_model, "_compiled", lambda *_: None)
        yield


def check(loss, seed, columns, label_scale, factors=1.0, kind=np.float64, start=None):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, columns)) * 10.0 ** random.integers(-4, 7, columns)

    def function(w, X, y):
        values, slopes = LOSSES[loss](X @ w, y)
        return kind(values.mean()), (factors * (X.T @ slopes) / len(y)).astype(kind)

    data = gradrace.datasets.from_arrays(X, label_scale * random.normal(size=40))
    Task(data, gradrace.model(function, start=start))


cases = {
    "loss": st.sampled_from(list(LOSSES)),
    "seed": st.integers(0, 10**6),
    "columns": st.integers(1, 12),
}


@settings(max_examples=60)
@given(
    **cases,
    label_scale=st.sampled_from([1e-9, 1e-3, 1, 1e6, 1e12]),
    kind=st.sampled_from([np.float64, np.float32]),
    from_zeros=st.booleans(),
)
def test_a_right_gradient_is_accepted(loss, seed, columns, label_scale, kind, from_zeros):
    start = np.zeros(columns) if from_zeros else None
    check(loss, seed, columns, label_scale, kind=kind, start=start)


@given(
    **cases, label_scale=st.sampled_from([1, 1e6]), factor=st.sampled_from([0, -1, 2, 0.99, 1.002])
)
def test_one_wrong_coordinate_is_named(loss, seed, columns, label_scale, factor):
    factors = np.where(np.arange(columns) == seed % columns, factor, 1.0)
    with pytest.raises(ValueError, match=rf"model_check.py, line \d+: .* w\[{seed % columns}\]"):
        check(loss, seed, columns, label_scale, factors)


def test_one_wrong_coordinate_is_found_among_thousands():
    def bowl(w):
        return w @ w, 2 * w * np.where(np.arange(w.size) == 3210, 1.05, 1)

    with pytest.raises(ValueError, match=r"w\[3210\]"):
        Task(None, gradrace.model(bowl, start=np.zeros(5000)))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda w: w @ w, "must return a loss"),
        (lambda w: (w @ w, 2 * w[:, None]), r"gradient of the shape \(2,\)"),
        (lambda w: (np.log(w).sum(), 1 / w), "not finite at the start"),
        (lambda w: (w @ w + np.random.default_rng().random(), 2 * w), "no random numbers"),
        (lambda w: (w[2], w), "IndexError"),
        (lambda w: (w @ w + abs(w[0]), 2 * w), r"w\[0\]"),
    ],
)
def test_a_faulty_function_is_explained(function, message):
    with pytest.raises(ValueError, match=rf"model_check.py, line \d+: .*{message}"):
        Task(None, gradrace.model(function, start=[0, 0]))


def test_a_sum_over_the_rows_is_noted(noisy, caplog):
    total = gradrace.model(lambda w, X, y: (np.sum((X @ w - y) ** 2), 2 * X.T @ (X @ w - y)))
    gradrace.fit(*noisy(24, 3), model=total, steps=1)
    assert "not a mean over the rows" in caplog.text
