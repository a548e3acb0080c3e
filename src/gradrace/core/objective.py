"""The objective that a rule is handed: the mean loss on one batch, with its penalty.

It counts the work that it is asked for. evaluation.py does the arithmetic.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import typeof

from gradrace.compile.jit import FLAG, FLOAT, INT, ROWS, VECTOR, Entry, call, jitable
from gradrace.compile.records import plain, record_type, with_methods
from gradrace.core.arrays import Integers, Matrix, Rows, Vector
from gradrace.core.blocks import matrices, split, unpacked
from gradrace.core.data import DATA, Data, gathered
from gradrace.core.evaluation import evaluate, hessian_at, hessian_times, require_weights
from gradrace.core.work import OPERATIONS, SOLVES, RowCosts, solve_cost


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
        require_weights(self, w)
        return split(w, unpacked(self.shapes))

    def matrices(self, w: Vector) -> list[Matrix]:
        """Those of the blocks that are matrices, which Numba can hold."""
        require_weights(self, w)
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
        return hessian_at(self, w, self.gradient[:0])

    def hvp(self, w: Vector, v: Vector) -> Vector:
        """The Hessian times v."""
        return hessian_times(self, w, v)

    def loss_grad(self, w: Vector) -> tuple[float, Vector]:
        g = np.empty(self.size)
        return evaluate(self, w, g, True), g

    def grad_hessian(self, w: Vector) -> tuple[Vector, Matrix]:
        g = np.empty(self.size)
        return g, hessian_at(self, w, g)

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
