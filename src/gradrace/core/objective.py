"""The objective that a rule is handed: the mean loss on one batch, with its penalty.

It counts the arithmetic that it is asked for, which is what a race is decided on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import typeof, types

from gradrace.compile.jit import (
    FLAG,
    FLOAT,
    INT,
    MATRIX,
    STACK,
    VECTOR,
    Entry,
    always_compiled,
    call,
    jitable,
)
from gradrace.compile.records import plain, record_type
from gradrace.core.arrays import Matrix, Vector

LARGE = 2**21  # elements of X from which an evaluation is worth sharing among threads

# What `counts` holds: rows seen by each kind of evaluation, solves, and arithmetic operations.
LOSSES, GRADIENTS, HESSIANS, SOLVES, OPERATIONS = COUNTERS = range(5)


class RowCosts(NamedTuple):
    """Operations for each row."""

    loss: float
    gradient: float  # with or without the loss
    hessian: float  # on top of either


@jitable()
def solve_cost(d: int) -> float:
    return d**3 / 3 + 2 * d**2


class Objective(NamedTuple):
    kernel: Callable[..., float]
    shared_kernel: Entry  # runs the kernel on all cores; or 0
    solver: Entry
    X: Matrix
    panels: Matrix
    y: Vector
    scratch: Vector
    penalty: Vector  # l2 for each weight, or empty
    costs: RowCosts
    counts: Vector
    gradient: Vector  # room for one, so that a fused step allocates nothing
    size: int  # the number of weights
    sampled: bool  # whether the next update will see other rows

    def loss(self, w: Vector) -> float:
        no_gradient, no_hessian = self.gradient[:0], self.X[:0]
        return evaluate(self, w, no_gradient, no_hessian, True)

    def grad(self, w: Vector) -> Vector:
        g = np.empty(self.size)
        evaluate(self, w, g, self.X[:0], False)
        return g

    def hessian(self, w: Vector) -> Matrix:
        return _hessian(self, w, self.gradient[:0])

    def loss_grad(self, w: Vector) -> tuple[float, Vector]:
        g = np.empty(self.size)
        return evaluate(self, w, g, self.X[:0], True), g

    def grad_hessian(self, w: Vector) -> tuple[Vector, Matrix]:
        g = np.empty(self.size)
        return g, _hessian(self, w, g)

    def solve(self, H: Matrix, g: Vector) -> Vector:
        """The shortest x with H x = g, for a symmetric positive semidefinite H."""
        if g.ndim != 1 or H.shape != (g.size, g.size):
            raise ValueError("solve needs a square matrix and a vector of the same size")
        x = np.empty(g.size)
        call(self.solver, (plain(H), plain(g), x))
        self.counts[SOLVES] += 1
        self.counts[OPERATIONS] += solve_cost(g.size)
        return x


METHODS = ("loss", "grad", "hessian", "loss_grad", "grad_hessian", "solve")
COSTS = typeof(RowCosts(0.0, 0.0, 0.0))
OBJECTIVE = record_type(
    Objective,
    [INT, INT, INT, MATRIX, STACK, VECTOR, VECTOR, VECTOR, COSTS, VECTOR, VECTOR, INT, FLAG],
    [getattr(Objective, name) for name in METHODS],
)


@jitable(forceinline=True)
def evaluate(f: Objective, w: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    """Return the loss. Unless they are empty, fill `g` and add the rows' Hessians to `H`."""
    if w.shape != (f.size,):
        raise ValueError("the objective needs a vector of the weights' shape")
    w, rows = plain(w), f.y.size
    clear(g)
    if f.shared_kernel and f.X.size >= LARGE:
        total = call(f.shared_kernel, (f.kernel, f.X, f.panels, f.y, f.scratch, w, g, H, with_loss))
    else:
        total = call(f.kernel, (f.X, f.panels, f.y, f.scratch, w, g, H, with_loss))
    f.counts[GRADIENTS if g.size else LOSSES] += rows
    f.counts[OPERATIONS] += rows * (f.costs.gradient if g.size else f.costs.loss)
    return _penalized_mean(float(total), g, rows, f.penalty, w)


@always_compiled(types.void(VECTOR))
def clear(x: Vector) -> None:
    for i in range(x.size):
        x[i] = 0.0


@always_compiled(FLOAT(FLOAT, VECTOR, INT, VECTOR, VECTOR))
def _penalized_mean(total: float, g: Vector, rows: int, penalty: Vector, w: Vector) -> float:
    """Turn the sums over rows into the objective's loss and, in place, its gradient."""
    loss = total / rows
    for i in range(g.size):
        g[i] *= 1 / rows
    for i in range(penalty.size):
        loss += penalty[i] / 2 * w[i] ** 2
        if g.size:
            g[i] += penalty[i] * w[i]
    return loss


@jitable()
def _hessian(f: Objective, w: Vector, g: Vector) -> Matrix:
    H = np.zeros((f.size, f.size))
    evaluate(f, w, g, H, False)
    H /= f.y.size
    for i in range(f.penalty.size):
        H[i, i] += f.penalty[i]
    f.counts[HESSIANS] += f.y.size
    f.counts[OPERATIONS] += f.y.size * f.costs.hessian
    return H
