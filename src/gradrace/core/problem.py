"""A model on its training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradrace.core import solve
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.jit import Entry, compiled
from gradrace.core.logistic import logistic, new_scratch, transposed_panels
from gradrace.core.network import fan_in, network
from gradrace.core.objective import COUNTERS, LARGE, MODEL, Objective
from gradrace.core.threads import threaded_logistic

INITS = ("normal", "zeros")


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
        """The loss at zero weights. It is NaN if X holds a NaN or an infinity."""
        return self.objective().loss(np.zeros(self.size))

    @cached_property
    def _panels(self) -> Matrix:
        return transposed_panels(self.X) if self.reused else np.empty((0, 0, 0))

    def objective(self, l2: float = 0.0, second_order: bool = False) -> Objective:
        """The objective on all rows, with the penalty (l2/2)‖w‖² on all but the biases."""
        kernel = network(tuple(self.layers.tolist())) if self.hidden else logistic
        model = threaded = compiled(kernel, MODEL, _nrt=False)
        if self.X.size >= LARGE and not self.hidden:
            threaded = compiled(threaded_logistic, MODEL, nogil=False)
        solver = compiled(solve.solve, solve.SIGNATURE) if second_order else Entry(0)
        penalty = np.where(self.is_bias, 0.0, l2) if l2 else np.empty(0)
        scratch: Vector = np.empty(2 * self.layers.sum()) if self.hidden else new_scratch(self.size)
        data = (self.X, self._panels, self.y, scratch)
        room = (np.zeros(len(COUNTERS)), np.empty(self.size))
        return Objective(model, threaded, solver, *data, penalty, *room, self.size, False)

    def start(self, init: str, seed: int | None) -> Vector:
        """Starting weights, as in the posts: N(0, 0.01²), or N(0, 1/fan-in) for a network."""
        if init == "zeros":
            return np.zeros(self.size)
        scale = 1 / np.sqrt(fan_in(self.layers)) if self.hidden else 0.01
        return scale * np.random.default_rng(seed).standard_normal(self.size)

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
