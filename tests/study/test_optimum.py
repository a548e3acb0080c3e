import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss

import gradrace
from gradrace.core.problem import Problem


def base_rate_loss(y):
    return log_loss(y, DummyClassifier().fit(y, y).predict_proba(y))


def newton(X, y, **keys):
    return gradrace.fit(X, y, optimizer="newton", init="zeros", steps=30, **keys)


@pytest.mark.parametrize("extra", ["copy", "zeros", "one-hot"])
def test_a_singular_hessian_gives_the_same_optimum_by_the_shortest_step(cleveland, extra):
    X, y = cleveland.X, cleveland.y
    sex = X[:, 1] > 0
    added = {"copy": X[:, 0], "zeros": 0 * y, "one-hot": np.c_[sex, ~sex]}[extra]
    wider = np.c_[X[:, :-1], added, X[:, -1]]
    run = newton(wider, y)
    assert run.loss == pytest.approx(0.35759894, abs=1e-8)
    np.testing.assert_allclose(run.w, np.linalg.pinv(wider) @ X @ newton(X, y).w, atol=1e-9)
    assert run.optimum.kind == "finite"
    assert run.optimum.redundant == tuple(range(13, wider.shape[1] - 1))


def test_more_columns_than_rows(cleveland):
    run = newton(cleveland.X[:10], cleveland.y[:10])
    assert (run.status, run.optimum.kind) == ("finished", "separable")


@pytest.mark.parametrize(
    ("x", "y", "kind", "infimum"),
    [
        ([-2, -1, 1, 2], [0, 0, 1, 1], "separable", 0),
        ([-2, -1, 1, 2, 0, 0], [0, 0, 1, 1, 0, 1], "partly separable", np.log(2) / 3),
        ([1, 2, 4, 5, 3, 3], [0, 0, 1, 1, 0, 1], "partly separable", np.log(2) / 3),
    ],
)
def test_separation(x, y, kind, infimum):
    X = np.c_[x, np.ones(len(x))]
    optimum = newton(X, y).optimum
    assert (optimum.kind, optimum.loss) == (kind, pytest.approx(infimum, abs=1e-9))
    assert "no finite optimum" in optimum.describe()
    assert "l2" in optimum.describe()
    assert newton(X, y, l2=0.01).optimum.kind == "finite"


def test_a_far_outlier_is_not_separation(noisy):
    X, y = noisy(200, 3)
    X[0, :2] = 1e5 * (2 * y[0] - 1) * newton(X, y).w[:2]
    assert newton(X, y).optimum.kind == "finite"


def test_the_default_threshold(cleveland):
    assert gradrace.fit(cleveland, steps=1).threshold == 0.36
    run = gradrace.fit(cleveland, steps=1, l2=0.1)
    assert run.threshold == pytest.approx(
        0.01 * base_rate_loss(cleveland.y) + 0.99 * run.optimum.loss
    )


@pytest.mark.parametrize("constant", ["bias", "fives", "indicators"])
@pytest.mark.parametrize("l2", [0, 0.01, 10])
def test_the_base_rate_alone_never_reaches_the_threshold(constant, l2):
    random = np.random.default_rng(0)
    x, group = random.normal(size=3000), random.integers(3, size=3000)
    y = (random.logistic(size=3000) < 0.4 * x - 5).astype(float)
    columns = {"bias": np.ones((3000, 1)), "fives": np.full((3000, 1), 5.0)}
    X = np.c_[x, columns.get(constant, np.eye(3)[group])]
    run = newton(X, y, l2=l2)
    scores = np.linspace(-6, 0, 60_001)
    squared_norm = {"bias": 0, "fives": 1 / 25, "indicators": 3}[constant]
    losses = np.logaddexp(0, scores) - y.mean() * scores + l2 / 2 * squared_norm * scores**2
    assert run.threshold == pytest.approx(0.01 * losses.min() + 0.99 * run.loss, abs=1e-9)
    assert run.loss < run.threshold < losses.min()


def test_the_trivial_model_with_no_bias_and_of_a_network(noisy):
    X, y = noisy(200, 4)
    assert Problem(X[:, :3].copy(), y).baseline == np.log(2)
    assert Problem(X, y, (3,)).baseline == pytest.approx(np.var(y))


@pytest.mark.parametrize("optimizer", ["newton", "newton_ls"])
@pytest.mark.parametrize("rows", [60, 5000])
def test_newton_arrives_from_every_seed_on_unscaled_columns(noisy, optimizer, rows):
    X, y = noisy(rows, 4)
    X[:, 2] = 0
    X[[1, 2, 3, 4], 2], y[[1, 2, 3, 4]] = 1, [0, 1, 0, 1]  # a column that is seldom used
    unscaled = X * [1e5, 3e6, 1e6, 1] + [4e5, 1.7e9, 0, 0]
    runs = gradrace.sweep(unscaled, y, optimizer=optimizer, seed=range(10), steps=12).runs
    np.testing.assert_allclose(runs.loss, newton(X, y).loss, atol=1e-9)


def test_standardized_columns_start_as_in_the_post(noisy):
    X, y = noisy(50_000, 3)
    X[:, 0] = np.arange(50_000) == 0
    X[:, 0] = (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    expected = 0.01 * np.random.default_rng(7).standard_normal(3)
    np.testing.assert_array_equal(gradrace.fit(X, y, steps=0, seed=7).w, expected)


@pytest.mark.parametrize("unit", [1e-9, 1e3, 1e6, 1e9])
def test_a_redundant_column_in_other_units(cleveland, unit):
    X = np.c_[cleveland.X, unit * (cleveland.X[:, 0] + cleveland.X[:, 3])]
    assert newton(X, cleveland.y).loss == pytest.approx(0.35759894, abs=1e-8)
