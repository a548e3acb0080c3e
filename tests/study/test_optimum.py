import numpy as np
import pytest

import gradrace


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
    assert run.threshold == pytest.approx(0.01 * np.log(2) + 0.99 * run.optimum.loss)


@pytest.mark.parametrize("unit", [1e-9, 1e3, 1e6, 1e9])
def test_a_redundant_column_in_other_units(cleveland, unit):
    X = np.c_[cleveland.X, unit * (cleveland.X[:, 0] + cleveland.X[:, 3])]
    assert newton(X, cleveland.y).loss == pytest.approx(0.35759894, abs=1e-8)
