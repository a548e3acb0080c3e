"""Tuning follows a problem's units, for rules that never say how they depend on them."""

import numpy as np
import pytest

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.runs.scale import Scale, rescaled
from gradrace.runs.task import Task

TERMS = {"studies": 5, "trials": 48, "tuning_seeds": 2, "seeds": 1, "budget": 200, "points": 100}


@pytest.fixture(scope="module")
def diabetes():
    data = gradrace.load("diabetes")
    return data.X, data.y


def lion(f, w, m, alpha=0.001, beta=0.9, beta2=0.99, shrink=0.1):
    g = f.grad(w)
    return w - alpha * (np.sign(beta * m + (1 - beta) * g) + shrink * w), beta2 * m + g - beta2 * g


@pytest.mark.parametrize(
    ("rule", "farther", "more_curved"),
    [
        ("sgd", {}, {"alpha": 0.01}),
        ("adamw", {"alpha": 100, "eps": 100, "weight_decay": 0.01}, {"eps": 100}),
        ("newton", {}, {}),
        ("lbfgs", {}, {}),
        (gradrace.optimizer(lion), {"alpha": 100, "shrink": 0.01}, {}),
    ],
)
def test_each_setting_gets_the_units_of_its_equation(rule, farther, more_curved):
    usual = resolve(rule)
    for scale, factors in [(Scale(distance=100), farther), (Scale(curvature=100), more_curved)]:
        scaled = rescaled(usual, scale)
        changed = {k: v / usual.defaults[k] for k, v in scaled.defaults.items() if k in factors}
        assert changed == pytest.approx(factors)
        assert all(v == usual.defaults[k] for k, v in scaled.defaults.items() if k not in factors)


@pytest.mark.parametrize("unit", [1e6, 1e-9])
def test_the_labels_unit_does_not_change_a_race(diabetes, unit):
    X, y = diabetes
    races = [
        gradrace.compare(X, labels, ["adamw", "gd"], model="least_squares", **TERMS)
        for labels in (y, y * unit)
    ]
    usual, scaled = (r.ranking.query("setting == 'tuned'").set_index("optimizer") for r in races)
    assert np.isfinite(usual.work).all()
    assert scaled.work.between(usual.work_low, usual.work_high).all()
    assert usual.work.between(scaled.work_low, scaled.work_high).all()
    adamw = races[1].manifest["optimizers"]["adamw"]
    low, high = adamw["ranges"]["alpha"]
    assert all(low <= setting["alpha"] <= high for setting in adamw["studies"])
    assert adamw["default"] == resolve("adamw").defaults
    assert "weight_decay=" in scaled["values"]["adamw"]


def test_what_the_user_gave_is_not_rescaled():
    given = resolve("adamw").changed({"weight_decay": 0.01, "tune": {"alpha": (1, 2)}})
    scaled = rescaled(given, Scale(distance=1e6))
    assert (scaled.defaults["weight_decay"], scaled.tune["alpha"]) == (0.01, (1, 2))


@pytest.mark.parametrize(("data", "model"), [("cleveland", None), ("digits", "mlp")])
def test_standardized_classification_keeps_the_usual_ranges(data, model):
    assert Scale.of(Task(gradrace.load(data), model).problem, l2=0) == (1, 1)
