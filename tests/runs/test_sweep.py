import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest

import gradrace


def test_a_run_is_the_same_alone_or_in_a_sweep(cleveland):
    results = gradrace.sweep(cleveland, alpha=[0.01, 0.1], batch_size=[4, "full"], seed=range(40))
    assert len(results.runs) == 160
    for run in results.runs.iloc[[0, 61, 159]].itertuples():
        alone = gradrace.fit(cleveland, alpha=run.alpha, batch_size=run.batch_size, seed=run.seed)
        np.testing.assert_array_equal(alone.losses, results.curves.query("run == @run.run").loss)
        np.testing.assert_array_equal(alone.w, results.weights.iloc[run.run])


def test_the_number_of_threads_changes_nothing(noisy, monkeypatch):
    X, y = noisy(110_000, 20)

    def curves(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return gradrace.sweep(X, y, optimizer=["newton", "adam"], seed=range(3), steps=3).curves

    pd.testing.assert_frame_equal(curves(1), curves(5), check_exact=True)


def test_a_key_that_an_optimizer_lacks_makes_no_duplicates(cleveland, caplog):
    runs = gradrace.sweep(cleveland, optimizer=["newton", "gd"], beta=[0, 0.5], steps=1).runs
    assert list(runs.optimizer) == ["newton", "gd", "gd"]
    assert list(runs.beta.isna()) == [True, False, False]
    assert "newton has no beta" in caplog.text


def test_a_sweep_goes_on_past_a_diverged_run(cleveland):
    runs = gradrace.sweep(cleveland, optimizer="gd", alpha=[1e6, 1e300, 1]).runs
    assert list(runs.status) == ["diverged", "diverged", "finished"]
    assert list(runs.reached) == [False, False, True]


def test_a_miss_is_explained(cleveland):
    def reason(**keys):
        return gradrace.sweep(cleveland, **keys).runs.reason[0]

    assert reason(optimizer="gd", alpha=1e6) == "diverged"
    assert reason(optimizer="gd", alpha=1e-3) == "still descending"
    assert reason(optimizer="sgd", alpha=1e-3) == "still descending"
    assert reason(alpha=0.1, batch_size=4, sampling="random") == "stuck on gradient noise"
    assert reason(optimizer="gd", alpha=15, threshold=0.358) == "stalled"
    assert reason(optimizer="gd", beta=0.99, steps=100) == "stalled"
    assert reason(steps=0) == "out of budget"


def test_test_metrics_match_scikit_learn(cleveland):
    from sklearn.metrics import accuracy_score, log_loss

    results = gradrace.sweep(cleveland, l2=0.1)
    run, scores = results.runs.iloc[0], cleveland.X_test @ results.weights.iloc[0]
    assert run.test_loss == pytest.approx(log_loss(cleveland.y_test, 1 / (1 + np.exp(-scores))))
    assert run.test_accuracy == accuracy_score(cleveland.y_test, scores > 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": range(10**9)}, "the limit is 10,000,000"),
        ({"seed": range(10**4), "steps": 10**9}, "Runs × steps"),
        ({"seed": range(100), "steps": 10**9, "score_every": 1}, "Raise score_every"),
    ],
)
def test_too_much_is_refused(cleveland, keys, message):
    with pytest.raises(ValueError, match=message):
        gradrace.sweep(cleveland, **keys)


def test_too_wide_for_newton():
    with pytest.raises(ValueError, match="at most 10,000 weights"):
        gradrace.fit(np.ones((2, 10_001)), [0, 1], optimizer="newton")


@pytest.mark.parametrize(
    ("runs", "steps", "out"), [(5000, 1, None), (1, 50_000, None), (100, 2000, "here")]
)
def test_the_memory_guard_counts_a_sweeps_real_peak(runs, steps, out, tmp_path, monkeypatch):
    data, counted = gradrace.load("blobs"), []
    monkeypatch.setattr("gradrace.runs.grid.require_memory", lambda size, *_: counted.append(size))
    gradrace.sweep(data, seed=range(2), steps=2, out=out and tmp_path / "warm")
    tracemalloc.start()
    gradrace.sweep(data, seed=range(runs), steps=steps, out=out and tmp_path / out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < counted[-1] < 4 * peak


def test_a_long_curve_is_thinned_for_its_figure_alone(cleveland, tmp_path):
    results = gradrace.sweep(cleveland, steps=50_000, out=tmp_path)
    drawn = pd.read_csv(tmp_path / "figures/curves.csv").set_index("update")["median"]
    assert len(drawn) < 10_000 < len(results.curves)
    assert list(drawn.index[[0, 1, 2, -1]]) == [0, 1, 2, 50_000]
    np.testing.assert_allclose(drawn, results.curves.loss[drawn.index])


def test_a_remembered_optimum_is_that_of_the_very_same_problem(noisy):
    X, y = noisy(400, 300)

    def least(l2=0.1):
        return gradrace.fit(X, y, steps=0, l2=l2).optimum.loss

    first = least()
    assert least() == first < least(l2=1)
    y[:50] = 1 - y[:50]
    assert least() != first
