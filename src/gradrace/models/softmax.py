"""Logistic regression on three classes or more."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.kernel import Kernel
from gradrace.models.kernels import cross_entropy
from gradrace.models.kernels.linear import Loss
from gradrace.models.linear import Baseline, LinearModel

RAREST = 1e-12  # the share to start from, for a class that has no rows


@dataclass(frozen=True, eq=False)
class Softmax(LinearModel):
    """The mean of log Σₖ exp(x·wₖ) − x·w_y, with a row of weights for each class."""

    takes_sparse = True
    is_cross_entropy = True

    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def kernel(self) -> Kernel:
        return self.kernel_of(Loss(cross_entropy.slopes, cross_entropy.curvature))

    @cached_property
    def baseline(self) -> Baseline:
        shares = np.bincount(self.y.astype(int), minlength=self.classes) / len(self.y)
        scores = np.log(np.maximum(shares, RAREST))
        return Baseline(scores - scores.mean(), 1 / self.classes)

    def classify(self, w: Vector) -> Vector:
        return np.asarray((self.X @ self.blocks(w)[0].T).argmax(axis=1), np.float64)


def entropy(y: Vector) -> float:
    """The cross-entropy of giving every row the classes' shares."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return float(-shares @ np.log(shares))
