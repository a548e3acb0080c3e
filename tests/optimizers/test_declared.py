"""What a user's rule may declare, and all that the objective offers it."""

import pickle

import numpy as np
import pytest

import gradrace
from gradrace.memory import Limit
from gradrace.optimizers.catalog import resolve
from gradrace.runs.task import Task


@pytest.fixture(scope="module")
def three_classes():
    return np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3


def test_state_has_its_shape_and_its_start_in_every_run(cleveland, caplog):
    @gradrace.optimizer(
        batch_size=100,
        shapes={"visits": "rows", "A": (2, "depth"), "B": (2, "depth")},
        start={"A": 2, "scale": 0.5, "first": lambda f, w: w + 1},
        scored="shown",
    )
    def probe(f, w, shown, first, scale: float, visits, A, B, depth=3):
        rows = f.rows
        visits[rows] += 1
        f.rows[:] = 10**9
        shown[0], shown[1], shown[2], shown[3] = visits.sum(), A.sum(), B.sum(), first[0] * scale
        return w + 0 * f.grad(w), shown, first, scale, visits, B, A

    sent = pickle.loads(pickle.dumps(probe))
    sweep = gradrace.sweep(cleveland, optimizer=sent, init=[3] * 14, steps=3, depth=[5, 1])
    np.testing.assert_array_equal(
        sweep.weights.iloc[:, :5], [[237, 20, 0, 2, 3], [237, 4, 0, 2, 3]]
    )
    assert "uncompiled" not in caplog.text


@gradrace.optimizer(shapes={"sums": lambda shape: shape[:1]}, start={"sums": 0.1})
def by_unit(f, w, sums, alpha=0.1):
    """AdaGrad with one sum for each row of a matrix, and plain descent for the biases."""
    for k, (W, G) in enumerate(zip(f.blocks(w), f.blocks(f.grad(w)), strict=True)):
        if W.ndim == 2:
            sums[k] = sums[k] + (G * G).sum(axis=1)
            G = G / np.sqrt(sums[k])[:, None]
        W -= alpha * G
    return w, sums


def test_blocks_are_views_in_the_models_shapes_with_state_for_each(three_classes):
    keys = {"model": "mlp", "hidden": [5]}
    start, run = (gradrace.fit(*three_classes, by_unit, steps=k, **keys) for k in (0, 1))
    descended = gradrace.fit(*three_classes, "gd", alpha=1, steps=1, **keys)
    for W, moved, ours in zip(start.blocks, descended.blocks, run.blocks, strict=True):
        G = W - moved
        scale = np.sqrt(0.1 + (G * G).sum(axis=1, keepdims=True)) if W.ndim == 2 else 1
        np.testing.assert_allclose(ours, W - 0.1 * G / scale)


def test_a_table_that_cannot_fit_is_left_out(cleveland, monkeypatch):
    task, saga = Task(cleveland), resolve("saga")
    monkeypatch.setattr("gradrace.memory.limit", lambda: Limit(5e4, "this machine's memory"))
    assert "saga would keep" in task.obstacle(saga)


def test_state_beyond_memory_is_refused_at_once(cleveland):
    @gradrace.optimizer(shapes={"M": (10**9, "rows", "weights")})
    def greedy(f, w, M):
        return w, M

    with pytest.raises(ValueError, match=r"greedy would keep 26,544\.0 GB"):
        gradrace.fit(cleveland, optimizer=greedy)


def curved(f, w, m, alpha=1.0):
    return w - alpha * f.solve(f.hessian(w), f.grad(w)), m


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "curved needs a Hessian"),
        ({"needs": "grad"}, r"line \d+: .*has no Hessian"),
        ({"needs": ["hesian"]}, "Did you mean 'hessian'"),
        ({"needs": (), "shapes": {"m": ("rose", 2)}}, "Unknown axis of m 'rose'"),
        ({"shapes": {"m": (-1,)}}, "An axis of m must be"),
        ({"needs": (), "start": {"v": 1}}, "Unknown state 'v'"),
        ({"start": {"m": "x"}}, "The start of m must be"),
        ({"needs": (), "scored": "alpha"}, "Unknown vector to score 'alpha'"),
    ],
)
def test_a_wrong_declaration_is_refused_before_any_run(options, message):
    with pytest.raises(ValueError, match=message):
        gradrace.fit(gradrace.load("xor"), optimizer=gradrace.optimizer(curved, **options))
