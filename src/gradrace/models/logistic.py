"""Logistic regression on two classes. On more, softmax.py stands in for it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.kernel import Kernel
from gradrace.core.problem import Problem
from gradrace.models.kernels.exp import exp_negative
from gradrace.models.kernels.linear import Loss
from gradrace.models.kernels.products import inner
from gradrace.models.linear import Baseline, LinearModel
from gradrace.models.softmax import RAREST, Softmax


@dataclass(frozen=True, eq=False)
class Logistic(LinearModel):
    """The mean of log(1 + exp(−s x·w)), where s is 1 for the label 1, and −1 for the label 0."""

    exposes_bad_cells = True
    takes_sparse = True
    is_cross_entropy = True

    @classmethod
    def for_classes(cls, classes: int) -> type[Problem]:
        return Softmax if classes > 2 else cls

    @property
    def kernel(self) -> Kernel:
        return self.kernel_of(Loss(_slopes, _curvature))

    @cached_property
    def baseline(self) -> Baseline:
        share = np.clip(self.y.mean(), RAREST, 1 - RAREST)
        return Baseline(np.log([share / (1 - share)]), share * (1 - share))

    def classify(self, w: Vector) -> Vector:
        return np.asarray(self.X @ w > 0, np.float64)


@inner
def _slopes(z: Vector, y: Vector, e: Vector, with_loss: bool, with_slopes: bool) -> float:
    for i in range(y.size):
        z[i] *= 1 - 2 * y[i]  # now positive where the row is misclassified
        e[i] = exp_negative(-abs(z[i]))
    loss = _softplus_sum(z[: y.size], e) if with_loss else 0.0
    for i in range(y.size if with_slopes else 0):
        z[i] = (1 - 2 * y[i]) * (1.0 if z[i] > 0 else e[i]) / (1 + e[i])  # σ − y
    return loss


@inner
def _softplus_sum(z: Vector, e: Vector) -> float:
    """Σ log(1 + exp(z)), given e = exp(−|z|), with one logarithm in place of one per row."""
    linear, product = 0.0, 1.0  # a block's product of factors below 2 cannot overflow
    for i in range(z.size):
        linear += z[i] if z[i] > 0 else 0.0 * z[i]  # so that any infinite score shows
        product *= 1 + e[i]
    if product > 1.1:
        return linear + math.log(product)
    for i in range(z.size):  # a product this close to 1 has lost the small terms' digits
        linear += math.log1p(e[i])
    return linear


@inner
def _curvature(e: Vector, j: int, k: int, c: Vector) -> float:
    for i in range(c.size):
        c[i] = e[i] / (1 + e[i]) ** 2  # σ (1 − σ)
    return 1.0
