"""The Newton system, solved by Cholesky whether or not it is singular."""

import math

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.jit import FLOAT, MATRIX, SUMS, VECTOR, jitable
from gradrace.core.lapack import LOWER, dpotrs, dpstrf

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
            own = -1.0 if i == rank + k - 1 else 0.0
            sides[k, i] = sides[k, i] * scale[pivots[i]] if i < rank else own

    # The rows after the first now span the null space. Taking it out leaves the shortest solution.
    for k in range(len(sides) - 1, 0, -1):
        for earlier in range(k):
            _project_out(sides[earlier], sides[k])
    for i in range(d):
        x[pivots[i]] = sides[0, i]
    return float(rank)


@jitable(fastmath=SUMS)
def _project_out(v: Vector, direction: Vector) -> None:
    along = length = 0.0
    for i in range(v.size):
        along += v[i] * direction[i]
        length += direction[i] ** 2
    for i in range(v.size):
        v[i] -= along / length * direction[i]
