"""The optimum of softmax, of least squares and of any convex loss, dense and sparse."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from gradrace.core.kernel import Kernel
from gradrace.datasets.matrix import as_csr, with_bias
from gradrace.models.least_squares import LeastSquares
from gradrace.models.linear import LinearModel
from gradrace.models.logistic import Logistic
from gradrace.models.softmax import Softmax

LAYOUTS = [np.ascontiguousarray, as_csr]


def classifier(X, y):
    classes = int(y.max()) + 1
    return Logistic.for_classes(classes)(with_bias(X), y.astype(float), classes=classes)


def least_loss(X, y, l2=0.0):
    C = 1 / (l2 * len(y)) if l2 else 1e300
    model = LogisticRegression(C=C, solver="newton-cg", tol=1e-10).fit(X, y)
    return log_loss(y, model.predict_proba(X)) + l2 / 2 * np.sum(model.coef_**2)


def three_classes(seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(200, 3))
    return X, (X + random.gumbel(size=X.shape)).argmax(axis=1)


def words(rows, columns, classes=2):
    """Twenty to a row, some of them common."""
    random = np.random.default_rng(0)
    used = (columns ** random.random(20 * rows)).astype(int)
    X = as_csr(sparse.csr_array((np.ones(used.size), used, 20 * np.arange(rows + 1))))
    X.resize(rows, columns)
    scores = X @ random.normal(size=(columns, classes)) / 4 + 2 * np.arange(classes)
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


@given(st.integers(0, 999), st.sampled_from(LAYOUTS))
def test_softmax_in_any_units_with_a_redundant_column(seed, layout):
    X, y = three_classes(seed)
    random = np.random.default_rng(seed)
    columns = (np.c_[X, X @ [1, 2, 3]] + random.uniform(0, 99, 4)) * 10 ** random.uniform(-9, 9, 4)
    optimum = classifier(layout(columns), y).optimum(0)
    assert (optimum.kind, optimum.redundant) == ("finite", (3,))
    assert optimum.loss == pytest.approx(least_loss(X, y), abs=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_softmax_on_nearly_collinear_columns(layout):
    X, y = three_classes()
    start, length = np.random.default_rng(1).integers(1.6e9, 1.7e9, len(y)), np.round(5 * X[:, 0])
    optimum = classifier(layout(np.c_[start, start + length]), y).optimum(0)
    assert (optimum.kind, optimum.collinear) == ("finite", (1,))
    assert optimum.loss == pytest.approx(least_loss(np.c_[start / 1e8 - 16, length], y), abs=1e-8)


def test_one_class_of_iris_is_separable():
    X, y = load_iris(return_X_y=True)
    optimum = classifier(X, y).optimum(0)
    assert optimum.kind == "partly separable"
    assert optimum.loss == pytest.approx(least_loss(X[50:], y[50:]) * 2 / 3, abs=1e-9)
    assert classifier(X, y).optimum(0.01).loss == pytest.approx(least_loss(X, y, 0.01), abs=1e-10)
    assert classifier(np.c_[X, y], y).optimum(0).kind == "separable"


@pytest.mark.parametrize("outlier", [1e5, 1e9, 1e15])
def test_an_outlier_hides_nothing_from_softmax(outlier):
    X, y = three_classes()
    X[0, 0], y[0] = outlier, 0
    optimum = classifier(X, y).optimum(0)
    assert optimum.kind == "finite"
    assert optimum.loss == pytest.approx(least_loss(X[1:], y[1:]) * 199 / 200, abs=1e-9)


@pytest.mark.parametrize("label", [1, 2])
def test_an_outlier_that_contradicts_the_rest_is_never_confirmed_wrongly(label):
    X, y = three_classes()
    X[0, 0], y[0] = 1e8, label
    expected = classifier(X, y).optimum(0).loss
    X[0, 0] = 1e15
    optimum = classifier(X, y).optimum(0)
    assert not optimum.confirmed or optimum.loss == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_trivial_softmax_gives_the_shares_of_the_classes(layout):
    y = np.repeat([0.0, 1, 2], [10, 30, 60])
    expected = log_loss(y, np.tile([0.1, 0.3, 0.6], (100, 1)))
    indicators = np.eye(4)[np.arange(100) % 4]
    assert Softmax(layout(indicators), y, classes=3).trivial_loss(0) == pytest.approx(expected)
    assert classifier(layout(indicators), y).trivial_loss(5) == pytest.approx(expected)
    no_constant = Softmax(layout(indicators[:, :3]), y, classes=3)
    assert no_constant.trivial_loss(0) == pytest.approx(np.log(3))


@pytest.mark.parametrize(("unit", "offset"), [(1e6, 1e9), (1e-6, 0), (1, 1e6)])
@pytest.mark.parametrize("l2", [0, 0.1])
@pytest.mark.parametrize("shape", [(60, 4), (10, 30), (20, 1100)])
def test_least_squares_whatever_the_labels_scale(shape, l2, unit, offset):
    random = np.random.default_rng(0)
    X, y = random.normal(size=shape), random.normal(size=shape[0])
    peer = Ridge(max(l2, 1e-14) * len(y), solver="svd").fit(X, y)
    expected = np.mean((peer.predict(X) - y) ** 2) / 2 + l2 / 2 * peer.coef_ @ peer.coef_
    problem = LeastSquares(with_bias(X), unit * y + offset, classes=0)
    optimum = problem.optimum(l2)
    assert optimum.kind == "finite"
    assert optimum.loss / unit**2 == pytest.approx(expected, abs=1e-9)
    assert problem.trivial_loss(l2) / unit**2 == pytest.approx(np.var(y) / 2)
    assert float(optimum.describe().split()[3]) == pytest.approx(optimum.loss, rel=1e-6, abs=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_perfect_fit_from_nearly_collinear_and_redundant_columns(layout):
    start = np.random.default_rng(0).integers(1.6e9, 1.7e9, 50).astype(float)
    length = np.arange(50.0)
    X = with_bias(layout(np.c_[start, start + length, 2 * start]))
    optimum = LeastSquares(X, length, classes=0).optimum(0)
    assert (optimum.kind, optimum.redundant) == ("finite", (2,))
    assert optimum.loss == pytest.approx(0, abs=1e-12)


def poisson(w, X, y):
    return np.mean(np.exp(X @ w) - y * (X @ w)), X.T @ (np.exp(X @ w) - y) / len(y)


def poisson_hessian(w, X, y):
    return X.T * np.exp(X @ w) @ X / len(y)


def test_another_loss_with_no_finite_optimum_is_not_called_separable():
    @dataclass(frozen=True, eq=False)
    class Poisson(LinearModel):
        labels = "numbers"
        kernel = Kernel.from_numpy(poisson, poisson_hessian)

    X = with_bias(np.array([[1.0], [1], [0], [0]]))
    optimum = Poisson(X, np.array([0.0, 0, 1, 3]), classes=0).optimum(0)
    assert (optimum.confirmed, optimum.loss) == (True, pytest.approx(1 - np.log(2)))
    assert "No finite optimum" in optimum.describe()
    assert "separable" not in optimum.describe()


@pytest.mark.parametrize("l2", [0, 1e-3])
def test_narrow_sparse_data_gives_what_its_dense_form_does(l2):
    random = np.random.default_rng(0)
    X = np.hstack([np.eye(40)[random.integers(40, size=30_000)] for _ in range(2)])
    y = (random.random(len(X)) < 0.3) & (X[:, 0] == 0)
    expected, problem = classifier(X, y).optimum(l2), classifier(as_csr(X), y)
    problem.optimum(l2)  # compiles
    tracemalloc.start()
    optimum = problem.optimum(l2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert optimum.kind == expected.kind == ("finite" if l2 else "partly separable")
    assert optimum.redundant == expected.redundant == (39, 79)
    assert optimum.loss == pytest.approx(expected.loss, abs=1e-9)
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("classes", [2, 3])
def test_the_penalty_confirms_the_optimum_of_wide_data(classes):
    X, y = words(3000, 20_000, classes)
    optimum = classifier(X, y).optimum(1e-4)
    assert (optimum.kind, optimum.decrement) == ("finite", None)
    assert abs(optimum.loss - least_loss(X, y, 1e-4)) <= optimum.bound < 1e-10


def test_wide_data_without_a_penalty_is_separable_or_unconfirmed():
    X = sparse.eye_array(11_000, format="csr")
    y = np.arange(11_000) % 2
    assert classifier(X, y).optimum(0).kind == "separable"
    twice = classifier(sparse.vstack([X, X], format="csr"), np.r_[y, 1 - y]).optimum(0)
    assert (twice.kind, twice.loss) == ("unconfirmed", pytest.approx(np.log(2)))
    assert "l2" in twice.describe()


def test_empty_columns_do_not_make_data_wide():
    X, y = three_classes()
    padded = sparse.hstack([sparse.csr_array((len(y), 50_000)), sparse.csr_array(X)])
    optimum = classifier(as_csr(padded), y).optimum(0)
    assert (optimum.kind, optimum.loss) == ("finite", pytest.approx(least_loss(X, y), abs=1e-9))
