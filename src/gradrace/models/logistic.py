"""Logistic regression: loss, gradient and Hessian in one pass over cache-sized blocks of rows."""

import math
from dataclasses import dataclass

import numpy as np

from gradrace.compile.lapack import AS_IS, LOWER, dsyrk
from gradrace.core.arrays import Matrix, Vector, aligned
from gradrace.core.kernel import Kernel
from gradrace.core.optimum import Optimum
from gradrace.models.kernels.exp import exp_negative
from gradrace.models.kernels.products import add_combination, add_dots, inner, total
from gradrace.models.linear import LinearModel
from gradrace.models.optimum.newton import solve_exactly

BLOCK = 256  # rows; a product of this many factors below 2 cannot overflow
CACHED = 2**15  # cells that stay in the cache from the scores to the gradient


@dataclass(frozen=True, eq=False)
class Logistic(LinearModel):
    """The mean of log(1 + exp(−s x·w)), where s is 1 for the label 1, and −1 for the label 0."""

    exposes_bad_cells = True

    @property
    def kernel(self) -> Kernel:
        # Only a Hessian touches more than the start of the scratch. It has room for an intercept.
        scratch = (3 + self.size) * BLOCK
        return Kernel(logistic, has_hessian=True, scratch=scratch, lay_out=transposed_panels)

    def optimum(self, l2: float) -> Optimum | None:
        if self.lacks("hessian"):
            return None
        return solve_exactly(self, self.penalty(l2), separated(len(self.y)))[0]

    def classify(self, w: Vector) -> Vector:
        return (self.X @ w > 0).astype(np.float64)


def separated(rows: int) -> float:
    """A loss below this proves the classes separable, since one misplaced row would cost ln 2."""
    return math.log(2) / rows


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
    """The kernel. If `w` has one weight more than X has columns, that is an intercept."""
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
            add_combination(panels[start // BLOCK], w[:columns], z)
        else:
            add_dots(rows, w[:columns], z)
        for i in range(z.size):
            z[i] *= 1 - 2 * labels[i]  # now positive where the row is misclassified
            e[i] = exp_negative(-abs(z[i]))
        if with_loss:
            loss += _softplus_sum(z, e)
        if g.size:
            for i in range(z.size):
                z[i] = (1 - 2 * labels[i]) * (1.0 if z[i] > 0 else e[i]) / (1 + e[i])  # σ − y
            if panels.size:
                add_dots(panels[start // BLOCK], z, g[:columns])
            else:
                add_combination(rows, z, g[:columns])
            if g.size > columns:
                g[columns] += total(z)
        if H.size:
            _add_curvature(rows, e, scratch[2 * BLOCK :], H)
    for i in range(len(H)):  # only the upper triangle was computed
        for j in range(i):
            H[i, j] = H[j, i]
    return loss


def transposed_panels(X: Matrix) -> Matrix | None:
    """Each block of X transposed, since short rows vectorize badly. None if not worth the copy."""
    n, d = X.shape
    if n < 2 * d or X.nbytes > 2**20:
        return None
    padded = np.zeros((n + -n % BLOCK, d))
    padded[:n] = X
    panels = aligned(padded.size).reshape(-1, d, BLOCK)
    panels[:] = padded.reshape(-1, BLOCK, d).transpose(0, 2, 1)
    return panels


@inner
def _softplus_sum(z: Vector, e: Vector) -> float:
    """Σ log(1 + exp(z)), given e = exp(−|z|), with one logarithm in place of one per row."""
    linear, product = 0.0, 1.0
    for i in range(z.size):
        linear += z[i] if z[i] > 0 else 0.0 * z[i]  # so that any infinite score shows
        product *= 1 + e[i]
    if product > 1.1:
        return linear + math.log(product)
    for i in range(z.size):  # a product this close to 1 has lost the small terms' digits
        linear += math.log1p(e[i])
    return linear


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
