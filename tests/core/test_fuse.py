import numpy as np
import pytest

from gradrace.core.fuse import fuse


def elementwise(f, w, alpha):
    return w - alpha * np.sign(f.grad(w)) / (1 + np.abs(w)) ** -0.5


def normalized(f, w, alpha):
    g = f.grad(w)
    return w - alpha * g / np.sum(g * g)


def dotted(f, w, alpha):
    g = f.grad(w)
    return w - alpha * g / (g @ g)


def looks_ahead(f, w, alpha):
    return w - alpha * f.grad(w + 1)


def twice(f, w, alpha):
    return w - alpha * (f.grad(w) + f.grad(w))


def branches(f, w, alpha):
    return w - f.grad(w) if alpha > 1 else w


def in_place(f, w, alpha):
    w -= alpha * f.grad(w)
    return w


def noisy(f, w, alpha):
    return w - alpha * f.grad(w) + np.random.rand()  # noqa: NPY002


def indexes(f, w, alpha):
    return w - alpha * f.grad(w)[0]


def test_an_elementwise_rule_becomes_one_loop():
    assert "for i in range(g.size):" in fuse(elementwise, {"alpha": "h[0]"}, ["w"])


@pytest.mark.parametrize(
    "rule", [normalized, dotted, looks_ahead, twice, branches, in_place, noisy, indexes]
)
def test_any_other_rule_is_left_alone(rule):
    assert fuse(rule, {"alpha": "h[0]"}, ["w"]) is None
