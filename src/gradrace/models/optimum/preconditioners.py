"""Changes of variables that let a solver treat columns of any scale and correlation alike."""

import math
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from gradrace.core.arrays import Matrix, Vector
from gradrace.models.optimum.design import Design

COMPONENTS = 8
SAMPLED_ROWS = 500  # at least, to find the components


class Preconditioner(Protocol):
    """A change of variables, w = T v, that brings the Hessian near the identity."""

    def to_weights(self, v: Vector) -> Vector:
        """T v"""

    def to_gradient(self, g: Vector) -> Vector:
        """Tᵀ g"""


class Standardized:
    """Standardizes the columns, in effect. Of dense ones it also shrinks the leading components."""

    def __init__(self, design: Design) -> None:
        X, self.width, self.bias = design.model.X, design.width, design.bias
        rows, columns = X.shape
        self.means, squares = np.zeros(self.width), np.ones(self.width)
        if isinstance(X, np.ndarray):
            squares[:columns] = np.einsum("ij,ij->j", X, X) / rows
        else:
            squares[:columns] = np.bincount(X.indices, X.data**2, columns) / rows
        if self.bias is not None:
            self.means[:columns] = np.ones(rows) @ X / rows
            self.means[self.bias] = 0.0
        curvature = design.model.baseline.curvature
        variances = np.maximum(squares - self.means**2, 1e-14 * squares)
        diagonal = curvature * variances + design.l2
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
        self.components, self.shrinkage = np.zeros((0, self.width)), np.zeros(0)
        if isinstance(X, np.ndarray):
            self._find_components(X[:: max(1, rows // SAMPLED_ROWS)], curvature)

    def to_weights(self, v: Vector) -> Vector:
        W = self.scale * self._shrunk(v.reshape(-1, self.width))
        if self.bias is not None:
            W[:, self.bias] -= W @ self.means
        return W.ravel()

    def to_gradient(self, g: Vector) -> Vector:
        return self._shrunk(self.scale * self.centred(g)).ravel()

    def centred(self, g: Vector) -> Matrix:
        """Each output's gradient, as it would be if the columns were centred."""
        G = g.reshape(-1, self.width)
        return G if self.bias is None else G - G[:, [self.bias]] * self.means

    def _shrunk(self, V: Matrix) -> Matrix:
        if not self.shrinkage.size:
            return V
        return V - (self.shrinkage * (V @ self.components.T)) @ self.components

    def _find_components(self, sample: Matrix, curvature: float) -> None:
        """By a randomized SVD (Halko, Martinsson and Tropp, 2011) of the standardized sample."""
        columns = sample.shape[1]
        scale, means = self.scale[:columns], self.means[:columns]
        probes = scale[:, None] * np.random.default_rng(0).standard_normal((columns, COMPONENTS))
        span = np.linalg.qr(sample @ probes - means @ probes)[0]
        projected = np.nan_to_num((span.T @ sample - np.outer(span.sum(axis=0), means)) * scale)
        _, singular_values, components = np.linalg.svd(projected, full_matrices=False)
        self.components = np.pad(components, [(0, 0), (0, self.width - columns)])
        eigenvalues = curvature * singular_values**2 / len(sample)
        floor = max(1.0, eigenvalues[-1])
        self.shrinkage = 1 - np.sqrt(floor / np.maximum(eigenvalues, floor))


class Biases:
    """Only the weights without a penalty move."""

    def __init__(self, design: Design) -> None:
        self.free, self.size = np.flatnonzero(design.f.penalty == 0), design.f.size
        self.scale = 1 / math.sqrt(design.model.baseline.curvature)

    def to_weights(self, v: Vector) -> Vector:
        w = np.zeros(self.size)
        w[self.free] = self.scale * v
        return w

    def to_gradient(self, g: Vector) -> Vector:
        return self.scale * g[self.free]


class Cholesky:
    """Of a Hessian, with pivoting. The weights of dependent columns stay where they are.

    A column is `dependent` if the others leave less than that share of its curvature.
    """

    def __init__(self, design: Design, H: Matrix, dependent: float) -> None:
        if design.is_softmax:
            _stiffen(H, design.width)
        self.unseen = np.diag(H) < 1e-290
        self.scale = 1 / np.sqrt(np.where(self.unseen, 1.0, np.diag(H)))
        H *= self.scale
        H *= self.scale[:, None]
        factor, pivots, rank, _ = lapack.dpstrf(H.T, tol=dependent, lower=True, overwrite_a=True)
        self.kept, self.dependent = np.split(pivots - 1, [rank])
        self.triangle, self.rest = np.asfortranarray(factor[:rank, :rank]), factor[rank:, :rank]

    def to_weights(self, v: Vector) -> Vector:
        w = np.zeros(len(self.scale))
        w[self.kept] = self._solve(v, transposed=True)
        return self.scale * w

    def to_gradient(self, g: Vector) -> Vector:
        return self._solve((self.scale * g)[self.kept], transposed=False)

    def step(self, g: Vector) -> Vector:
        """Newton's."""
        return self.to_weights(self.to_gradient(g))

    def unexplained(self, g: Vector) -> float:
        """The dependent columns' own gradient. Redundant ones have none but rounding."""
        if (np.abs(g[self.unseen]) > 1e-140).any():
            return math.inf
        own = (self.scale * g)[self.dependent] - self.rest @ self.to_gradient(g)
        return float(np.abs(own).max(initial=0.0))

    def _solve(self, x: Vector, transposed: bool) -> Vector:
        if not x.size:  # LAPACK takes no empty matrix
            return x
        return np.asarray(lapack.dtrtrs(self.triangle, x, lower=True, trans=int(transposed))[0])


def _stiffen(H: Matrix, width: int) -> None:
    """Give curvature to moving all classes alike. The gradient has no part in that direction."""
    classes, columns = len(H) // width, np.arange(width)
    added = np.diag(H).reshape(classes, width).mean(axis=0) / classes
    H.reshape(classes, width, classes, width)[:, columns, :, columns] += added[:, None, None]
