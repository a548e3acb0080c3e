"""What models share that score each row as X w: a weight for each column, and an exact optimum."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.data import Data
from gradrace.core.kernel import Kernel
from gradrace.core.objective import RowCosts
from gradrace.core.optimum import Optimum
from gradrace.core.problem import NONLINEARITY, Problem
from gradrace.models.kernels.layouts import transposed_panels
from gradrace.models.kernels.linear import Loss, linear_kernel
from gradrace.models.optimum.newton import solve_exactly

UNSCALED = 4.0  # a root mean square that no standardized column has
SAMPLED_ROWS = 1024  # enough to tell a column's magnitude
MOST_COLUMNS = 10_000  # among which a constant is looked for


@dataclass(frozen=True, eq=False)
class LinearModel(Problem):
    """Its loss must be convex in the scores. A column of ones has the bias."""

    @property
    def outputs(self) -> int:
        """Scores for each row. Each has its own weight for each column."""
        return 1

    @property
    def shapes(self) -> list[tuple[int, ...]]:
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

    def optimum(self, l2: float) -> Optimum | None:
        if self.lacks("hessian") or self.is_sparse:
            return None
        return solve_exactly(self, self.penalty(l2))[0]

    def trivial_loss(self, l2: float) -> float:
        """The least loss with the same score for every row, as the base rate gives."""
        if l2 not in self._trivial_losses:
            self._trivial_losses[l2] = self._best_constant(l2)
        return self._trivial_losses[l2]

    def _best_constant(self, l2: float) -> float:
        constant = self.on(np.ones((len(self.y), 1)), self.y)
        if constant.lacks("hessian") or (w := self._constant_weights()) is None:
            return super().trivial_loss(l2)
        # Weights that stand in for a bias are penalized.
        penalty = l2 * float(w[~self.is_bias] @ w[~self.is_bias])
        return solve_exactly(constant, np.array([penalty] if penalty else []))[0].loss

    def _constant_weights(self) -> Vector | None:
        """The weights that give every row a score of 1, as a full set of indicators can."""
        if self.is_bias.any():
            return self.is_bias / float(self.is_bias.sum())
        if self.size > MOST_COLUMNS or self.is_sparse:
            return None
        f, gram, w = self.objective(solves=True), self.X.T @ self.X, np.zeros(self.size)
        for _ in range(2):  # least squares, refined once
            w += f.solve(gram, (1 - self.X @ w) @ self.X)
        return w if np.abs(1 - self.X @ w).max() < 1e-4 else None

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
