import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gradrace
from gradrace import LogisticClassifier

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def features(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    scores = X @ random.normal(size=columns) / columns**0.5 - 0.5
    return X, (random.logistic(size=rows) < scores).astype(int)


def loss(model, X, y, l2=0.0):
    errors = np.logaddexp(0, (1 - 2 * y) * model.decision_function(X))
    return errors.mean() + l2 / 2 * np.sum(model.coef_**2)


def least_loss(X, y, l2=0.0, **keys):
    C = 1 / (l2 * len(y)) if l2 else 1e300
    model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-11, **keys).fit(X, y)
    return loss(model, X, y, l2)


def assert_reaches(least, X, y, l2=0.0, **keys):
    model = LogisticClassifier(l2=l2, **keys).fit(X, y)
    assert loss(model, X, y, l2) == pytest.approx(least, abs=1e-7)
    assert model.status_ == "converged"
    assert model.n_iter_ < 100


@pytest.mark.parametrize("shape", [(80, 3), (1500, 120), (40_000, 6)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l2", [0, 0.01])
def test_the_default_reaches_the_optimum(shape, fit_intercept, l2):
    X, y = features(*shape)
    X *= np.geomspace(0.1, 30, shape[1])  # so that a penalty on scaled columns would differ
    least = least_loss(X, y, l2, fit_intercept=fit_intercept)
    assert_reaches(least, X, y, l2, fit_intercept=fit_intercept)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_many_classes_are_scikit_learns_multinomial_fit(load, fit_intercept, layout):
    X, y = load(return_X_y=True)
    names = np.array(["c", "a", "b"])[y]
    model = LogisticClassifier(l2=0.01, fit_intercept=fit_intercept).fit(layout(X), names)
    keys = {"solver": "newton-cg", "tol": 1e-10, "max_iter": 1000, "fit_intercept": fit_intercept}
    peer = LogisticRegression(C=1 / (0.01 * len(y)), **keys).fit(X, names)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-3)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-2)
    np.testing.assert_allclose(model.predict_proba(layout(X)), peer.predict_proba(X), atol=1e-3)
    np.testing.assert_array_equal(model.predict(layout(X)), peer.predict(X))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("optimizer", [None, "lbfgs"])
def test_wide_sparse_data(classes, optimizer):
    X = sparse.random(300, 12_000, density=0.002, format="csr", random_state=0)
    y = np.arange(300) ** 2 % 7 % classes
    model = LogisticClassifier(optimizer, l2=1e-3, steps=100).fit(X, y)
    peer = LogisticRegression(C=1 / (1e-3 * 300), tol=1e-10).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-3)


def test_more_columns_than_rows():
    X, y = features(60, 200)
    assert_reaches(least_loss(X, y, 0.1), X, y, 0.1)


@given(st.integers(0, 999), st.sampled_from([(150, 4), (1200, 101), (9000, 4)]))
def test_units_and_origins_do_not_matter(seed, shape):
    X, y = features(*shape, seed)
    random = np.random.default_rng(seed)
    origins, units = 10 ** random.uniform(0, 7, shape[1]), 10 ** random.uniform(-9, 9, shape[1])
    assert_reaches(least_loss(X, y), (X + origins) * units, y)


@pytest.mark.parametrize("shape", [(300, 3), (1500, 110), (20_000, 3)])
def test_nearly_collinear_columns(shape):
    X, y = features(*shape)
    start = np.random.default_rng(1).integers(1.6e9, 1.7e9, len(y))
    X[:, 0] = np.round(5 * X[:, 0]) + 3 * y
    least = least_loss(np.c_[X, (start - 1.65e9) / 3e7], y)
    assert_reaches(least, np.c_[X[:, 1:], start, start + X[:, 0]], y)


@pytest.mark.parametrize("rows", [300, 40_000])
def test_redundant_and_seldom_used_columns(rows):
    X, y = features(rows, 3)
    levels = np.eye(3)[np.arange(rows) % 3]
    seldom = np.isin(np.arange(rows), [1, 3, 5, 7, 9])
    y[seldom] = [1, 1, 1, 1, 0]
    least = least_loss(np.c_[X, levels[:, 1:], seldom], y)
    assert_reaches(least, np.c_[X, levels, seldom, 2.54 * X[:, 0], 0 * y, 1 + 0 * y], y)


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("outlier", [1e5, 1e12])
def test_a_far_outlier(rows, row, outlier):
    X, y = features(rows, 2)
    X[:, 0] += y
    least = least_loss(np.delete(X, row, axis=0), np.delete(y, row)) * (rows - 1) / rows
    X[row, 0], y[row] = outlier, 1
    assert_reaches(least, X, y)


@pytest.mark.parametrize("shape", [(200, 2), (30_000, 5), (60, 300)])
def test_separable_data_gives_a_useful_model(shape):
    rows, columns = shape
    X = np.random.default_rng(0).normal(size=(2 * rows, columns))
    X += 2 * X[:, :1]
    y = X.sum(axis=1) > 0
    model = LogisticClassifier().fit(X[:rows], y[:rows])
    assert model.score(X[:rows], y[:rows]) == 1
    assert model.score(X[rows:], y[rows:]) > 0.9


def test_the_default_does_not_copy_the_data():
    X, y = features(60_000, 40)
    LogisticClassifier().fit(X, y)
    tracemalloc.start()
    LogisticClassifier().fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize(
    "keys", [{"optimizer": "adam"}, {"optimizer": "gd"}, {"alpha": 1e-12}, {"steps": 1}]
)
def test_a_fit_that_stops_far_from_the_optimum_warns(keys):
    X, y = features(200, 3)
    with pytest.warns(ConvergenceWarning):
        LogisticClassifier(**keys).fit(1e5 * X + 1e6, y)


@pytest.mark.parametrize(
    "keys", [{"alpha": 0.03, "batch_size": 32}, {"options": {"eps": 1e-6}}, {"sampling": "random"}]
)
def test_an_optimizers_setting_selects_adam(cleveland, keys):
    model = LogisticClassifier(**keys).fit(cleveland.X[:, :-1], cleveland.y)
    run = gradrace.fit(cleveland, optimizer="adam", **keys.get("options", keys))
    np.testing.assert_array_equal(model.loss_curve_, run.losses)


@pytest.mark.parametrize("optimizer", [None, "adam", "lbfgs"])
@pytest.mark.parametrize("options", [{"hidden": [4]}, {"test_size": 0.5}, {"fit_intercept": False}])
def test_an_option_must_be_a_setting_of_the_optimizer(optimizer, options):
    with pytest.raises(ValueError, match="Unknown option"):
        LogisticClassifier(optimizer, options=options).fit(*features(20, 2))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = check_estimator(LogisticClassifier())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_estimator_in_a_grid_search(cleveland):
    X, y = 50 * cleveland.X[:, :-1] + 7, np.where(cleveland.y, "ill", "well")
    pipeline = make_pipeline(StandardScaler(), LogisticClassifier("newton", steps=10))
    search = GridSearchCV(pipeline, {"logisticclassifier__l2": [0, 1000]}, cv=3).fit(X, y)
    assert search.best_estimator_[-1].loss_curve_[-1] == pytest.approx(0.35759894)
    assert search.score(X, y) > 0.8
