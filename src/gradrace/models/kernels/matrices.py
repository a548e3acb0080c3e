"""Products of small matrices, on which BLAS would spend much of its time getting ready.

A matrix is a flat array. In working memory, each of its rows is padded to whole vectors, and
nothing depends on what the padding holds.
"""

from gradrace.compile.jit import jitable
from gradrace.compile.simd import HEIGHT, SQUARE, WIDTH, flip, tile
from gradrace.core.arrays import Rows, Vector
from gradrace.core.data import AHEAD, Data, ask_for

shared = jitable(_nrt=False, forceinline=False)  # not inlined, so that it is compiled once


@jitable(_nrt=False, forceinline=True)
def padded(size: int) -> int:
    return size + -size % WIDTH


@shared
def add_product(
    shape: tuple[int, int, int],
    A: Vector,
    a_strides: tuple[int, int],
    B: Vector,
    C: Vector,
    c_stride: int,
) -> None:
    """C += A B, where A is m × k, and B is k × n and padded. `shape` is (m, k, n)."""
    (m, k, n), (a_row, a_column), b_row = shape, a_strides, padded(shape[2])
    i = 0
    for left in range((m + HEIGHT - 1) // HEIGHT, 0, -1):  # a low tile is slow, so all are alike
        height, rows = (m - i) // left, A[i * a_row :]
        for j in range(0, n, WIDTH):
            target = C[i * c_stride + j :]
            tile(
                height, min(WIDTH, n - j), k, rows, a_row, a_column, B[j:], b_row, target, c_stride
            )
        i += height


@shared
def transpose(A: Vector, rows: int, columns: int, B: Vector) -> None:
    """B = Aᵀ. Both are padded, below as well."""
    a_row, b_row = padded(columns), padded(rows)
    for j in range(0, columns, SQUARE):
        for i in range(0, b_row, SQUARE):
            flip(A[i * a_row + j :], a_row, B[j * b_row + i :], b_row)


@shared
def gather(data: Data, rows: Rows, A: Vector) -> None:
    """Copy these rows of X, with any intercept's ones, into the padded A."""
    columns = data.X.shape[1]
    stride = padded(columns + data.intercept)
    for i in range(rows.size):
        if i + AHEAD < rows.size:
            ask_for(data, rows[i + AHEAD])
        source, target = data.X[rows[i]], A[i * stride :]
        for j in range(columns):
            target[j] = source[j]
        if data.intercept:
            target[columns] = 1.0
