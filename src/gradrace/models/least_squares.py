"""Linear regression."""

from dataclasses import dataclass, replace

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.models.kernels.linear import Loss
from gradrace.models.kernels.products import inner
from gradrace.models.linear import LinearModel

PERFECT = 1e-24  # of the label's variance: a loss that is all rounding


@dataclass(frozen=True, eq=False)
class LeastSquares(LinearModel):
    """The mean of (x·w − y)² / 2, in the label's own units."""

    labels = "numbers"
    takes_sparse = True
    floor = 0.0

    @property
    def kernel(self) -> Kernel:
        return self.kernel_of(Loss(_slopes, _curvature))

    def random_start(self, random: np.random.Generator) -> Vector:
        """In the label's units, or it would be far off for tiny labels."""
        return super().random_start(random) * (float(np.sqrt(np.mean(self.y**2))) or 1.0)

    def predict(self, w: Vector) -> Vector:
        return self.X @ w

    def optimum_with(self, l2: Vector) -> Optimum:
        """Solved for a standardized label. The weights scale with it, whatever their penalty."""
        has_bias = (self.is_bias & (l2 == 0)).any()
        y = self.y - self.y[0] if has_bias else self.y  # so a constant label is exactly zero
        unit = float(np.std(y - y[0]) or abs(y[0]) or 1.0)
        standard = self.on(self.X, (y - has_bias * y.mean()) / unit)
        found = LinearModel.optimum_with(standard, l2)
        return replace(
            found,
            loss=found.loss * unit**2 if found.loss > (found.bound or PERFECT) else 0.0,
            gradient_norm=found.gradient_norm and found.gradient_norm * unit,
            decrement=found.decrement and found.decrement * unit,
            bound=found.bound and found.bound * unit**2,
        )


@inner
def _slopes(z: Vector, y: Vector, _: Vector, with_loss: bool, with_slopes: bool) -> float:
    loss = 0.0
    for i in range(y.size):
        z[i] -= y[i]
        loss += z[i] * z[i]
    return loss / 2


@inner
def _curvature(_: Vector, j: int, k: int, c: Vector) -> float:
    for i in range(c.size):
        c[i] = 1.0
    return 1.0
