"""The cross-entropy of the softmax of scores, which a linear model and a network share.

Z and P have a padded row for each class, with a number for each label in y.
"""

import math

from gradrace.core.arrays import Vector
from gradrace.models.kernels.exp import exp_negative
from gradrace.models.kernels.matrices import padded, shared
from gradrace.models.kernels.products import inner


@shared
def slopes(Z: Vector, y: Vector, P: Vector, with_loss: bool, with_slopes: bool) -> float:
    """Return the summed loss. P gets the probabilities, and Z those less the one-hot labels."""
    n, stride = y.size, padded(y.size)
    _subtract_largest(Z, P[:stride])
    loss = 0.0
    for i in range(n if with_loss else 0):
        loss -= Z[int(y[i]) * stride + i]
    for i in range(Z.size):
        P[i] = exp_negative(Z[i])
    sums = Z[:stride]
    for i in range(stride):
        sums[i] = P[i]
    for start in range(stride, P.size, stride):
        p = P[start:]
        for i in range(stride):
            sums[i] += p[i]
    if with_loss:
        loss += _sum_of_logarithms(sums[:n])
    if not with_slopes:
        return loss
    for i in range(stride):
        sums[i] = 1 / sums[i]
    for start in range(0, P.size, stride):
        p = P[start:]
        for i in range(stride):
            p[i] *= sums[i]
    for i in range(Z.size):
        Z[i] = P[i]
    for i in range(n):
        Z[int(y[i]) * stride + i] -= 1
    return loss


@inner
def curvature(P: Vector, j: int, k: int, c: Vector) -> float:
    """p_j (1 − p_j) for one class, and −p_j p_k for two."""
    stride = padded(c.size)
    first, second = P[j * stride :], P[k * stride :]
    for i in range(c.size):
        c[i] = first[i] * (1 - second[i] if j == k else second[i])
    return 1.0 if j == k else -1.0


@inner
def _subtract_largest(Z: Vector, largest: Vector) -> None:
    """Then no exponential overflows."""
    for i in range(largest.size):
        largest[i] = Z[i]
    for start in range(largest.size, Z.size, largest.size):
        z = Z[start:]
        for i in range(largest.size):
            largest[i] = z[i] if z[i] > largest[i] else largest[i]
    for start in range(0, Z.size, largest.size):
        z = Z[start:]
        for i in range(largest.size):
            z[i] -= largest[i]


@inner
def _sum_of_logarithms(sums: Vector) -> float:
    """Each is at most the number of classes, so the product of a few cannot overflow."""
    total = 0.0
    for start in range(0, sums.size, 32):
        product = 1.0
        for factor in sums[start : start + 32]:
            product *= factor
        total += math.log(product)
    return total
