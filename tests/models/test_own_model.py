"""`@gradrace.model`, through the functions and the commands."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

import gradrace
from gradrace.models.own.base import from_file
from gradrace.runs.task import Task


@pytest.fixture(scope="module")
def poisson(root):
    return from_file(root / "examples/poisson.py")


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=(200, 3)), np.ones(200)]
    return X, random.poisson(np.exp(X @ [0.4, -0.3, 0.2, 2]))


def test_poisson_regression_is_scikit_learns(poisson, counts, caplog):
    X, y = counts
    run = gradrace.fit(X, y, "lbfgs", model=poisson, l2=0.1, steps=100)
    theirs = PoissonRegressor(alpha=0.1, tol=1e-12, solver="newton-cholesky").fit(X[:, :3], y)
    np.testing.assert_allclose(run.w, [*theirs.coef_, theirs.intercept_], atol=1e-7)
    assert (run.status, run.optimum.kind, run.reached) == ("finished", "best known", True)
    assert run.loss < run.threshold < y.mean() * (1 - np.log(y.mean())) < 0
    assert "uncompiled" not in caplog.text


def test_a_file_races_at_the_command_line(cli, root, counts, quick):
    X, y = counts
    pd.DataFrame(X[:, :3], columns=list("abc")).assign(visits=y).to_csv("counts.csv", index=False)
    model = f"model={root / 'examples/poisson.py'}"
    keys = [f"{key}={value}" for key, value in quick.items()]
    cli("compare", "counts.csv", model, "optimizer=adam,lbfgs", "out=r", *keys)
    race = gradrace.read_results("r")
    assert race.manifest["data"]["model"]["name"] == "poisson"
    assert race.manifest["settings"]["threshold"] < 0
    assert race.runs.reached.any()
    assert "no model file" in cli("train", "model=missing.py", fails=True)


def test_an_edit_to_a_constant_reaches_the_compiled_code_and_the_identity():
    notebook = {"gradrace": gradrace, "CENTRE": 1.0, "__name__": "__main__"}
    cell = """
def offset(x):
    return x - CENTRE

@gradrace.model(start=[3.0, -2.0], optimum=0.0)
def bowl(w):
    a, b = offset(w[0]), offset(w[1])
    return a**2 + b**2, (2 * a, 2 * b)
"""
    exec(cell, notebook)
    identities = []
    for centre in (1.0, 5.0, 1.0):
        notebook["CENTRE"] = centre
        run = gradrace.fit(model=notebook["bowl"], optimizer="gd", alpha=0.5, steps=2)
        assert run.w.tolist() == [centre, centre]
        assert run.threshold == pytest.approx(run.losses[0] / 1e8)
        identities.append(Task(None, notebook["bowl"]).identity)
    assert identities[0] == identities[2] != identities[1]


def test_a_model_travels_with_the_files_beside_it(tmp_path):
    (tmp_path / "bowl.py").write_text(
        "import gradrace\n"
        "@gradrace.model(start=[1])\n"
        "def bowl(w):\n"
        "    from beside_bowl import STEEP\n"
        "    return STEEP * w @ w, 2 * STEEP * w\n"
    )
    identities = []
    for steep in (2, 3):
        (tmp_path / "beside_bowl.py").write_text(f"STEEP = {steep}")
        task = Task(None, tmp_path / "bowl.py")
        sent = pickle.loads(pickle.dumps(task.problem.on(task.problem.X, task.problem.y)))
        assert sent.trivial_loss(0) == steep
        identities.append(task.identity)
    assert identities[0] != identities[1]


def careless(w, X, y):
    for i in range(len(y)):
        y[i] = X[i] @ w - y[i]
    gradient = y @ X / len(y)
    w[0] = X[0, 0] = np.nan
    return y @ y / len(y) / 2, gradient


@pytest.mark.parametrize("function", [careless, lambda w, X, y: [*careless(w, X, y)]])
def test_a_function_may_change_its_arguments(function, counts):
    X, y = counts[0].copy(), counts[1] + 0.5
    keys = {"optimizer": "gd", "steps": 20, "init": np.full(X.shape[1], 0.1)}
    ours = gradrace.fit(X, y, model=gradrace.model(function), **keys)
    built_in = gradrace.fit(counts[0], counts[1] + 0.5, model="least_squares", **keys)
    np.testing.assert_allclose(ours.losses, built_in.losses, rtol=1e-12)
    assert (counts[0] == X).all()


def test_in_python_an_overflow_is_divergence_and_a_bug_has_its_line(caplog):
    @gradrace.model(start=[3])
    def cosh(w):
        if 50 < abs(w[0]) < 60:
            raise KeyError("a bug")
        return math.fsum([math.cosh(w[0])]), [math.sinh(w[0])]

    assert gradrace.fit(model=cosh, optimizer="gd", alpha=100).status == "diverged"
    assert "cosh runs uncompiled" in caplog.text
    with pytest.raises(ValueError, match=r"own_model.py, line \d+: KeyError: 'a bug'"):
        gradrace.fit(model=cosh, optimizer="gd", alpha=5.5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gradrace.model(lambda w: w), "needs a start"),
        (lambda: gradrace.model(lambda w, X: w), r"must take \(w, X, y\)"),
        (lambda: gradrace.model([1, 2]), "options are keywords"),
        (lambda: gradrace.model(careless, start=[[1], [2]]), "flat list"),
        (lambda: gradrace.model(careless, optimum=np.nan), "optimum must be a number"),
        (lambda: gradrace.fit(model=careless), "decorate"),
        (lambda: gradrace.fit(model=gradrace.model(careless)), "needs data"),
        (lambda: gradrace.fit(model=gradrace.model(careless), hidden=[3]), "has no hidden"),
    ],
)
def test_a_bad_definition_is_explained(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
