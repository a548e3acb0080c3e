import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import gradrace


def test_arrays_lists_and_frames_give_the_same_run(noisy):
    X, y = noisy(40, 3)
    expected = gradrace.fit(X, y, steps=9).losses
    words = pd.Series(np.where(y, "yes", "no"))
    for data in ((X.tolist(), y.tolist()), (pd.DataFrame(X), words), (X[::-1][::-1], 2 * y - 1)):
        np.testing.assert_array_equal(gradrace.fit(*data, steps=9).losses, expected)


@pytest.mark.parametrize("function", [gradrace.fit, gradrace.sweep, gradrace.compare])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_cell_that_is_no_number_is_named(noisy, function, value):
    X, y = noisy(40, 3)
    X[7, 1] = value
    with pytest.raises(ValueError, match=r"X\[7, 1\] is"):
        function(X, y)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"alpha": [0.1, 0.2]}, "gradrace.sweep"),
        ({"alpah": 1}, "Did you mean 'alpha'"),
        ({"optimizer": "gd", "eps": 1}, "Unknown key 'eps'"),
        ({"optimizer": None}, "Unknown optimizer"),
        ({"steps": 1.5}, "whole number"),
        ({"beta": 1}, "not including, 1"),
        ({"alpha": float("nan")}, "above 0"),
        ({"init": [1, 2]}, "init has 2 weights"),
    ],
)
def test_bad_arguments(cleveland, keys, message):
    with pytest.raises(ValueError, match=message):
        gradrace.fit(cleveland, **keys)


@pytest.mark.parametrize("optimizer", ["adam", "newton"])
def test_a_fit_does_not_copy_the_data(noisy, optimizer):
    X, y = noisy(110_000, 20)
    gradrace.fit(X, y, optimizer, steps=2)
    tracemalloc.start()
    gradrace.fit(X, y, optimizer, steps=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_compare_displays_and_writes_its_report(noisy, quick, tmp_path):
    race = gradrace.compare(*noisy(80, 3), optimizer=["gd", "newton"], test_size=0.25, **quick)
    assert race.ranking.test_accuracy.notna().all()
    assert race.verdict["work"] in repr(race)
    assert "<table" in race._repr_html_()
    assert "gradrace.compare(X, y" in race.report(tmp_path / "page.html").read_text()
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(ValueError, match="not a gradrace report"):
        race.report(tmp_path / "mine.html")


def test_predict_takes_raw_rows_and_spells_labels_as_the_user_did():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.uniform(20, 80, 200), "ward": ["north", "south"] * 100})
    frame["state"] = np.where(frame.age > np.where(frame.ward == "north", 40, 60), "Sick", "well")
    data = gradrace.load(frame, positive="Sick")
    run = gradrace.fit(data, optimizer="lbfgs", steps=50)
    new = pd.DataFrame({"ward": ["south", "north", "north"], "age": [50, 50, 25]})
    assert list(run.predict(new)) == ["well", "Sick", "well"]


def test_predict_never_prepares_rows_twice():
    data = gradrace.load("cleveland")
    run = gradrace.fit(data, optimizer="lbfgs", steps=50)
    for rows in (data.X, data.X_test, data.X_test[:9]):
        np.testing.assert_array_equal(run.predict(rows) == data.classes[1], rows @ run.w > 0)
    with pytest.raises(ValueError, match="prepared already"):
        run.predict(data.X_test.copy())


def test_predict_on_arrays(noisy):
    from sklearn.linear_model import LogisticRegression

    (X, y), (new, _) = noisy(80, 3), noisy(30, 3, seed=1)
    y = 10 * y.astype(int) - 3
    expected = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10).fit(X, y).predict(new)
    np.testing.assert_array_equal(gradrace.fit(X, y, "newton", steps=9).predict(new), expected)
    with pytest.raises(ValueError, match="diverged"):
        gradrace.fit(1e200 * X, y, "gd", alpha=1e300).predict(new)


def test_many_classes_and_numbers_are_predicted_from_sparse_rows():
    X = csr_array(np.tile(np.eye(3), (4, 1)))
    names, numbers = np.tile(["b", "c", "a"], 4), np.tile([0.5, -2.0, 7.0], 4)
    assert gradrace.fit(X, names).predict(X[:3]).tolist() == ["b", "c", "a"]
    run = gradrace.fit(X, numbers, "lbfgs", model="least_squares", steps=9, test_size=0.2)
    np.testing.assert_allclose(run.predict(X), numbers)
    np.testing.assert_allclose(run.blocks[0], [[0.5, -2.0, 7.0]], strict=True)


def test_the_blocks_of_the_posts_network_are_its_layers():
    xor = gradrace.load("xor")
    run, outputs = gradrace.fit(xor, steps=9), xor.X
    for weight, bias in zip(run.blocks[::2], run.blocks[1::2], strict=True):
        outputs = 1 / (1 + np.exp(-outputs @ weight.T - bias))
    assert run.loss == pytest.approx(((outputs - np.eye(2)[xor.y.astype(int)]) ** 2).mean())


def test_a_network_predicts():
    xor = gradrace.load("xor")
    run = gradrace.fit(xor, model="sigmoid_net", alpha=0.1)
    np.testing.assert_array_equal(run.predict(xor.X), xor.y)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: gradrace.LogisticClassifier().fit(X, y),
        lambda X, y: gradrace.LogisticRegression().loss(X, y),
        lambda X, y: gradrace.NewtonOptimizer(gradrace.LogisticRegression()).step(X, y),
        lambda X, y: gradrace.AdamOptimizer(gradrace.LogisticRegression()).step(X, y),
    ],
)
def test_labels_in_another_order_are_refused(noisy, call):
    X, y = noisy(40, 3)
    with pytest.raises(ValueError, match="different indexes"):
        call(pd.DataFrame(X), pd.Series(y).sort_values())
