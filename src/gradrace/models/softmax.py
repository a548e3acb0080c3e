"""Logistic regression on three classes or more."""

from dataclasses import dataclass

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.models.kernels import cross_entropy
from gradrace.models.kernels.linear import Loss
from gradrace.models.linear import LinearModel


@dataclass(frozen=True, eq=False)
class Softmax(LinearModel):
    """The mean of log Σₖ exp(x·wₖ) − x·w_y, with a row of weights for each class."""

    takes_sparse = True

    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def kernel(self) -> Kernel:
        return self.kernel_of(Loss(cross_entropy.slopes, cross_entropy.curvature))

    def optimum(self, l2: float) -> Optimum | None:
        return None

    def trivial_loss(self, l2: float) -> float:
        return entropy(self.y) if self.is_bias.any() else float(np.log(self.classes))

    def classify(self, w: Vector) -> Vector:
        return np.asarray((self.X @ self.blocks(w)[0].T).argmax(axis=1), np.float64)


def entropy(y: Vector) -> float:
    """The cross-entropy of giving every row the classes' shares."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return float(-shares @ np.log(shares))
