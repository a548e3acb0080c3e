"""Linear regression."""

from dataclasses import dataclass

from gradrace.core.arrays import Vector
from gradrace.core.kernel import Kernel
from gradrace.models.kernels.linear import Loss
from gradrace.models.kernels.products import inner
from gradrace.models.linear import LinearModel


@dataclass(frozen=True, eq=False)
class LeastSquares(LinearModel):
    """The mean of (x·w − y)² / 2, in the label's own units."""

    labels = "numbers"
    takes_sparse = True

    @property
    def kernel(self) -> Kernel:
        return self.kernel_of(Loss(_slopes, _curvature))

    def predict(self, w: Vector) -> Vector:
        return self.X @ w


@inner
def _slopes(z: Vector, y: Vector, _: Vector, with_loss: bool) -> float:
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
