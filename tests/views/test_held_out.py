from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import accuracy_score, log_loss

import gradrace
from gradrace.race import generalization
from gradrace.results.store import Results
from gradrace.runs import held_out

pytestmark = pytest.mark.xdist_group("views")

SMALL = {"budget": 60, "studies": 6, "trials": 8, "tuning_seeds": 1, "seeds": 2}


def by_sklearn(data, w):
    chances = expit(data.X_test @ w)
    return pytest.approx(
        [log_loss(data.y_test, chances), accuracy_score(data.y_test, chances > 0.5)]
    )


@pytest.mark.parametrize("stop", [False, True])
def test_a_test_curve_scores_the_weights_of_shorter_runs(cleveland, stop):
    run = gradrace.fit(cleveland, alpha=0.1, stop=stop)
    curve = run.test_curve.set_index("update")
    assert (curve.index[0], curve.index[-1]) == (0, run.updates[-1])
    assert curve.index.is_unique
    for steps in curve.index[[0, 5, -2, -1]]:
        w = gradrace.fit(cleveland, alpha=0.1, steps=int(steps)).w
        assert list(curve.loc[steps]) == by_sklearn(cleveland, w)
    line = run.plot(Figure().add_subplot(), kind="test_accuracy").lines[0]
    np.testing.assert_allclose(line.get_ydata(), 100 * curve.test_accuracy)


def test_a_large_sweep_tests_a_few_runs_of_the_settings_that_are_drawn(cleveland):
    keys = {"batch_size": [4, 16], "steps": 100}
    large = gradrace.sweep(cleveland, alpha=[1e-5, 0.01, 0.03, 0.1], seed=range(16), **keys)
    curves = large.tables["test_curves"].merge(large.runs[["run", "alpha", "batch_size", "seed"]])
    assert set(curves.alpha) == {0.01, 0.03, 0.1}
    assert set(curves.seed) == {0, 1}
    own = curves.query("alpha == 0.03 and batch_size == 16 and seed == 1")
    alone = gradrace.fit(cleveland, alpha=0.03, batch_size=16, steps=100, seed=1).test_curve
    np.testing.assert_array_equal(own[alone.columns], alone)


def test_other_test_rows_change_no_trial_and_no_ranking(cleveland):
    other = replace(
        cleveland, X_test=cleveland.X_test[:30].copy(), y_test=1 - cleveland.y_test[:30]
    )
    first, second = (
        gradrace.compare(data, optimizer=["sgd", "adam"], **SMALL) for data in (cleveland, other)
    )
    pd.testing.assert_frame_equal(first.trials, second.trials)
    pd.testing.assert_frame_equal(first.curves, second.curves)
    same = first.ranking.columns[~first.ranking.columns.str.contains("test_|seconds")]
    pd.testing.assert_frame_equal(first.ranking[same], second.ranking[same])
    assert (first.runs.test_loss != second.runs.test_loss).all()


def test_a_race_tests_each_run_on_its_arrival(race, race_folder, cleveland):
    runs = race.runs.query("setting == 'tuned' and optimizer == 'adam' and reached")
    assert len(runs)
    for run in runs.itertuples():
        keys = {key: getattr(run, key) for key in ("alpha", "beta", "batch_size", "seed")}
        w = gradrace.fit(cleveland, steps=int(run.updates_to_threshold), **keys).w
        assert [run.test_loss_on_arrival, run.test_accuracy_on_arrival] == by_sklearn(cleveland, w)
        parts = race.tables["test_parts"].query(f"run == {run.run}").test_loss
        assert parts.mean() == pytest.approx(run.test_loss_on_arrival)
    assert "Test loss on arrival" in (race_folder / "report.html").read_text("utf-8")
    assert (race_folder / "figures/race_test.png").is_file()


def test_a_model_too_large_for_many_snapshots_is_compared_where_it_ends(cleveland, monkeypatch):
    monkeypatch.setattr(held_out, "ROOM", 1)
    race = gradrace.compare(cleveland, optimizer="gd", **SMALL)
    assert generalization.moment(race) == "at the end of the budget"
    curves = race.tables["test_curves"]
    assert set(curves.groupby("run").size()) == {3}
    assert curves.test_loss.notna().all()


def test_a_race_says_when_newtons_exact_fit_generalizes_worse(cleveland):
    random = np.random.default_rng(0)
    signal = random.normal(size=160)
    X, y = signal[:, None] + random.normal(size=(160, 55)) / 2, 3 * signal + random.normal(size=160)
    rows = {"X": X[:60], "y": y[:60], "X_test": X[60:], "y_test": y[60:]}
    data = replace(cleveland, **rows, columns=tuple(map(str, range(55))), classes=())
    keys = SMALL | {"model": "least_squares", "threshold": 0.1, "budget": 1000, "seeds": 1}
    race = gradrace.compare(data, optimizer=["newton", "adam"], **keys)
    assert "newton, the fastest on the training loss, generalizes worse than adam" in repr(race)


def simulated(losses, spread=0.0):
    """A race whose racers, the leader first, have these test losses in each study."""
    racers, studies = np.indices(losses.shape).reshape(2, -1)
    runs = pd.DataFrame({"optimizer": racers.astype(str), "study": studies, "setting": "tuned"})
    runs = runs.assign(reached=True, test_loss_on_arrival=losses.ravel())
    manifest = {"settings": {"studies": losses.shape[1]}, "optimum": {"start": 1.0, "loss": 0.0}}
    run, part = np.indices((losses.size, 20)).reshape(2, -1)
    luck = spread * (-1) ** part * (racers[run] == 0)  # of the leader, from part to part
    parts = pd.DataFrame({"run": run, "part": part, "test_loss": losses.ravel()[run] + luck})
    runs = runs.assign(test_accuracy_on_arrival=np.nan)
    return Results(manifest, {"runs": runs, "test_parts": parts})


def test_worse_generalization_is_named_only_where_it_is_clear():
    def warning(*rows, spread=0.05):
        return generalization.warning(simulated(np.array(rows), spread), "0")

    noise = np.linspace(0, 0.05, 6)
    assert warning(0.5 + noise, 0.48 + noise, 0.4 + noise) == (
        "On the test rows, 0, the fastest on the training loss, generalizes worse than 2: its test "
        "loss on arrival is 0.53 [0.5, 0.55], against 0.43 [0.4, 0.45] "
        "(95% intervals over studies)."
    )
    assert warning(0.5 + noise, 0.4 + noise, spread=0.3) is None
    assert warning(0.4 + noise, 0.5 + noise) is None
    assert warning(np.full(6, 0.5), np.full(6, 0.499)) is None
    assert warning(0.5 + noise[:4], 0.1 + noise[:4]) is None


def test_equal_racers_are_seldom_told_apart():
    races = np.random.default_rng(0).normal(size=(60, 16, 6))
    assert sum(bool(generalization.warning(simulated(losses), "0")) for losses in races) <= 3


def test_a_plot_that_the_results_lack_is_refused(noisy):
    run = gradrace.fit(*noisy(50, 3), steps=5)
    for kind, cause in (("test_loss", "needs test rows"), ("paths", "two weights"), ("x", "kind")):
        with pytest.raises(ValueError, match=cause):
            run.plot(kind=kind)


def test_a_run_whose_data_was_changed_is_not_repeated(cleveland):
    data = replace(cleveland, X=cleveland.X.copy())
    run = gradrace.fit(data, steps=5)
    data.X[:, 0] *= 2
    with pytest.raises(ValueError, match="cannot be repeated"):
        run.plot(kind="test_loss")
