"""The rules that no library has in this form, against textbook versions that share no code."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.linalg import cg
from scipy.special import expit

import gradrace
from gradrace.optimizers.catalog import resolve

L2 = 0.05
KEYS = {"init": "zeros", "sampling": "ordered", "l2": L2}
PENALTY = np.r_[np.full(13, L2), 0]


def row_gradients(data, w):
    return data.X * (expit(data.X @ w) - data.y)[:, None] + PENALTY * w


def batches(count):
    """Of 16 rows, in order. Cleveland's 237 make 15."""
    return [slice(16 * (k % 15), 16 * (k % 15 + 1)) for k in range(count)]


def test_svrg(cleveland):
    w = np.zeros(14)
    for _ in range(3):
        at_anchor = row_gradients(cleveland, w)
        for rows in batches(30):
            change = row_gradients(cleveland, w)[rows] - at_anchor[rows]
            w = w - 0.1 * (change.mean(axis=0) + at_anchor.mean(axis=0))
    sweep = gradrace.sweep(cleveland, optimizer="svrg", steps=90, **KEYS)
    np.testing.assert_allclose(sweep.weights.iloc[0], w, rtol=0, atol=1e-9)
    assert sweep.runs.gradients[0] == pytest.approx(3 * (1 + 2 * 2))


def test_saga(cleveland):
    w, table = np.zeros(14), np.zeros((237, 14))
    for rows in batches(90):
        fresh = row_gradients(cleveland, w)[rows]
        w = w - 0.1 * ((fresh - table[rows]).mean(axis=0) + table.mean(axis=0))
        table[rows] = fresh
    sweep = gradrace.sweep(cleveland, optimizer="saga", steps=90, seed=[0, 1], **KEYS)
    np.testing.assert_allclose(sweep.weights, [w, w], rtol=0, atol=1e-9)
    assert list(sweep.runs.gradients) == pytest.approx([6, 6])
    assert sweep.runs.work.max() < 2 * 6  # the whole table at each update would come to 70


@pytest.mark.parametrize("name", ["svrg", "saga"])
def test_variance_reduction_needs_no_decay_to_reach_the_optimum(cleveland, name):
    ours, noisy = (gradrace.fit(cleveland, None, o, l2=L2, steps=3000) for o in (name, "sgd"))
    assert ours.loss - ours.optimum.loss < 1e-13 < 1e-6 < noisy.loss - noisy.optimum.loss


def test_newton_cg(cleveland):
    X, w, products = cleveland.X, np.zeros(14), []
    for _ in range(5):  # from zeros, the line search takes every whole step
        g, p = row_gradients(cleveland, w).mean(axis=0), expit(X @ w)
        H = X.T * (p * (1 - p)) @ X / len(X) + np.diag(PENALTY)
        w = w - cg(H, g, rtol=min(0.5, np.linalg.norm(g) ** 0.5), callback=products.append)[0]
    sweep = gradrace.sweep(cleveland, optimizer="newton_cg", steps=5, **KEYS)
    np.testing.assert_allclose(sweep.weights.iloc[0], w, rtol=0, atol=1e-9)
    assert sweep.runs.gradients[0] == 6 + len(products)
    assert sweep.runs.work[0] > 6 + 1.3 * len(products)


def test_newton_cg_stays_put_where_the_hessian_is_singular(cleveland):
    X = np.c_[cleveland.X, cleveland.X[:, :3] @ [[0.3], [1.7], [-1.1]]]
    early, late = (gradrace.fit(X, cleveland.y, "newton_cg", steps=k) for k in (20, 300))
    assert late.loss == pytest.approx(late.optimum.loss, abs=1e-12)
    np.testing.assert_allclose(late.w, early.w, atol=1e-6)


def test_muon_evens_out_the_singular_values():
    X, y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    U, values, Vt = np.linalg.svd((1 / 3 - np.eye(3)[y]).T @ X, full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    plain = replace(resolve("muon"), compiled=False)  # the tests with PyTorch compile it
    (W,) = gradrace.fit(X, y, plain, alpha=1, init="zeros", steps=1).blocks
    np.testing.assert_allclose(W, -0.2 * 4**0.5 * U * values @ Vt, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "model", "reason"),
    [("muon", "logistic", "a matrix of weights"), ("svrg", "rosenbrock", "rows of data")],
)
def test_a_rule_is_refused_what_the_model_lacks(cleveland, name, model, reason):
    with pytest.raises(ValueError, match=f"{name} needs {reason}"):
        gradrace.fit(cleveland if model == "logistic" else None, optimizer=name, model=model)
