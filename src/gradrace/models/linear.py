"""What models share that score each row as X w: a weight for each column, and an exact optimum."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.blocks import Shape
from gradrace.core.data import Data
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.core.problem import Problem
from gradrace.core.work import NONLINEARITY, RowCosts
from gradrace.datasets.matrix import as_csr, dense
from gradrace.models.kernels.layouts import transposed_panels
from gradrace.models.kernels.linear import Loss, linear_kernel
from gradrace.models.optimum.design import Design
from gradrace.models.optimum.solver import least_loss

UNSCALED = 4.0  # a root mean square that no standardized column has
SAMPLED_ROWS = 1024  # enough to tell a column's magnitude
FEW_COLUMNS = 2000  # whose Gram matrix is quickly solved


class Baseline(NamedTuple):
    """Where the search for the optimum starts. A rough guess will do."""

    scores: Vector  # the best to give every row, one for each output
    curvature: float  # of a row's loss there


@dataclass(frozen=True, eq=False)
class LinearModel(Problem):
    """Its loss must be convex in the scores. A column of ones has the bias."""

    floor: ClassVar[float] = -math.inf  # no loss is lower
    is_cross_entropy: ClassVar[bool] = False

    @property
    def outputs(self) -> int:
        """Scores for each row. Each has its own weight for each column."""
        return 1

    @property
    def shapes(self) -> list[Shape]:
        return [(self.X.shape[1],) if self.outputs == 1 else (self.outputs, self.X.shape[1])]

    def kernel_of(self, loss: Loss) -> Kernel:
        """The fast kernel, for dense and for sparse rows."""
        return linear_kernel(loss, self.X.shape[1], self.outputs, self.is_sparse)

    def lay_out(self, data: Data) -> Data:
        return data._replace(panels=transposed_panels(data.X)) if self.outputs == 1 else data

    @cached_property
    def is_bias(self) -> Flags:
        X = self.X
        if isinstance(X, np.ndarray):
            is_ones = np.array([column[0] == 1 and (column == 1).all() for column in X.T])
        else:
            is_ones = np.bincount(X.indices[X.data == 1], minlength=X.shape[1]) == X.shape[0]
        return np.tile(is_ones, self.outputs)

    @cached_property
    def costs(self) -> RowCosts:
        """Of sparse rows, only the entries count."""
        X, outputs = self.X, self.outputs
        entries = np.array([X.shape[1]]) if isinstance(X, np.ndarray) else np.diff(X.indptr)
        used, pairs = float(entries.mean()), float(np.mean(entries * (entries + 2.0)))
        loss = outputs * (2 * used + NONLINEARITY)
        product = 2 * outputs * used
        hessian = outputs * (outputs + 1) / 2 * pairs
        return RowCosts(loss, loss + product, hessian, hvp=loss + 2 * product)

    def parameters(self, w: Vector) -> list[Matrix]:
        return [w.reshape(self.outputs, -1)]

    def weight_names(self, columns: tuple[str, ...]) -> list[str]:
        if self.outputs == 1:
            return list(columns)
        return [f"{column} ({k})" for k in range(self.outputs) for column in columns]

    def random_start(self, random: np.random.Generator) -> Vector:
        """N(0, 0.01²), as in the first post. An unscaled column's weight is divided by its size."""
        return 0.01 / np.tile(self._magnitudes, self.outputs) * random.standard_normal(self.size)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(np.zeros(self.outputs), 1.0)

    def optimum(self, l2: float) -> Optimum | None:
        if not self.kernel.has_hessian:
            return None
        return self.optimum_with(np.where(self.is_bias[: self.X.shape[1]], 0.0, l2))

    def optimum_with(self, l2: Vector) -> Optimum:
        """With a penalty for each column."""
        return least_loss(Design(self, l2))

    def trivial_loss(self, l2: float) -> float:
        """The least loss with the same score for every row, as the base rate gives."""
        if l2 not in self._trivial_losses:
            with np.errstate(all="ignore"):  # columns may be too large to square
                self._trivial_losses[l2] = self._best_constant(l2)
        return self._trivial_losses[l2]

    def _best_constant(self, l2: float) -> float:
        if not self.kernel.has_hessian or (w := self._constant_weights()) is None:
            return super().trivial_loss(l2)
        # Weights that stand in for a bias are penalized.
        penalty = np.array([l2 * np.sum(w[~self.is_bias[: len(w)]] ** 2)])
        ones = np.ones((len(self.y), 1))
        return self.on(as_csr(ones) if self.is_sparse else ones, self.y).optimum_with(penalty).loss

    @np.errstate(all="ignore")
    def _constant_weights(self) -> Vector | None:
        """The weights that give every row a score of 1, as a full set of indicators can."""
        X, ones = self.X, np.ones(len(self.y))
        if (is_bias := self.is_bias[: X.shape[1]]).any():
            return is_bias / float(is_bias.sum())
        if X.shape[1] > FEW_COLUMNS:
            from scipy.sparse.linalg import lsmr

            w: Vector = lsmr(X, ones, atol=1e-10, btol=1e-10, maxiter=200)[0]
        else:
            f, gram, w = self.objective(solves=True), dense(X.T @ X), np.zeros(X.shape[1])
            for _ in range(2):  # least squares, refined once
                w += f.solve(gram, (ones - X @ w) @ X)
        return w if np.abs(ones - X @ w).max() < 1e-4 else None

    @cached_property
    def _trivial_losses(self) -> dict[float, float]:
        return {}

    @cached_property
    def _magnitudes(self) -> Vector:
        """The root mean square of each unscaled column, and 1 for the others."""
        if not isinstance(self.X, np.ndarray):
            squares = np.bincount(self.X.indices, self.X.data**2, self.X.shape[1])
            magnitudes = np.sqrt(squares / len(self.y))
            return np.where(magnitudes > UNSCALED, magnitudes, 1.0)
        sample = self.X[:: math.ceil(len(self.X) / SAMPLED_ROWS)]
        magnitudes = _root_mean_square(sample)
        # A sample misjudges a column whose large values are rare, so such a one is read in full.
        doubtful = np.flatnonzero((magnitudes > UNSCALED) | (magnitudes == 0))
        if len(sample) < len(self.X) and doubtful.size:
            rare = doubtful[np.median(np.abs(sample[:, doubtful]), axis=0) <= 1]
            if rare.size:
                magnitudes[rare] = _root_mean_square(self.X)[rare]
        return np.where(magnitudes > UNSCALED, magnitudes, 1.0)


def _root_mean_square(X: Matrix) -> Vector:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", X, X) / len(X)))
