"""Logistic regression on large data, shared among the cores.

The rows are cut by their number alone and summed in order, so the number of cores cannot change
a result. Python's threads do the work: Numba's own abort after a fork or on concurrent calls.
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from gradrace.compile.jit import compiled
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.objective import LARGE, MODEL
from gradrace.models.logistic import logistic, new_scratch

MOST_PARTS = 16


def cores() -> int:
    """The cores that this process may use. NUMBA_NUM_THREADS overrides it."""
    return int(numba.config.NUMBA_NUM_THREADS)


@functools.cache
def _pool(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())


def _sum_parts(X: Matrix, y: Vector, w: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    model = compiled(logistic, MODEL, _nrt=False)
    # Each part has a Hessian of its own, so wide data gets fewer parts.
    most = min(MOST_PARTS, 2 * X.size // LARGE, max(2, X.size // (8 * H.size + 1)))
    edges = np.linspace(0, len(X), 2 ** int(np.log2(most)) + 1).astype(int)

    def part(start: int, end: int) -> tuple[float, Vector, Matrix]:
        g_part, H_part = np.zeros(g.shape), np.zeros(H.shape)
        rows = (X[start:end], np.empty((0, 0, 0)), y[start:end], new_scratch(w.size))
        return model(*rows, w, g_part, H_part, with_loss), g_part, H_part

    total = 0.0
    for loss, g_part, H_part in _pool(os.getpid()).map(part, edges[:-1], edges[1:]):
        total += loss
        g += g_part
        H += H_part
    return total


def threaded_logistic(
    X: Matrix,
    panels: Matrix,
    y: Vector,
    scratch: Vector,
    w: Vector,
    g: Vector,
    H: Matrix,
    with_loss: bool,
) -> float:
    with numba.objmode(loss="float64"):
        loss = _sum_parts(X, y, w, g, H, with_loss)
    return loss  # noqa: RET504 (Numba cannot return from inside the block)
