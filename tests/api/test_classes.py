from functools import partial

import numpy as np
import pytest

import gradrace
from gradrace import AdamOptimizer, GradientDescentOptimizer, LogisticRegression, NewtonOptimizer


class Tensor:
    """What a float32 CPU tensor shows to NumPy."""

    def __init__(self, values):
        self.values = np.asarray(values, np.float32)

    def __array__(self, dtype=None, copy=None):
        return self.values


STEPPERS = {
    "gd": lambda model: partial(GradientDescentOptimizer(model).step, alpha=0.1, beta=0.9),
    "newton": lambda model: partial(NewtonOptimizer(model).step, alpha=0.1),
    "adam": lambda model: AdamOptimizer(model, alpha=0.1, batch_size=None).step,
}


@pytest.mark.parametrize("name", STEPPERS)
def test_stepping_by_hand_equals_fit(cleveland, name):
    X, y, model = Tensor(cleveland.X), Tensor(cleveland.y), LogisticRegression(seed=3)
    step, losses = STEPPERS[name](model), []
    assert model.w is None
    for _ in range(20):
        losses.append(model.loss(X, y).item())
        step(X, y)
    run = gradrace.fit(X, y, name, alpha=0.1, beta=0.9, batch_size="full", seed=3, steps=20)
    np.testing.assert_allclose(losses, run.losses[:-1], rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), np.asarray(X) @ run.w > 0)
    assert model.hessian(X, y).shape == (14, 14)


def test_adam_draws_a_fresh_batch_for_each_step():
    model = LogisticRegression(seed=0)
    adam, moved = AdamOptimizer(model, beta_1=0, batch_size=3), []
    for _ in range(5):
        before = model.score(np.eye(10))
        adam.step(np.eye(10).tolist(), [0] * 10)
        moved.append(tuple(np.flatnonzero(model.w != before)))
    assert {len(rows) for rows in moved} == {3}
    assert len(set(moved)) > 1


def test_bad_input_is_a_value_error():
    model = LogisticRegression()
    with pytest.raises(ValueError, match="a 0 or a 1"):
        model.loss([[1], [2]], [-1, 1])
    model.loss([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="2 columns"):
        model.grad([[1, 2]], [0])
    with pytest.raises(ValueError, match="alpha"):
        NewtonOptimizer(model).step([[1]], [0], alpha=-1)
