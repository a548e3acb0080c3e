"""What models share that score each row as X w: a weight for each column, and an exact optimum."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.optimum import Optimum
from gradrace.core.problem import Problem
from gradrace.models.optimum.newton import solve_exactly

UNSCALED = 4.0  # a root mean square that no standardized column has
SAMPLED_ROWS = 1024  # enough to tell a column's magnitude
MOST_COLUMNS = 10_000  # among which a constant is looked for


@dataclass(frozen=True, eq=False)
class LinearModel(Problem):
    """Its loss must be convex in the scores. A column of ones has the bias."""

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.X.shape[1],)]

    @cached_property
    def is_bias(self) -> Flags:
        return np.array([column[0] == 1 and (column == 1).all() for column in self.X.T])

    def weight_names(self, columns: tuple[str, ...]) -> list[str]:
        return list(columns)

    def random_start(self, random: np.random.Generator) -> Vector:
        """N(0, 0.01²), as in the first post. An unscaled column's weight is divided by its size."""
        return 0.01 / self._magnitudes * random.standard_normal(self.size)

    def optimum(self, l2: float) -> Optimum | None:
        return None if self.lacks("hessian") else solve_exactly(self, self.penalty(l2))[0]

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
        if self.size > MOST_COLUMNS:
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
