"""The objective that a rule is handed: the mean loss on one batch, with its penalty.

It counts the arithmetic that it is asked for, which is what a race is decided on.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import typeof, types

from gradrace.compile.jit import (
    FLAG,
    FLOAT,
    INT,
    ROWS,
    VECTOR,
    Entry,
    always_compiled,
    call,
    jitable,
)
from gradrace.compile.records import plain, record_type, with_methods
from gradrace.core.arrays import Integers, Matrix, Rows, Vector
from gradrace.core.blocks import matrices, split, unpacked
from gradrace.core.data import DATA, Data, gathered

LARGE = 2**23  # operations from which an evaluation is worth sharing among threads
NUDGE = 1e-5  # of the weights' length: the step of a central difference
CLIPPING = 3  # operations for each weight: the norm, and the scaling

# What `counts` holds: rows seen by each kind of evaluation, solves, and arithmetic operations.
LOSSES, GRADIENTS, HESSIANS, SOLVES, OPERATIONS = COUNTERS = range(5)


class RowCosts(NamedTuple):
    """Operations for each row."""

    loss: float
    gradient: float  # with or without the loss
    hessian: float  # on top of either
    hvp: float  # a Hessian times a vector


@jitable()
def solve_cost(d: int) -> float:
    return d**3 / 3 + 2 * d**2


class Objective(NamedTuple):
    kernel: Callable[..., float]
    shared_kernel: Entry  # runs the kernel on all cores; or 0
    solver: Entry
    has_hessian: bool
    has_hvp: bool
    data: Data
    batch: Rows  # kernels trust these, so a rule gets only a copy
    scratch: Vector
    penalty: Vector  # l2 for each weight, or empty
    costs: RowCosts
    counts: Vector
    gradient: Vector  # room for one, so that a fused step allocates nothing
    size: int  # the number of weights
    shapes: Integers  # of their blocks, packed
    sampled: bool  # whether the next update will see other rows
    clip: float = math.inf  # the largest norm of a gradient that a rule gets

    @property
    def rows(self) -> Integers:
        """This batch's row numbers."""
        return self.batch.astype(np.int64)

    @property
    def n(self) -> int:
        """The number of training rows."""
        return self.data.y.size

    @property
    def full(self) -> "Objective":
        """The same objective on all training rows."""
        return on_rows(self, self.data.every, self.counts)

    @property
    def X(self) -> Matrix:
        return gathered(self.data, self.batch)[0]

    @property
    def y(self) -> Vector:
        return self.data.y[self.batch]

    def row(self, i: int) -> "Objective":
        """The same objective on one training row."""
        if not 0 <= i < self.data.y.size:
            raise IndexError("f.row takes a row number from 0 to f.n - 1")
        return on_rows(self, self.data.every[i : i + 1], self.counts)

    def blocks(self, w: Vector) -> list[Matrix]:
        """Views of w in the model's shapes. Numba has no list for arrays of mixed dimensions."""
        _require_weights(self, w)
        return split(w, unpacked(self.shapes))

    def matrices(self, w: Vector) -> list[Matrix]:
        """Those of the blocks that are matrices, which Numba can hold."""
        _require_weights(self, w)
        return matrices(w, self.shapes)

    def charge(self, operations: float) -> None:
        """Pay for arithmetic of the rule's own that the flat rate does not cover."""
        if not 0 <= operations < math.inf:
            raise ValueError("f.charge takes a number of operations, 0 or more")
        self.counts[OPERATIONS] += operations

    def loss(self, w: Vector) -> float:
        return evaluate(self, w, self.gradient[:0], True)

    def grad(self, w: Vector) -> Vector:
        g = np.empty(self.size)
        evaluate(self, w, g, False)
        return g

    def hessian(self, w: Vector) -> Matrix:
        return _hessian(self, w, self.gradient[:0])

    def hvp(self, w: Vector, v: Vector) -> Vector:
        """The Hessian times v."""
        _require_weights(self, v)
        if not self.has_hvp:
            length = np.sqrt(v @ v) / (NUDGE * (1 + np.sqrt(w @ w))) or 1.0
            ahead, behind = np.empty(self.size), np.empty(self.size)  # which are never clipped
            _evaluate(self, w + v / length, ahead, self.data.X[:0], False)
            _evaluate(self, w - v / length, behind, self.data.X[:0], False)
            return (ahead - behind) * (length / 2)
        product = np.empty(self.size)
        _sum(self, w, plain(v), product, self.data.X[:0], False)
        _penalized_mean(0.0, product, self.batch.size, self.penalty, plain(v), False)
        self.counts[GRADIENTS] += self.batch.size
        self.counts[OPERATIONS] += self.batch.size * self.costs.hvp
        return product

    def loss_grad(self, w: Vector) -> tuple[float, Vector]:
        g = np.empty(self.size)
        return evaluate(self, w, g, True), g

    def grad_hessian(self, w: Vector) -> tuple[Vector, Matrix]:
        g = np.empty(self.size)
        return g, _hessian(self, w, g)

    def solve(self, H: Matrix, g: Vector) -> Vector:
        """The shortest x with H x = g, for a symmetric positive semidefinite H."""
        if g.ndim != 1 or H.shape != (g.size, g.size):
            raise ValueError("solve needs a square matrix and a vector of the same size")
        if not self.solver:
            raise ValueError("a rule that calls f.solve must have solve among its needs")
        x = np.empty(g.size)
        call(self.solver, (plain(H), plain(g), x))
        self.counts[SOLVES] += 1
        self.counts[OPERATIONS] += solve_cost(g.size)
        return x


