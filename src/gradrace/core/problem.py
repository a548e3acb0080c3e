"""A model on its training rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.compile.jit import Entry, compiled
from gradrace.core import solve
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.objective import COUNTERS, LARGE, MODEL, Objective
from gradrace.core.threads import threaded_logistic
from gradrace.models.logistic import logistic, new_scratch, transposed_panels
from gradrace.models.sigmoid_net import fan_in, network

INITS = ("normal", "zeros")
MOST_COLUMNS = 10_000  # for a Hessian: 0.8 GB, and seconds for each solve
UNSCALED = 4.0  # a root mean square that no standardized column has
SAMPLED_ROWS = 1024  # enough to tell a column's magnitude


@dataclass(frozen=True, eq=False)
class Problem:
    """Logistic regression or, given hidden layers, a network."""

    X: Matrix
    y: Vector
    hidden: tuple[int, ...] = ()
    reused: bool = True  # whether it pays to lay the data out for many evaluations

    def __post_init__(self) -> None:
        # Compiled entries check nothing, so this is where arrays are held to their form.
        plain = all(a.dtype == np.float64 and a.flags.c_contiguous for a in (self.X, self.y))
        if not plain or self.X.ndim != 2 or self.y.shape != self.X.shape[:1]:
            raise ValueError("X must be a C-ordered float64 matrix, with a label for each row")

    @cached_property
    def layers(self) -> Integers:
        return np.array([self.X.shape[1], *self.hidden, 2] if self.hidden else [], np.int64)

    @cached_property
    def size(self) -> int:
        """The number of weights."""
        return int((self.layers[:-1] + 1) @ self.layers[1:] if self.hidden else self.X.shape[1])

    @cached_property
    def is_bias(self) -> np.typing.NDArray[np.bool_]:
        """For each weight. In logistic regression, a column of ones has the bias."""
        if self.hidden:
            ends = np.cumsum(np.repeat(self.layers[:-1] + 1, self.layers[1:])) - 1
            return np.isin(np.arange(self.size), ends)
        return np.array([column[0] == 1 and (column == 1).all() for column in self.X.T])

    @cached_property
    def baseline(self) -> float:
        """The loss of the trivial model, with no penalty."""
        return self.trivial_loss(0.0)

    def trivial_loss(self, l2: float) -> float:
        """The least loss of a model that predicts the same for every row, and so learns nothing."""
        rate = float(self.y.mean())
        if self.hidden:
            return rate * (1 - rate)
        entropy = -sum(share * math.log(share) for share in (rate, 1 - rate) if share)
        if self.is_bias.any():
            return entropy
        if self._constant_weights is None:
            return math.log(2)
        if not l2:
            return entropy
        # Weights that stand in for a bias are penalized. Newton's method finds their best score.
        penalty, score = l2 * float(self._constant_weights @ self._constant_weights), 0.0
        for _ in range(30):
            chance = 1 / (1 + math.exp(-score))
            score -= (chance - rate + penalty * score) / (chance * (1 - chance) + penalty)
        return math.log1p(math.exp(score)) - rate * score + penalty / 2 * score**2

    @cached_property
    def _constant_weights(self) -> Vector | None:
        """The weights that give every row a score of 1, as a full set of indicators can."""
        if self.size > MOST_COLUMNS:
            return None
        f, w = self.objective(second_order=True), np.zeros(self.size)
        gram = 4 * len(self.y) * f.hessian(w)
        for _ in range(2):  # least squares, refined once
            w += f.solve(gram, (1 - self.X @ w) @ self.X)
        return w if np.abs(1 - self.X @ w).max() < 1e-4 else None

    @cached_property
    def _panels(self) -> Matrix:
        return transposed_panels(self.X) if self.reused else np.empty((0, 0, 0))

    def penalty(self, l2: float) -> Vector:
        """l2 for each weight but the biases, or empty."""
        return np.where(self.is_bias, 0.0, l2) if l2 else np.empty(0)

    def objective(self, l2: float = 0.0, second_order: bool = False) -> Objective:
        """The objective on all rows, with the penalty (l2/2)‖w‖² on all but the biases."""
        kernel = network(tuple(self.layers.tolist())) if self.hidden else logistic
        model = threaded = compiled(kernel, MODEL, _nrt=False)
        if self.X.size >= LARGE and not self.hidden:
            threaded = compiled(threaded_logistic, MODEL, nogil=False)
        solver = compiled(solve.solve, solve.SIGNATURE) if second_order else Entry(0)
        penalty = self.penalty(l2)
        scratch: Vector = np.empty(2 * self.layers.sum()) if self.hidden else new_scratch(self.size)
        data = (self.X, self._panels, self.y, scratch)
        room = (np.zeros(len(COUNTERS)), np.empty(self.size))
        return Objective(model, threaded, solver, *data, penalty, *room, self.size, False)

    def start(self, init: str, seed: int | None) -> Vector:
        """Starting weights, as in the posts: N(0, 0.01²), or N(0, 1/fan-in) for a network.

        The weight of an unscaled column is divided by its magnitude, so that scores start small.
        """
        if init == "zeros":
            return np.zeros(self.size)
        scale = 1 / np.sqrt(fan_in(self.layers)) if self.hidden else 0.01 / self._magnitudes
        return scale * np.random.default_rng(seed).standard_normal(self.size)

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

    def predict(self, w: Vector) -> Vector:
        """The predicted label of each row."""
        if not self.hidden:
            return (self.X @ w > 0).astype(np.float64)
        # The likelier label is the one with the smaller error.
        either = [Problem(self.X, np.full(len(self.X), c), self.hidden) for c in (0.0, 1.0)]
        zero, one = (problem._row_losses(w) for problem in either)
        return (one < zero).astype(np.float64)

    def _row_losses(self, w: Vector) -> Vector:
        f = self.objective()
        rows = (f._replace(X=f.X[i : i + 1], y=f.y[i : i + 1]) for i in range(len(f.y)))
        return np.array([row.loss(w) for row in rows])


def _root_mean_square(X: Matrix) -> Vector:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", X, X) / len(X)))
