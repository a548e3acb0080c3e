"""A problem's loss at many weights, in one call of compiled code."""

import numpy as np
from numba import types

from gradrace.compile.jit import MATRIX, VECTOR, compiled
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.evaluation import evaluate
from gradrace.core.objective import OBJECTIVE, Objective
from gradrace.core.problem import Problem

SIGNATURE = types.void(OBJECTIVE, MATRIX, VECTOR)


def losses_at(
    problem: Problem, weights: Matrix, l2: float = 0.0, rows: slice = slice(None)
) -> Vector:
    """One for each row of weights."""
    losses = np.empty(len(weights))
    fill = compiled(_fill, SIGNATURE, _nrt=False) if problem.kernel.is_compiled else _fill
    f = problem.objective(l2)
    fill(
        f._replace(batch=np.ascontiguousarray(f.batch[rows])),
        np.ascontiguousarray(weights, np.float64),
        losses,
    )
    return losses


def _fill(f: Objective, weights: Matrix, losses: Vector) -> None:
    for i in range(losses.size):
        losses[i] = evaluate(f, weights[i], f.gradient[:0], True)
