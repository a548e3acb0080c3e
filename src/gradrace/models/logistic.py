"""Logistic regression: loss, gradient and Hessian in one pass over cache-sized blocks of rows."""

import math

import numpy as np

from gradrace.compile.jit import SUMS, jitable
from gradrace.compile.lapack import AS_IS, LOWER, dsyrk
from gradrace.core.arrays import Matrix, Vector
from gradrace.models.kernels.exp import exp_negative

BLOCK = 256  # rows; a product of this many factors below 2 cannot overflow
CACHED = 2**15  # cells that stay in the cache from the scores to the gradient
inner = jitable(fastmath=SUMS, forceinline=True, _nrt=False)


def logistic(
    X: Matrix,
    panels: Matrix,
    y: Vector,
    scratch: Vector,
    w: Vector,
    g: Vector,
    H: Matrix,
    with_loss: bool,
) -> float:
    """Return the loss summed over rows, and add the sums for `g` and `H` unless they are empty.

    If `w` has one weight more than X has columns, that last one is an intercept.
    """
    loss, columns = 0.0, X.shape[1]
    intercept = w[columns] if w.size > columns else 0.0
    block = BLOCK
    if columns * BLOCK > CACHED and not (panels.size or H.size):
        block = 4 * max(1, CACHED // (4 * columns))
    for start in range(0, y.size, block):
        rows, labels = X[start : start + block], y[start : start + block]
        z, e = scratch[: len(rows)], scratch[BLOCK : BLOCK + len(rows)]
        for i in range(z.size):
            z[i] = intercept
        if panels.size:
            _add_combination(panels[start // BLOCK], w[:columns], z)
        else:
            _add_dots(rows, w[:columns], z)
        for i in range(z.size):
            z[i] *= 1 - 2 * labels[i]  # now positive where the row is misclassified
            e[i] = exp_negative(-abs(z[i]))
        if with_loss:
            loss += _softplus_sum(z, e)
        if g.size:
            for i in range(z.size):
                z[i] = (1 - 2 * labels[i]) * (1.0 if z[i] > 0 else e[i]) / (1 + e[i])  # σ − y
            if panels.size:
                _add_dots(panels[start // BLOCK], z, g[:columns])
            else:
                _add_combination(rows, z, g[:columns])
            if g.size > columns:
                g[columns] += _sum(z)
        if H.size:
            _add_curvature(rows, e, scratch[2 * BLOCK :], H)
    for i in range(len(H)):  # only the upper triangle was computed
        for j in range(i):
            H[i, j] = H[j, i]
    return loss


def scores(X: Matrix, w: Vector) -> Vector:
    """X w, with an intercept as in `logistic`."""
    columns = X.shape[1]
    return X @ w[:columns] + float(w[columns:].sum())


def with_ones(X: Matrix) -> Matrix:
    """A copy with a last column for the bias."""
    wider = np.ones((len(X), X.shape[1] + 1))
    wider[:, :-1] = X
    return wider


def new_scratch(columns: int) -> Vector:
    """Working memory. Only a Hessian touches more than the start of it."""
    return _aligned((2 + columns) * BLOCK)


def transposed_panels(X: Matrix) -> Matrix:
    """Each block of X transposed, since short rows vectorize badly. Empty if not worth the copy."""
    n, d = X.shape
    if n < 2 * d or X.nbytes > 2**20:
        return np.empty((0, 0, 0))
    padded = np.zeros((n + -n % BLOCK, d))
    padded[:n] = X
    panels = _aligned(padded.size).reshape(-1, d, BLOCK)
    panels[:] = padded.reshape(-1, BLOCK, d).transpose(0, 2, 1)
    return panels


def _aligned(size: int) -> Vector:
    """Starting on a cache line, so that no vector load straddles two."""
    room = np.empty(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size]


@inner
def _sum(x: Vector) -> float:
    total = 0.0
    for i in range(x.size):
        total += x[i]
    return total


@inner
def _softplus_sum(z: Vector, e: Vector) -> float:
    """Σ log(1 + exp(z)), given e = exp(−|z|), with one logarithm in place of one per row."""
    total, product = 0.0, 1.0
    for i in range(z.size):
        total += z[i] if z[i] > 0 else 0.0 * z[i]  # so that any infinite score shows
        product *= 1 + e[i]
    if product > 1.1:
        return total + math.log(product)
    for i in range(z.size):  # a product this close to 1 has lost the small terms' digits
        total += math.log1p(e[i])
    return total


@inner
def _add_dots(A: Matrix, x: Vector, out: Vector) -> None:
    """out += A x, four rows at a time."""
    fours = out.size - out.size % 4
    for i in range(0, fours, 4):
        a, b, c, d = A[i], A[i + 1], A[i + 2], A[i + 3]
        p = q = r = s = 0.0
        for j in range(x.size):
            p, q, r, s = p + a[j] * x[j], q + b[j] * x[j], r + c[j] * x[j], s + d[j] * x[j]
        out[i] += p
        out[i + 1] += q
        out[i + 2] += r
        out[i + 3] += s
    for i in range(fours, out.size):
        a, p = A[i], 0.0
        for j in range(x.size):
            p += a[j] * x[j]
        out[i] += p


@inner
def _add_combination(A: Matrix, x: Vector, out: Vector) -> None:
    """out += Aᵀ x, four rows at a time."""
    fours = x.size - x.size % 4
    for i in range(0, fours, 4):
        a, b, c, d = A[i], A[i + 1], A[i + 2], A[i + 3]
        p, q, r, s = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(out.size):
            out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(fours, x.size):
        a, p = A[i], x[i]
        for j in range(out.size):
            out[j] += p * a[j]


@inner
def _add_curvature(rows: Matrix, e: Vector, scaled: Vector, H: Matrix) -> None:
    """H += Xᵀ diag(σ(1 − σ)) X, as one symmetric product of scaled rows."""
    (n, columns), d = rows.shape, len(H)
    for i in range(n):
        e[i] = math.sqrt(e[i]) / (1 + e[i])
    for i in range(n):
        root, row, target = e[i], rows[i], scaled[i * d :]
        for j in range(columns):
            target[j] = root * row[j]
        if d > columns:
            target[columns] = root
    dsyrk((LOWER, AS_IS, d, n, 1.0, scaled, d, 1.0, H, d))