METHODS = ("loss", "grad", "hessian", "hvp", "loss_grad", "grad_hessian", "solve")
COSTS = typeof(RowCosts(0.0, 0.0, 0.0, 0.0))
OBJECTIVE = record_type(
    Objective,
    [
        *(INT, INT, INT, FLAG, FLAG, DATA, ROWS, VECTOR, VECTOR, COSTS, VECTOR, VECTOR),
        *(INT, INT[::1], FLAG, FLOAT),
    ],
    [*METHODS, "rows", "n", "full", "row", "matrices", "charge", "X", "y"],
)


@jitable(forceinline=True)
def on_rows(f: Objective, rows: Rows, counts: Vector) -> Objective:
    """Compiled code has no `_replace`."""
    changed = Objective(
        kernel=f.kernel,
        shared_kernel=f.shared_kernel,
        solver=f.solver,
        has_hessian=f.has_hessian,
        has_hvp=f.has_hvp,
        data=f.data,
        batch=rows,
        scratch=f.scratch,
        penalty=f.penalty,
        costs=f.costs,
        counts=counts,
        gradient=f.gradient,
        size=f.size,
        shapes=f.shapes,
        sampled=rows.size < f.data.y.size,
        clip=f.clip,
    )
    return with_methods(changed, f)


@jitable(forceinline=True)
def evaluate(f: Objective, w: Vector, g: Vector, with_loss: bool) -> float:
    """Return the loss, if it is asked for. Unless `g` is empty, fill it with the gradient."""
    loss = _evaluate(f, w, g, f.data.X[:0], with_loss)
    if f.clip < math.inf:
        _clip(g, f.clip, f.counts)
    return loss


@jitable(forceinline=True)
def _evaluate(f: Objective, w: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    total, rows = _sum(f, w, g[:0], g, H, with_loss), f.batch.size
    f.counts[GRADIENTS if g.size else LOSSES] += rows
    f.counts[OPERATIONS] += rows * (f.costs.gradient if g.size else f.costs.loss)
    return _penalized_mean(total, g, rows, f.penalty, plain(w), with_loss)


@jitable(forceinline=True)
def _sum(f: Objective, w: Vector, v: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    """Call the kernel on the batch."""
    _require_weights(f, w)
    clear(g)
    arguments = (f.data, f.batch, f.scratch, plain(w), v, g, H, with_loss)
    operations = f.batch.size * (f.costs.gradient + (f.costs.hessian if H.size else 0.0))
    if f.shared_kernel and operations >= LARGE:
        return float(call(f.shared_kernel, (f.kernel, operations, arguments)))
    return float(call(f.kernel, arguments))


@jitable(forceinline=True)
def _require_weights(f: Objective, w: Vector) -> None:
    if w.shape != (f.size,):
        raise ValueError("the objective needs a vector of the weights' shape")


@always_compiled(types.void(VECTOR, FLOAT, VECTOR))
def _clip(g: Vector, most: float, counts: Vector) -> None:
    """As PyTorch's `clip_grad_norm_`, with its 10⁻⁶."""
    squares = 0.0
    for i in range(g.size):
        squares += g[i] * g[i]
    factor = most / (math.sqrt(squares) + 1e-6)
    for i in range(g.size if factor < 1 else 0):
        g[i] *= factor
    counts[OPERATIONS] += CLIPPING * g.size


@always_compiled(types.void(VECTOR))
def clear(x: Vector) -> None:
    for i in range(x.size):
        x[i] = 0.0


@always_compiled(FLOAT(FLOAT, VECTOR, INT, VECTOR, VECTOR, FLAG))
def _penalized_mean(
    total: float, g: Vector, rows: int, penalty: Vector, w: Vector, with_loss: bool
) -> float:
    """Turn the sums over rows into the objective's loss and, in place, its gradient."""
    loss, share = total / rows, 1 / rows
    if penalty.size:
        for i in range(g.size):
            g[i] = g[i] * share + penalty[i] * w[i]
        for i in range(penalty.size if with_loss else 0):
            loss += penalty[i] / 2 * w[i] ** 2
    else:
        for i in range(g.size):
            g[i] *= share
    return loss


@jitable()
def _hessian(f: Objective, w: Vector, g: Vector) -> Matrix:
    if not f.has_hessian:
        raise ValueError("this model has no Hessian")
    H, rows = np.zeros((f.size, f.size)), f.batch.size
    _evaluate(f, w, g, H, False)
    if f.clip < math.inf:
        _clip(g, f.clip, f.counts)
    H /= rows
    for i in range(f.penalty.size):
        H[i, i] += f.penalty[i]
    f.counts[HESSIANS] += rows
    f.counts[OPERATIONS] += rows * f.costs.hessian
    return H
