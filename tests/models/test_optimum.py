import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import gradrace
from gradrace.models.logistic import Logistic
from gradrace.models.sigmoid_net import SigmoidNet


def least_loss(X, y):
    """By scikit-learn, which needs well-conditioned columns. It adds the bias."""
    model = LogisticRegression(C=1e300, solver="newton-cholesky", tol=1e-12).fit(X, y)
    return log_loss(y, model.predict_proba(X))


def scale(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def with_bias(X):
    return np.ascontiguousarray(np.c_[X, np.ones(len(X))])


def draw_labels(scores):
    return (np.random.default_rng(1).logistic(size=len(scores)) < scores).astype(float)


def calls(rows):
    """Start and end times, their labels, and well-conditioned columns that span the same."""
    random = np.random.default_rng(0)
    start, length = random.integers(1.6e9, 1.7e9, rows), random.integers(1, 30, rows)
    return np.c_[start, start + length], draw_labels(length / 5 - 3), scale(np.c_[start, length])


def year_powers(rows):
    year, powers = np.random.default_rng(0).integers(1995, 2012, (rows, 1)), np.arange(1, 5)
    centred = (year - 2003) / 5
    return year**powers, draw_labels(centred[:, 0] ** 4 - 2 * centred[:, 0] ** 2), centred**powers


def base_rate_loss(y):
    return log_loss(y, DummyClassifier().fit(y, y).predict_proba(y))


def find_optimum(problem, l2=0.0):
    return problem.optimum(l2)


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
    assert Logistic(X[:, :3].copy(), y).trivial_loss(0) == np.log(2)
    assert SigmoidNet(X, y, (3,)).trivial_loss(0) == pytest.approx(np.var(y))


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


@pytest.mark.parametrize("make", [calls, year_powers])
@pytest.mark.parametrize("prepare", [np.asarray, scale])
@pytest.mark.parametrize("rows", [150, 5000])
def test_nearly_collinear_columns_are_not_redundant(make, prepare, rows):
    X, y, equivalent = make(rows)
    optimum = find_optimum(Logistic(with_bias(prepare(X)), y))
    assert optimum.loss == pytest.approx(least_loss(equivalent, y), abs=1e-8)
    assert (optimum.kind, optimum.redundant) == ("finite", ())
    assert X.shape[1] - 1 in optimum.collinear


@pytest.mark.parametrize("prepare", [np.asarray, scale])
def test_a_redundant_column_beside_nearly_collinear_ones(prepare):
    X, y, equivalent = calls(300)
    minutes, other = (X[:, 1] - X[:, 0]) / 60, np.cos(np.arange(300))
    optimum = find_optimum(Logistic(with_bias(prepare(np.c_[X, minutes, other])), y))
    assert optimum.loss == pytest.approx(least_loss(np.c_[equivalent, other], y), abs=1e-8)
    assert optimum.redundant == (2,)


def test_the_penalty_stays_on_the_given_columns():
    X, y, _ = calls(300)
    # A rotation keeps the penalty, and makes these columns fit for scikit-learn. The sum's weight
    # is so small that its penalty does not count, whatever its unit.
    rotated = np.c_[100 * scale(X.sum(axis=1)), (X[:, 1] - X[:, 0]) / 2**0.5]
    model = LogisticRegression(C=1 / (0.1 * 300), solver="newton-cholesky", tol=1e-12)
    model.fit(rotated, y)
    expected = log_loss(y, model.predict_proba(rotated)) + 0.05 * model.coef_[0, 1] ** 2
    assert find_optimum(Logistic(with_bias(X), y), 0.1).loss == pytest.approx(expected, abs=1e-8)


@given(st.integers(0, 999), st.integers(-200, 200))
def test_redundancy_is_named_in_any_units(seed, exponent):
    random = np.random.default_rng(seed)
    X = random.normal(size=(120, 3))
    y = draw_labels(X[:, 0])
    derived = X @ random.normal(size=3) + random.normal()
    columns = np.c_[X, derived] * 10.0 ** (exponent + random.integers(-5, 5, 4))
    optimum = find_optimum(Logistic(with_bias(columns), y))
    assert (optimum.kind, optimum.redundant) == ("finite", (3,))
    assert optimum.loss == pytest.approx(least_loss(X, y), abs=1e-9)


def test_a_difference_in_the_last_digits_is_not_confirmed(noisy):
    X, y = noisy(200, 3)
    optimum = find_optimum(Logistic(np.c_[X, X[:, 0] + 2e-12 * np.cos(np.arange(200))], y))
    assert (optimum.kind, optimum.confirmed) == ("unconfirmed", False)
    assert "not confirmed" in optimum.describe()


@pytest.mark.parametrize("outlier", [1e9, 1e12, 1e15])
def test_an_outlier_does_not_hide_its_column(noisy, outlier):
    X, _ = noisy(200, 3)
    y = draw_labels(2 * X[:, 0])
    X[0, 0], y[0] = outlier, 1
    optimum = find_optimum(Logistic(X, y))
    assert optimum.loss == pytest.approx(least_loss(X[1:, :2], y[1:]) * 199 / 200, abs=1e-8)
    assert optimum.kind == "finite"


def test_well_conditioned_data_is_not_copied(noisy):
    X, y = noisy(50_000, 30)
    find_optimum(Logistic(X, y))  # compiles
    tracemalloc.start()
    find_optimum(Logistic(X, y))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_a_network_has_a_best_known_loss_that_others_can_reach(cleveland):
    first, second = (gradrace.fit(cleveland, hidden=[5], steps=1, seed=seed) for seed in (0, 1))
    assert first.optimum == second.optimum
    assert first.optimum.kind == "best known"
    assert "optimum" not in first.optimum.describe()
    assert 0.01 < first.optimum.loss < first.threshold < np.var(cleveland.y) / 3
    # RMSprop is no part of the pilot.
    keys = {"optimizer": "rmsprop", "alpha": 0.02, "steps": 4000, "score_every": 100}
    assert gradrace.sweep(cleveland, hidden=[5], seed=range(10), **keys).runs.reached.mean() > 0.7


def test_a_network_is_held_to_more_of_the_gap_if_most_of_the_pilot_gets_there():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))

    def share(y):
        run = gradrace.fit(X, y, model="mlp", steps=1)
        return (np.log(2) - run.threshold) / (np.log(2) - run.optimum.loss)

    X[:, 0] += np.resize([-4, 4], 200)
    assert share(np.resize([0, 1], 200)) == pytest.approx(0.99)
    assert share(np.resize([0, 0, 1, 1], 200)) == pytest.approx(0.9)  # noise, to be memorized


def test_a_threshold_below_the_best_known_loss_is_not_called_unreachable(cleveland):
    results = gradrace.sweep(cleveland, hidden=[5], threshold=1e-3, steps=1)
    assert results.manifest["notes"] == []
