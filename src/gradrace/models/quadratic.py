"""A bowl of a chosen condition number: ½ (w − c)ᵀ A (w − c), with c its centre.

Nothing about it should favour a method by accident. So the axes of A are cosine waves, which each
involve all the weights: a step size for each weight cannot undo the conditioning. The centre is not
0, where weight decay pulls. And at the start, 0, every axis holds an equal share of a loss of 1, so
the flat ones cannot be ignored. The curvatures fall from 1 to 1/condition in equal ratios.
"""

import functools
from dataclasses import dataclass

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.core.work import RowCosts
from gradrace.models.landscape import Landscape
from gradrace.settings import checks

_dimension = checks.count(2, 2000)
_condition = checks.number(lambda value: 1 <= value <= 1e12, "a number from 1 to 1e12")


def loss_grad(w: Vector, X: Matrix, y: Vector) -> tuple[float, Vector]:
    offset = w - X[0, : w.size]
    gradient = hessian(w, X, y) @ offset
    return float(offset @ gradient) / 2, gradient


def hessian(w: Vector, X: Matrix, y: Vector) -> Matrix:
    return X[0, w.size :].reshape((w.size, w.size))


@dataclass(frozen=True, eq=False)
class Quadratic(Landscape):
    """Its one row holds c, and then A."""

    dimension: int
    condition: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "dimension", _dimension("dimension", self.dimension))
        object.__setattr__(self, "condition", _condition("condition", self.condition))
        object.__setattr__(self, "X", _row(self.dimension, self.condition))
        super().__post_init__()

    @property
    def usual_start(self) -> Vector:
        return np.zeros(self.dimension)

    @property
    def kernel(self) -> Kernel:
        return Kernel.from_numpy(loss_grad, hessian)

    @property
    def costs(self) -> RowCosts:
        d = float(self.dimension)
        product = 2 * d**2 + 3 * d
        return RowCosts(loss=product, gradient=product, hessian=d**2, hvp=2 * product)

    def optimum(self, l2: float) -> Optimum:
        """The penalty keeps l2 / (curvature + l2) of each axis's share."""
        kept = l2 / (_curvatures(self.dimension, self.condition) + l2)
        return Optimum(float(kept.mean()), "known")


def _curvatures(dimension: int, condition: float) -> Vector:
    return np.geomspace(1 / condition, 1, dimension)


@functools.lru_cache(1)
def _row(dimension: int, condition: float) -> Matrix:
    curvatures, k = _curvatures(dimension, condition), np.arange(dimension)
    axes = np.cos(np.pi * np.outer(k + 0.5, k) / dimension)
    axes /= np.linalg.norm(axes, axis=0)
    signs = np.random.default_rng(0).choice([-1, 1], dimension)  # or c would be one spike
    centre = axes @ (signs * np.sqrt(2 / dimension / curvatures))
    root = axes * np.sqrt(curvatures)
    return np.append(centre, root @ root.T)[None]
