"""The objective that a rule is handed: the mean loss on one batch, with its penalty.

It counts the arithmetic that it is asked for, which is what a race is decided on.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import models, overload, overload_method, register_model

from gradrace.compile.jit import (
    FLAG,
    FLOAT,
    INT,
    MATRIX,
    OPTIONS,
    STACK,
    VECTOR,
    Entry,
    call,
    jitable,
)
from gradrace.core.arrays import Matrix, Vector

# Every model has this signature. See `logistic` for what the arguments mean.
MODEL = FLOAT(MATRIX, STACK, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, FLAG)
LARGE = 2**21  # elements of X from which an evaluation is worth sharing among threads

# What `counts` holds: rows seen by each kind of evaluation, solves, and arithmetic operations.
LOSSES, GRADIENTS, HESSIANS, SOLVES, OPERATIONS = COUNTERS = range(5)
SIGMOID = 20  # operations in one row's exponential and what goes with it


@jitable()
def loss_cost(n: int, d: int) -> int:
    return n * (2 * d + SIGMOID)


@jitable()
def gradient_cost(n: int, d: int) -> int:
    return n * (4 * d + SIGMOID)


@jitable()
def hessian_cost(n: int, d: int) -> int:
    return n * d * (d + 2)


@jitable()
def solve_cost(d: int) -> float:
    return d**3 / 3 + 2 * d**2


class Objective(NamedTuple):
    model: Entry
    threaded_model: Entry
    solver: Entry
    X: Matrix
    panels: Matrix
    y: Vector
    scratch: Vector
    penalty: Vector  # l2 for each weight, or empty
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
        call(self.solver, (_plain(H), _plain(g), x))
        self.counts[SOLVES] += 1
        self.counts[OPERATIONS] += solve_cost(g.size)
        return x


class ObjectiveType(types.NamedTuple):  # type: ignore[misc]
    """A Numba type of its own, so that the methods do not appear on every named tuple."""


register_model(ObjectiveType)(models.TupleModel)
OBJECTIVE = ObjectiveType(
    (INT, INT, INT, MATRIX, STACK, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, INT, FLAG), Objective
)


@jitable(forceinline=True)
def evaluate(f: Objective, w: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    """Return the loss. Unless they are empty, fill `g` and add the rows' Hessians to `H`."""
    n, d = f.y.size, f.size
    if w.shape != (d,):
        raise ValueError("the objective needs a vector of the weights' shape")
    for i in range(g.size):
        g[i] = 0.0
    model = f.threaded_model if f.X.size >= LARGE else f.model
    loss = call(model, (f.X, f.panels, f.y, f.scratch, _plain(w), g, H, with_loss)) / n
    for i in range(g.size):
        g[i] *= 1 / n
    for i in range(f.penalty.size):
        loss += f.penalty[i] / 2 * w[i] ** 2
        if g.size:
            g[i] += f.penalty[i] * w[i]
    f.counts[GRADIENTS if g.size else LOSSES] += n
    f.counts[OPERATIONS] += gradient_cost(n, d) if g.size else loss_cost(n, d)
    return loss


@jitable()
def _hessian(f: Objective, w: Vector, g: Vector) -> Matrix:
    H = np.zeros((f.size, f.size))
    evaluate(f, w, g, H, False)
    H /= f.y.size
    for i in range(f.penalty.size):
        H[i, i] += f.penalty[i]
    f.counts[HESSIANS] += f.y.size
    f.counts[OPERATIONS] += hessian_cost(f.y.size, f.size)
    return H


def _plain(array: Vector) -> Vector:
    """Entries check no types, and a rule may pass any array."""
    return np.ascontiguousarray(array, dtype=np.float64)


# Compiled, a rule that passes another kind of array is refused, and so runs uncompiled.
overload(_plain, inline="always", strict=False)(
    lambda array: (lambda array: array) if array in (VECTOR, MATRIX) else None
)


def _offer(method: Any) -> None:
    same_signature = functools.wraps(method)(lambda *_: method)
    overload_method(ObjectiveType, method.__name__, jit_options=OPTIONS)(same_signature)


for name in ("loss", "grad", "hessian", "loss_grad", "grad_hessian", "solve"):
    _offer(getattr(Objective, name))
