"""The models that have no data."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

import gradrace
from gradrace.runs.task import Task


@pytest.mark.parametrize("dimension", [2, 7])
def test_rosenbrock_is_scipys(dimension):
    f = Task(None, "rosenbrock", dimension=dimension).problem.objective()
    w = np.random.default_rng(0).normal(size=dimension)
    assert f.loss(w) == pytest.approx(rosen(w), rel=1e-12)
    np.testing.assert_allclose(f.grad(w), rosen_der(w), rtol=1e-12)
    np.testing.assert_allclose(f.hessian(w), rosen_hess(w), rtol=1e-12)


def test_rosenbrock_runs_from_the_classical_start_to_its_optimum():
    run = gradrace.fit(model="rosenbrock", optimizer="lbfgs", seed=5)
    assert run.losses[0] == pytest.approx(24.2)
    assert (run.optimum.loss, run.threshold) == (0, pytest.approx(24.2e-8))
    np.testing.assert_allclose(run.w, [1, 1], atol=1e-6)


@pytest.mark.parametrize(("init", "start"), [([2, 2], 401), ("zeros", 1)])
def test_gaps_start_where_the_runs_do(init, start):
    assert gradrace.fit(model="rosenbrock", init=init).threshold == pytest.approx(start / 1e8)


@pytest.mark.parametrize(("dimension", "condition"), [(2, 10), (100, 1e4)])
def test_scaling_each_weight_does_not_undo_the_quadratics_condition(dimension, condition):
    problem = Task(None, "quadratic", dimension=dimension, condition=condition).problem
    H = problem.objective().hessian(np.zeros(dimension))
    assert np.linalg.cond(H) == pytest.approx(condition)
    assert np.linalg.cond(H / np.sqrt(np.outer(H.diagonal(), H.diagonal()))) > 0.8 * condition


@pytest.mark.parametrize("l2", [0, 0.05])
def test_newton_takes_one_step_on_the_quadratic(l2):
    run = gradrace.fit(model="quadratic", optimizer="newton", alpha=1, steps=1, l2=l2)
    assert run.losses.tolist() == pytest.approx([1, run.optimum.loss], abs=1e-12)


def test_momentum_needs_the_root_of_the_condition_where_descent_needs_all_of_it():
    def updates(condition, **keys):
        keys |= {"model": "quadratic", "condition": condition, "threshold": 1e-8, "stop": True}
        return gradrace.fit(optimizer="gd", alpha=1, steps=10**5, **keys).updates_to_threshold

    assert updates(1600, beta=0) / updates(100, beta=0) == pytest.approx(16, rel=0.1)
    assert updates(1600, beta=0.95**2) / updates(100, beta=0.8**2) == pytest.approx(4, rel=0.15)


def test_the_race_on_rosenbrock_gives_the_textbooks_order():
    race = gradrace.compare(model="rosenbrock", optimizer=["newton", "lbfgs", "gd"], studies=2)
    tuned = race.runs[race.runs.setting == "tuned"]
    assert tuned.reached.all()
    updates = tuned.groupby("optimizer").updates_to_threshold.median()
    assert updates.newton < updates.lbfgs < updates.gd


def test_the_commands_load_no_data(cli, quick):
    keys = [f"{key}={value}" for key, value in quick.items()]
    said = cli("train", "model=rosenbrock", "optimizer=lbfgs")
    said += cli("compare", "model=quadratic", "condition=10", "optimizer=gd,adam", "out=r", *keys)
    assert "Threshold 2.42e-07 reached" in said
    assert "condition=10" in said
    assert "leveland" not in said + str(gradrace.read_results("r").manifest)


def test_data_is_refused(cli, cleveland):
    assert "takes no data" in cli("train", "model=rosenbrock", "data=cleveland", fails=True)
    assert "takes no data" in cli("compare", "digits", "model=quadratic", fails=True)
    with pytest.raises(ValueError, match="takes no data"):
        gradrace.fit(cleveland, model="rosenbrock")
    with pytest.raises(ValueError, match="needs data"):
        gradrace.fit()


@pytest.mark.parametrize("keys", [{"dimension": 1}, {"dimension": 10**6}, {"condition": 0.5}])
def test_bad_settings_are_refused(keys):
    with pytest.raises(ValueError, match=f"{next(iter(keys))} must be"):
        gradrace.fit(model="quadratic", **keys)
