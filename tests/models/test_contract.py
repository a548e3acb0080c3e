"""What every model in conf/model/ must hold to. A new one is picked up by its file."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.optimize import minimize

import gradrace
from gradrace.core.kernel import Kernel
from gradrace.core.work import GRADIENTS, HESSIANS, LOSSES, OPERATIONS, SOLVES
from gradrace.datasets import from_arrays
from gradrace.models import catalog
from gradrace.models.linear import LinearModel
from gradrace.optimizers.catalog import resolve
from gradrace.runs.grid import make_job
from gradrace.runs.model_check import check_model
from gradrace.runs.task import Task
from gradrace.settings.keys import Conditions


def squares(w, X, y):
    errors = X @ w - y
    return np.mean(errors**2) / 2, X.T @ errors / len(y)


def curvature(w, X, y):
    return X.T @ X / len(y)


def uncompilable(w, X, y):
    errors = np.einsum("ij,j", X, w) - y
    return np.mean(errors**2) / 2, X.T @ errors / len(y)


@dataclass(frozen=True, eq=False)
class InNumpy(LinearModel):
    kernel = property(lambda self: Kernel.from_numpy(squares, curvature))


@dataclass(frozen=True, eq=False)
class InPython(LinearModel):
    kernel = property(lambda self: Kernel.from_numpy(uncompilable))


ON_DATA = [name for name in catalog.names() if catalog.resolve(name).takes_data]


@pytest.fixture(params=[*ON_DATA, InNumpy, InPython])
def problem(request, noisy):
    data = from_arrays(*noisy(24, 3))
    if isinstance(request.param, str):
        return Task(data, request.param).problem
    return request.param(data.X, data.y)


@pytest.fixture
def w(problem):
    return np.random.default_rng(0).normal(0, 0.5, problem.size)


def test_derivatives_match_finite_differences(problem, w):
    f = problem.objective(l2=0.3)

    def differences(function):
        return np.array([function(w + h) - function(w - h) for h in 1e-6 * np.eye(w.size)]) / 2e-6

    np.testing.assert_allclose(f.grad(w), differences(f.loss), atol=1e-7)
    np.testing.assert_allclose(f.hvp(w, w[::-1].copy()), differences(f.grad) @ w[::-1], atol=1e-6)
    if not problem.lacks("hessian"):
        np.testing.assert_allclose(f.hessian(w), differences(f.grad), atol=1e-7)


def test_batches_average_to_the_whole(problem, w):
    parts = [problem.on(problem.X[i : i + 8], problem.y[i : i + 8]) for i in (0, 8, 16)]
    losses, gradients = zip(*(part.objective().loss_grad(w) for part in parts), strict=True)
    loss, gradient = problem.objective().loss_grad(w)
    assert np.mean(losses) == pytest.approx(loss, rel=1e-12)
    np.testing.assert_allclose(np.mean(gradients, axis=0), gradient, atol=1e-13)


def test_the_loop_follows_descent_by_hand_compiled_or_not(problem):
    w, f = problem.start("normal", 3), problem.objective()
    for _ in range(5):
        w = w - 0.1 * f.grad(w)
    job = make_job(resolve("gd"), Conditions(), np.array([5.0]), np.array([3]))
    for compiled in (True, False):
        trace = replace(job, compiled=compiled).run(problem)
        np.testing.assert_allclose(trace.w[0], w, atol=1e-13)


def test_a_classifier_gives_a_class_for_each_row(problem, w):
    classes = problem.classify(w)
    assert classes is None or (classes.shape == problem.y.shape and set(classes) <= {0, 1})


def test_the_penalty_spares_the_biases(problem, w):
    extra = problem.objective(l2=2).grad(w) - problem.objective().grad(w)
    np.testing.assert_allclose(extra, np.where(problem.is_bias, 0, 2 * w), atol=1e-13)
    assert sum(block.size for block in problem.blocks(w)) == w.size


def test_the_reference_losses_bound_what_scipy_finds(problem):
    found = minimize(problem.objective(0.1).loss_grad, problem.start("normal", 0), jac=True).fun
    assert found <= problem.trivial_loss(0.1) + 1e-6
    if optimum := problem.optimum(0.1):
        assert optimum.loss == pytest.approx(found, abs=1e-8)


def test_each_call_is_counted_and_dearer_calls_cost_more(problem, w):
    def cost(method, counter, rows):
        f = problem.on(problem.X[:rows], problem.y[:rows]).objective()
        getattr(f, method)(w)
        assert f.counts[counter] == rows
        return f.counts[OPERATIONS]

    assert 0 < cost("loss", LOSSES, 24) < cost("grad", GRADIENTS, 24) == problem.gradient_cost
    assert cost("loss_grad", GRADIENTS, 24) == 3 * cost("grad", GRADIENTS, 8)
    if not problem.lacks("hessian"):
        assert cost("grad_hessian", HESSIANS, 24) > problem.gradient_cost
        f = problem.objective(solves=True)
        f.solve(np.eye(w.size), w)
        assert f.counts[SOLVES] == 1 < f.counts[OPERATIONS]


@pytest.mark.parametrize("name", ON_DATA)
def test_a_model_travels_and_races(cleveland, name, quick):
    problem = Task(cleveland, name).problem
    sent = pickle.loads(pickle.dumps(problem.on(problem.X, problem.y)))
    assert sent.trivial_loss(0) == problem.trivial_loss(0)
    race = gradrace.compare(cleveland, optimizer=["adam", "lbfgs"], model=name, **quick)
    assert race.manifest["data"]["model"]["name"] == name
    assert race.runs.loss.min() < race.manifest["optimum"]["start"]


def test_large_data_is_shared_among_the_cores_for_any_model(noisy):
    X, y = noisy(110_000, 20)
    w = np.linspace(-1, 1, 20)
    loss, gradient = InNumpy(X, y).objective().loss_grad(w)
    assert loss == pytest.approx(squares(w, X, y)[0], rel=1e-12)
    np.testing.assert_allclose(gradient, squares(w, X, y)[1], atol=1e-12)


def shifted(w, X, y, offset):
    return squares(w, X, y - offset)


@dataclass(frozen=True, eq=False)
class Shifted(LinearModel):
    offset: float

    @property
    def kernel(self):
        return Kernel.from_numpy(shifted, settings=(self.offset,))


def test_a_models_setting_reaches_its_compiled_kernel(noisy):
    X, y = noisy(24, 3)
    for offset in (1.0, 2.0):
        problem = Shifted(X, y, offset)
        assert problem.kernel.is_compiled
        assert problem.objective().loss(np.zeros(3)) == pytest.approx(
            np.mean((y - offset) ** 2) / 2
        )


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ([lambda w, X, y: (squares(w, X, y)[0], X @ w - y)], r"gradient of the shape \(3,\)"),
        ([lambda w, X, y: (squares(w, X, y)[0], X.T @ (X @ w - y))], "not that of its loss"),
        ([lambda w, X, y: squares(w, X, y)[1]], "must return a loss"),
        ([lambda w, X, y: squares(w, X.T, y)], "ValueError: matmul"),
        ([squares, lambda w, X, y: X.T @ X], "not the derivative of the gradient"),
        ([squares, lambda w, X, y: X @ X.T], r"matrix of the shape \(3, 3\)"),
    ],
)
def test_a_wrong_derivative_is_refused_at_its_line(noisy, functions, message):
    class Wrong(LinearModel):
        kernel = Kernel.from_numpy(*functions)

    check_model(InNumpy(*noisy(24, 3)))
    with pytest.raises(ValueError, match=rf"test_contract.py, line \d+: .*{message}"):
        check_model(Wrong(*noisy(24, 3)))


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("logistc", {}, "Did you mean 'logistic'"),
        ("logistic", {"hidden": [3]}, "logistic has no hidden"),
        (None, {"hidden": [0]}, "whole number from 1"),
        (None, {"hidden": "wide"}, "whole number from 1"),
        ({"_target_": "gradrace.models.nothing.Here"}, {}, "cannot be imported"),
        ({"_target_": "pathlib.Path"}, {}, "subclass of Problem"),
        ({"_target_": "gradrace.models.linear.LinearModel"}, {}, "must define kernel"),
    ],
)
def test_a_bad_choice_of_model_is_explained(cleveland, model, settings, message):
    with pytest.raises(ValueError, match=message):
        Task(cleveland, model, **settings)
