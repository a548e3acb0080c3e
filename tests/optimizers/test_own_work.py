"""Which of the users' rules can be ranked on work."""

import inspect
import re

import numpy as np
import pytest

import gradrace
from gradrace.core.objective import Objective
from gradrace.optimizers.catalog import resolve
from gradrace.optimizers.own_work import why_uncounted
from gradrace.optimizers.own_work.bowl import Bowl
from gradrace.runs.task import Task
from gradrace.settings.field import built_in

HEAD = """\
import math, time, numpy as np, scipy.linalg, scipy.special, gradrace
from numpy.linalg import cholesky
@gradrace.optimizer(tune={"passes": (1, 200)})
def own(f, w, t, m, count: int, S: gradrace.History, alpha=0.1, memory=14, passes=1):
    g, d = f.grad(w), w.size
"""  # the body starts on line 6
HELPERS = """\
    return w - alpha * g, m, count + 1, S
def pairs(g):
    return np.array([sum(a * b for b in g) for a in g])
def peek(objective):
    return objective.y.mean()
class Inverse:
    def __call__(self, H):
        return np.linalg.pinv(H)
DATA = gradrace.load("cleveland")
ROWS, BEST, RATES = DATA.X.tolist(), np.ones(14), np.array([1.0, 0.5, 0.25])
"""

BFGS = """\
s, y, H = w - m, g, S[:d, :d] + 1
S[:d, :d] = H + s[:, None] * s / (1 + y @ y)"""
FREE_WORK = {
    "g = f.X.T @ (f.X @ w)": r"reads f\.X \(own.py, line 6\)",
    "g = g * f[3].mean()": r"takes f apart \(own.py, line 6\)",
    "g = g * peek(f)": r"reads f\.y \(own.py, line 11\)",
    "f.counts[:] = 0": r"reads f\.counts",
    "g = DATA.X.T @ DATA.y": r"reads DATA \(own.py, line 6\)",
    "g = np.array(ROWS)[0]": "reads ROWS",
    "g = w - BEST": "reads BEST",
    "g = gradrace.load('cleveland').X[0]": "calls gradrace.load",
    "g = np.linalg.inv(f.hessian(w)) @ g": r"calls np\.linalg\.inv \(own.py, line 6\)",
    "g = cholesky(f.hessian(w)) @ g": "calls cholesky",
    "g = scipy.linalg.solve(f.hessian(w), g)": r"calls scipy\.linalg\.solve",
    "from scipy.linalg import lu\nlu(f.hessian(w))": "calls lu",
    "import numpy.linalg as la\nla.eigh(f.hessian(w))": r"calls la\.eigh",
    "g = Inverse()(f.hessian(w)) @ g": r"calls np\.linalg\.pinv \(own.py, line 14\)",
    "time.sleep(0.001)": r"calls time\.sleep",
    "H = f.hessian(w)\ng = (H @ H).dot(g)": r"more arithmetic by itself \(own.py, line 7\)",
    "g = np.outer(g, g) @ g": r"builds a matrix .*line 6",
    "g = (np.eye(d) + S.T @ S) @ g": "builds a matrix",
    BFGS: "builds a matrix",
    "G = f.matrices(g)[0]\nfor _ in range(9):\n G = G @ G.T @ G": r"line 8\).* f\.charge",
    "f.charge(100)\ng = np.outer(g, g) @ g": "more arithmetic",
    "g = g + f.full.X[0]": r"reads f\.X",
    "g = pairs(g)": r"more arithmetic by itself \(own.py, line 9\)",
    "for i in range(d):\n for j in range(i):\n  g[i] += m[j]": "more arithmetic",
    "for i in range(d):\n m[i] = g @ w": "more arithmetic",
    "for _ in range(passes):\n g = np.sin(g) + w * m": "more arithmetic",
    "for k in range(10**9):\n count += k": "more arithmetic",
    "np.random.rand(400, 400) @ np.random.rand(400)": "more arithmetic",
}
LATE = ["if t > 10**7:", "if count > 500 and g @ g < 1e-20:", "if count > 9:\n if t % 7 == 6:"]


