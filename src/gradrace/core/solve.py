"""The Newton system, solved by Cholesky whether or not it is singular."""

import math

import numpy as np

from gradrace.compile.jit import FLOAT, MATRIX, SUMS, VECTOR, jitable
from gradrace.compile.lapack import AS_IS, LOWER, dpotrf, dpotrs, dpstrf, dsyrk
from gradrace.core.arrays import Matrix, Vector

SIGNATURE = FLOAT(MATRIX, VECTOR, VECTOR)
DEPENDENT = 1e-13  # a column is dependent when the others leave less of its curvature than this


def solve(H: Matrix, g: Vector, x: Vector) -> float:
    """Write into `x` the shortest solution of H x = g. Return the rank of H."""
    d = g.size
    # A unit diagonal makes the rank independent of the columns' units.
    scale, factor = np.empty(d), np.empty((d, d))
    for i in range(d):
        scale[i] = 0.0 if H[i, i] < 1e-290 else 1 / math.sqrt(H[i, i])
    for i in range(d):
        for j in range(d):
            factor[i, j] = H[i, j] * scale[i] * scale[j]
    pivots, found = np.empty(d, np.int32), np.empty(1, np.int32)
    dpstrf((LOWER, d, factor, d, pivots, found, DEPENDENT, np.empty(2 * d), 0))
    rank = found[0]
    for i in range(d):
        pivots[i] -= 1

    # With the independent columns alone, solve for g and for each dependent column.
    sides = np.empty((1 + d - rank, d))
    for k in range(len(sides)):
        side = g if k == 0 else H[pivots[rank + k - 1]]
        for i in range(rank):
            sides[k, i] = side[pivots[i]] * scale[pivots[i]]
    dpotrs((LOWER, rank, len(sides), factor, d, sides, d, 0))
    for k in range(len(sides)):
        for i in range(d):
            sides[k, i] = sides[k, i] * scale[pivots[i]] if i < rank else 0.0
    if 0 < rank < d:
        _shorten(sides[0], sides[1:], rank, factor)
    for i in range(d):
        x[pivots[i]] = sides[0, i]
    return float(rank)


@jitable(fastmath=SUMS)
def _shorten(x: Vector, B: Matrix, rank: int, G: Matrix) -> None:
    """Share the solution x with the dependent columns, which B's rows express by the others.

    Any (x − Bᵀv, v) solves the system too. The shortest has v = B (I + BᵀB)⁻¹ x.
    """
    d, u, failed = x.size, x.copy(), np.empty(1, np.int32)
    for i in range(rank):
        for j in range(rank):
            G[i, j] = i == j
    dsyrk((LOWER, AS_IS, rank, len(B), 1.0, B, d, 1.0, G, d))
    dpotrf((LOWER, rank, G, d, failed))
    if failed[0]:  # the columns' units are too far apart; x is still a solution
        return
    dpotrs((LOWER, rank, 1, G, d, u, d, 0))
    for k in range(len(B)):
        v = 0.0
        for i in range(rank):
            v += B[k, i] * u[i]
        for i in range(rank):
            x[i] -= v * B[k, i]
        x[rank + k] = v
