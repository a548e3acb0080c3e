"""A problem's rows, dense or sparse, in the one form that compiled code takes."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from gradrace.compile.jit import jitable, prefetch
from gradrace.core.arrays import Integers, Matrix, Rows, Vector

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Features: TypeAlias = "Matrix | csr_array"
CACHED = 2**16  # entries of X that stay in the processor's cache
AHEAD = 16  # rows that are asked for before they are needed
NO_PANELS = np.empty((0, 0, 0))


class Data(NamedTuple):
    """Nothing is copied for a batch: a kernel gets this, and the numbers of the batch's rows."""

    X: Matrix  # it has no rows if the data is sparse
    y: Vector
    every: Rows  # 0, 1, 2, …
    # Sparse row i has values[starts[i]:starts[i + 1]], in the same stretch of `columns`.
    values: Vector
    columns: NDArray[np.uint32]
    starts: Integers
    # What some kernels ask for:
    panels: Matrix = NO_PANELS  # X, laid out for the full batch
    widths: Integers = np.empty(0, np.int64)  # of a network's layers
    intercept: bool = False  # whether to act as if X had a further column of ones


def data_of(X: Features, y: Vector) -> Data:
    every = np.arange(len(y), dtype=np.int32)
    if isinstance(X, np.ndarray):
        return Data(X, y, every, np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64))
    columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
    return Data(np.empty((0, X.shape[1])), y, every, X.data, columns, X.indptr.astype(np.int64))


DATA = typeof(data_of(np.empty((0, 0)), np.empty(0)))


@jitable(_nrt=False, forceinline=True)
def are_in_order(data: Data, rows: Rows) -> bool:
    """Whether the rows are a stretch of `every`, as the full batch's are."""
    return bool(rows.ctypes.data == data.every[rows[0] :].ctypes.data)


@jitable()
def gathered(data: Data, rows: Rows) -> tuple[Matrix, Vector]:
    """These rows of dense data, and their labels. Rows in order are not copied."""
    if are_in_order(data, rows):
        return data.X[rows[0] : rows[-1] + 1], data.y[rows[0] : rows[-1] + 1]
    return data.X[rows], data.y[rows]


@jitable(_nrt=False, forceinline=True)
def copy_labels(data: Data, rows: Rows, y: Vector) -> None:
    if are_in_order(data, rows):
        stretch = data.y[rows[0] :]
        for i in range(rows.size):  # which vectorizes, unlike the loop below
            y[i] = stretch[i]
    else:
        for i in range(rows.size):
            y[i] = data.y[rows[i]]


@jitable(_nrt=False, forceinline=True)
def ask_for(data: Data, row: int) -> None:
    """Start to fetch a row of large, dense data. Waiting for each would take most of the time."""
    if data.X.size > CACHED:
        d = data.X.shape[1]
        for j in range(0, min(d, 64) + 7, 8):  # the processor follows a longer row by itself
            prefetch(data.X, row * d + min(j, d - 1))