@pytest.fixture
def verdict(tmp_path, cleveland):
    def judge(body, head=HEAD):
        lines = "".join(f"    {line}\n" for line in body.splitlines())
        (tmp_path / "own.py").write_text(head + lines + HELPERS)
        return why_uncounted(resolve(tmp_path / "own.py"), Task(cleveland).problem)

    return judge


@pytest.mark.parametrize(("body", "reason"), FREE_WORK.items())
def test_free_work_is_found_at_its_line(verdict, body, reason):
    assert re.search(reason, str(verdict(body)))


@pytest.mark.parametrize("branch", LATE)
@pytest.mark.parametrize("body", ["g = g * peek(f)", "g = pairs(g)", "g = np.outer(g, g) @ g"])
def test_free_work_is_found_in_a_late_branch(verdict, branch, body):
    assert verdict(f"{branch}\n  {body}")
    assert verdict(f"{branch}\n  g = g / np.linalg.norm(g)") is None


def test_a_rule_that_never_calls_the_objective_is_found(verdict):
    assert "never asks" in verdict("", HEAD.replace("f.grad(w)", "np.ones(w.size)"))


@pytest.mark.parametrize(
    "body",
    [
        "g = g / (np.linalg.norm(g) + math.sqrt(g @ g) + np.dot(g, m) + g.dot(w))",
        "g = f.solve(f.hessian(w) + alpha * np.eye(d), g)",
        "g = g * RATES[t % 3] * scipy.special.expit(m) + np.random.randn(d)",
        "for i in range(d):\n m[i] = 0.9 * m[i] + g[i] if g[i] * m[i] > 0 else 0.0",
        "S = np.roll(S, 1, axis=0)\nS[0] = g\ng = (S @ g) @ S + S.mean(axis=0)",
        "for k in range(min(t, memory)):\n for i in range(d):\n  g[i] += S[k, i] * m[i]",
        "for _ in range(passes):\n w = w - alpha * f.grad(w)",
        "while f.loss(w - alpha * g) > f.loss(w):\n alpha /= 2",
        "while True:\n if np.abs(g).max() < 1e9:\n  break\n g = g / 2",
        "g = g.reshape(2, 7).ravel()",
        "g = f.full.grad(w) + f.hvp(w, g) * len(f.rows) / f.n + f.row(f.rows[0]).grad(w)",
        "for G in f.blocks(g):\n G /= np.linalg.norm(G, axis=-1, keepdims=True)",
        "f.charge(3 * d * d)\ng = np.outer(g, g) @ g",
    ],
)
def test_ordinary_arithmetic_is_ranked(verdict, body):
    assert verdict(body) is None


@pytest.mark.parametrize("name", [*built_in(), "examples/lion.py"])
def test_the_built_in_rules_would_be_ranked_as_a_users(cleveland, root, name):
    rule = resolve(root / name if name.endswith(".py") else name)
    assert why_uncounted(rule, Task(cleveland).problem) is None


def test_a_table_is_paid_for_only_at_the_batchs_rows(cleveland):
    @gradrace.optimizer(shapes={"table": ("rows", "weights")})
    def sag(f, w, table, alpha=0.1):
        table[f.rows] = f.grad(w)
        return w - alpha * table.mean(axis=0), table

    assert "more arithmetic" in why_uncounted(sag, Task(cleveland).problem)


def test_rules_are_counted_on_all_that_the_objective_offers():
    methods = [name for name, value in vars(Objective).items() if inspect.isfunction(value)]
    assert {name for name in methods if not name.startswith("_")} <= set(vars(Bowl))


def test_trying_branches_leaves_no_trace(verdict, capsys):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert verdict("g = g + np.random.randn(d)\nif t < 0:\n print('never')") is None
    assert capsys.readouterr().out == ""
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_the_reason_comes_with_the_admitted_optimizer(cleveland):
    X = cleveland.X

    @gradrace.optimizer
    def preconditioned(f, w, alpha=1.0):
        return w - alpha * f.grad(w) / (X * X).sum(axis=0)

    assert "it reads X (test_own_work.py" in Task(cleveland).admit(preconditioned).uncounted
