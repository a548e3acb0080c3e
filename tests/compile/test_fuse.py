"""Fused or not, a rule gives the numbers that Python gives."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

import gradrace


def elementwise(f, w, t, alpha=0.1):
    return w - alpha * np.sign(f.grad(w)) / (1 + np.abs(w)) ** -0.5


def normalized(f, w, t, alpha=0.1):
    g = f.grad(w)
    return w - alpha * g / np.sqrt(np.sum(g * g))


def dotted(f, w, t, alpha=0.1):
    g = f.grad(w)
    return w - alpha * g / (g @ g) ** 0.5


def looks_ahead(f, w, t, alpha=0.1):
    return w - alpha * f.grad(w + 1)


def twice(f, w, t, alpha=0.1):
    return w - alpha * (f.grad(w) + f.grad(w))


def branches(f, w, t, alpha=0.1):
    return w - alpha * f.grad(w) if t > 12 else w


def in_place(f, w, t, alpha=0.1):
    w -= alpha * f.grad(w)
    return w


def noisy(f, w, t, alpha=0.1):
    return w - alpha * f.grad(w) + np.random.rand()  # noqa: NPY002


def indexes(f, w, t, alpha=0.1):
    return w - alpha * f.grad(w)[0]


def on_the_count(f, w, t, alpha=0.1):
    return w - alpha * (t**-1 + (t - 1) / (t + 2) + np.sqrt(t)) * f.grad(w)


def masked(f, w, t, alpha=0.1):
    g = f.grad(w)
    return w - alpha * g * ((g > 0) | (w > 0)) - 0.01 * (1.0 * (g > 0) + (t > 12))


def adds_truths(f, w, t, alpha=0.1):
    g = f.grad(w)
    return w - alpha * g * ((g < 1) + (w < 1)) * ((t > 11) + (t > 12))


def halves(f, w, t, alpha=0.1):
    return w - alpha * 2 ** -(t // 12) * f.grad(w)


FUSED = [elementwise, on_the_count, masked]
OTHERS = [normalized, dotted, looks_ahead, twice, branches, in_place, noisy, indexes]


@pytest.mark.parametrize("rule", [*FUSED, *OTHERS, adds_truths, halves])
def test_a_rule_follows_plain_python(cleveland, rule):
    X, y, w = cleveland.X, cleveland.y, np.zeros(14)
    f = SimpleNamespace(grad=lambda w: X.T @ (expit(X @ w) - y) / len(y))
    np.random.seed(0)  # noqa: NPY002
    for t in range(1, 21):
        w = rule(f, w, t)
    own = gradrace.optimizer(rule)
    run = gradrace.fit(X, y, own, init="zeros", steps=20, seed=0)
    np.testing.assert_allclose(run.w, w, rtol=1e-9, atol=1e-12)
    assert bool(own.step.fused()) == (rule in FUSED)
