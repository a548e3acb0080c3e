"""The kernel of any linear model: a loss of the scores, on a layout of X, a block at a time."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from gradrace.core.arrays import Matrix, Rows, Vector
from gradrace.core.data import Data, copy_labels
from gradrace.core.inplace import clear
from gradrace.core.kernel import Kernel
from gradrace.models.kernels.layouts import BLOCK, DENSE, SPARSE, TILED, Layout
from gradrace.models.kernels.matrices import padded
from gradrace.models.kernels.products import inner

CACHED = 2**15  # cells that stay in the cache from the scores to the gradient
TILED_BLOCK = 64  # rows


class Loss(NamedTuple):
    """Z and P have a padded row for each output, with a number for each label in y."""

    # (Z, y, P, with_loss, with_slopes) → the summed loss. It turns the scores Z into the loss's
    # derivatives by them, and leaves in P what `curvature` needs.
    slopes: Callable[[Vector, Vector, Vector, bool, bool], float]
    # (P, j, k, c) → a sign, and in c each row's second derivative by outputs j and k, without it.
    curvature: Callable[[Vector, int, int, Vector], float]


def linear_kernel(loss: Loss, columns: int, outputs: int, is_sparse: bool) -> Kernel:
    layout = SPARSE if is_sparse else DENSE if outputs == 1 else TILED
    room = 0 if is_sparse else padded(columns + 1)  # most of it is touched only for a Hessian
    scratch = BLOCK * (2 + 3 * outputs + room)
    return Kernel(_function(loss, layout), has_hessian=True, has_hvp=True, scratch=scratch)


@functools.cache
def _function(loss: Loss, layout: Layout) -> Callable[..., float]:
    slopes, curvature = loss
    add_scores, add_gradient, add_curvature = layout
    most_rows = TILED_BLOCK if layout is TILED else BLOCK

    def linear(
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        total, width = 0.0, data.X.shape[1] + data.intercept
        outputs, size = 1 if w.size == width else w.size // width, most_rows
        if width * size > CACHED and len(data.X) and not (data.panels.size or H.size):
            size = 8 * max(outputs, CACHED // (8 * width))
        size = min(size, most_rows)
        for start in range(0, rows.size, size):
            block = rows[start : start + size]
            n, stride = block.size, padded(block.size)
            y, c, Z, P, change, room = _parts(scratch, n, outputs)
            copy_labels(data, block, y)
            clear(Z)
            add_scores(data, block, w, Z, room)
            total += slopes(Z, y, P, with_loss, g.size + H.size > 0)
            if v.size:
                clear(change)
                add_scores(data, block, v, change, room)
                clear(Z)
                for j in range(outputs):
                    for k in range(outputs):
                        sign = curvature(P, j, k, c)
                        _add_product(sign, c, change[k * stride :], Z[j * stride :])
            if g.size:
                add_gradient(data, block, Z, g, room)
            for j in range(outputs if H.size else 0):
                for k in range(j, outputs):
                    sign = curvature(P, j, k, c)
                    add_curvature(data, block, c, sign, H, (j * width, k * width), room)
        _mirror(H, width)
        return total

    return linear


@inner
def _parts(scratch: Vector, n: int, outputs: int) -> tuple[Vector, ...]:
    """Two vectors, three matrices with a padded row for each output, and the rest."""
    stride = padded(n)
    size, rest = outputs * stride, scratch[2 * stride :]
    matrices = rest[:size], rest[size : 2 * size], rest[2 * size : 3 * size]
    return (scratch[:n], scratch[stride : stride + n], *matrices, rest[3 * size :])


@inner
def _add_product(sign: float, a: Vector, b: Vector, out: Vector) -> None:
    for i in range(a.size):
        out[i] += sign * a[i] * b[i]


@inner
def _mirror(H: Matrix, width: int) -> None:
    """Each square of `width` is symmetric, as the whole is, so only upper triangles are filled."""
    for top in range(0, len(H), width):
        for left in range(top + width, len(H), width):
            for i in range(width):
                for j in range(i):
                    H[top + i, left + j] = H[top + j, left + i]
    for i in range(len(H)):
        for j in range(i):
            H[i, j] = H[j, i]
