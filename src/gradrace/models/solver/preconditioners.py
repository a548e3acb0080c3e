"""Changes of variables that let L-BFGS treat columns of any scale and correlation alike."""

import math
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.objective import Objective

COMPONENTS = 8
SAMPLED_ROWS = 500  # at least, to find the components
DEPENDENT = 1e-10  # the share of its curvature below which a column is left to the others
ROUNDING = 1e-14  # in a gradient, for columns of unit curvature


class Preconditioner(Protocol):
    """A change of variables, w = T v, that brings the Hessian near the identity."""

    def to_weights(self, v: Vector) -> Vector:
        """T v"""

    def to_gradient(self, g: Vector) -> Vector:
        """Tᵀ g"""


class LowRank:
    """Standardizes the columns, in effect, and shrinks their leading principal components."""

    def __init__(self, f: Objective, l2: float) -> None:
        rows, columns = f.data.X.shape
        self.has_intercept = f.size > columns
        squares = np.einsum("ij,ij->j", f.data.X, f.data.X) / rows
        self.means = np.ones(rows) @ f.data.X / rows if self.has_intercept else np.zeros(columns)
        variances = np.maximum(squares - self.means**2, 1e-14 * squares)
        self.curvature = f.data.y.mean() * (1 - f.data.y.mean())
        diagonal = self.curvature * variances + l2
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
        self.components, eigenvalues = self._leading(f.data.X[:: max(1, rows // SAMPLED_ROWS)])
        floor = max(1.0, eigenvalues[-1])
        self.shrinkage = 1 - np.sqrt(floor / np.maximum(eigenvalues, floor))

    def to_weights(self, v: Vector) -> Vector:
        w = self.scale * self._shrunk(v[: len(self.scale)])
        if self.has_intercept:
            return np.append(w, v[-1] / math.sqrt(self.curvature) - self.means @ w)
        return w

    def to_gradient(self, g: Vector) -> Vector:
        shrunk = self._shrunk(self.scale * self.centred(g))
        return np.append(shrunk, g[len(self.scale) :] / math.sqrt(self.curvature))

    def centred(self, g: Vector) -> Vector:
        """The columns' gradient, as it would be if they were centred."""
        return g[:-1] - self.means * g[-1] if self.has_intercept else g

    def _shrunk(self, v: Vector) -> Vector:
        removed: Vector = (self.shrinkage * (self.components @ v)) @ self.components
        return v - removed

    def _leading(self, sample: Matrix) -> tuple[Matrix, Vector]:
        """By a randomized SVD (Halko, Martinsson and Tropp, 2011) of the standardized sample."""
        probes = np.random.default_rng(0).standard_normal((len(self.scale), COMPONENTS))
        probes *= self.scale[:, None]
        span = np.linalg.qr(sample @ probes - self.means @ probes)[0]
        projected = (span.T @ sample - np.outer(span.sum(axis=0), self.means)) * self.scale
        _, singular_values, components = np.linalg.svd(
            np.nan_to_num(projected), full_matrices=False
        )
        return components, self.curvature * singular_values**2 / len(sample)


class Cholesky:
    """Of a Hessian, with pivoting. The weights of dependent columns stay where they are."""

    def __init__(self, H: Matrix) -> None:
        self.unseen = np.diag(H) == 0
        self.scale = 1 / np.sqrt(np.where(self.unseen, 1.0, np.diag(H)))
        unit = H * self.scale * self.scale[:, None]
        factor, pivots, rank, _ = lapack.dpstrf(unit.T, tol=DEPENDENT, lower=True, overwrite_a=True)
        self.kept, self.dependent = np.split(pivots - 1, [rank])
        self.triangle, self.rest = np.asfortranarray(factor[:rank, :rank]), factor[rank:, :rank]

    def to_weights(self, v: Vector) -> Vector:
        w = np.zeros(len(self.scale))
        w[self.kept] = lapack.dtrtrs(self.triangle, v, lower=True, trans=1)[0]
        return self.scale * w

    def to_gradient(self, g: Vector) -> Vector:
        return np.asarray(lapack.dtrtrs(self.triangle, (self.scale * g)[self.kept], lower=True)[0])

    def explains(self, g: Vector) -> bool:
        """Whether the dependent columns are redundant, and so have no gradient of their own."""
        own = (self.scale * g)[self.dependent] - self.rest @ self.to_gradient(g)
        return bool((np.abs(own) < ROUNDING).all() and not g[self.unseen].any())
