"""Rosenbrock's curved valley (1960): the sum of 100 (wᵢ₊₁ − wᵢ²)² + (1 − wᵢ)²."""

from dataclasses import dataclass

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.core.work import RowCosts
from gradrace.models.landscape import Landscape
from gradrace.settings import checks


def loss_grad(w: Vector, X: Matrix, y: Vector) -> tuple[float, Vector]:
    loss, gradient = 0.0, np.zeros(w.size)
    for i in range(w.size - 1):
        across, along = w[i + 1] - w[i] ** 2, 1 - w[i]
        loss += 100 * across**2 + along**2
        gradient[i] -= 400 * w[i] * across + 2 * along
        gradient[i + 1] += 200 * across
    return loss, gradient


def hessian(w: Vector, X: Matrix, y: Vector) -> Matrix:
    H = np.zeros((w.size, w.size))
    for i in range(w.size - 1):
        H[i, i] += 1200 * w[i] ** 2 - 400 * w[i + 1] + 2
        H[i, i + 1] = H[i + 1, i] = -400 * w[i]
        H[i + 1, i + 1] += 200
    return H


@dataclass(frozen=True, eq=False)
class Rosenbrock(Landscape):
    dimension: int

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "dimension", checks.count(2, 10**6)("dimension", self.dimension))

    @property
    def usual_start(self) -> Vector:
        return np.resize([-1.2, 1.0], self.dimension)

    @property
    def kernel(self) -> Kernel:
        return Kernel.from_numpy(loss_grad, hessian)

    @property
    def costs(self) -> RowCosts:
        terms = self.dimension - 1.0
        return RowCosts(loss=8 * terms, gradient=15 * terms, hessian=8 * terms, hvp=30 * terms)

    def optimum(self, l2: float) -> Optimum | None:
        """At (1, …, 1)."""
        return None if l2 else Optimum(0.0, "known")
