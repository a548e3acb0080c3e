"""What is done to any matrix: taking it in, the split, the scaling and the bias.

scikit-learn and SciPy are slow to import, so only the functions that call them import them.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gradrace.errors import InputError, require_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Matrix: TypeAlias = "Floats | csr_array"
BLOCK_CELLS = 2**18  # a block of rows this large stays in the cache, and its copies cost little


def is_sparse(X: object) -> bool:
    return hasattr(X, "tocsr")


def as_array(value: object, name: str) -> NDArray[Any]:
    if is_sparse(value):
        raise InputError(f"{name} is sparse. Pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"{name} has masked values. Fill them in or remove their rows.")
    try:
        return np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array with rows of one length: {error}") from error


def as_matrix(X: Any) -> Matrix:
    array = X if is_sparse(X) else as_array(X, "X")
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(
            f"X has shape {array.shape}. It needs a row per sample and a column per feature, "
            "at least one of each. For a single feature, pass X.reshape(-1, 1)."
        )
    if is_sparse(array) and array.dtype.kind in "biuf":
        return as_csr(array)
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.ascontiguousarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must hold real numbers only ({error}). For text columns and gaps, use "
            "gradrace.load(frame, label=...)."
        ) from error


def as_csr(X: Any) -> "csr_array":
    """With sorted indices and no duplicates. It shares X's arrays where they need no change."""
    from scipy.sparse import csr_array

    try:
        # Compiled code, SciPy's conversions too, would follow a bad index out of bounds.
        if hasattr(X, "check_format"):
            type(X)(X).check_format()  # on a view, since the check may replace the arrays
        given = csr_array(X)
    except ValueError as error:
        raise InputError(
            f"The indices of the sparse matrix X do not fit its shape {X.shape} ({error}). "
            "Count them from 0, or give a shape that holds them."
        ) from error
    index = np.int32 if max(given.nnz, *given.shape) < 2**31 else np.int64
    data = np.ascontiguousarray(given.data, np.float64)
    indices, indptr = (np.ascontiguousarray(part, index) for part in (given.indices, given.indptr))
    rows = csr_array((data, indices, indptr), given.shape)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def dense(X: Matrix) -> Floats:
    if isinstance(X, np.ndarray):
        return X
    rows, width = X.shape
    what = f"This model takes dense rows, and {rows:,} rows × {width:,} columns"
    require_memory(8 * rows * width, what, "Choose a linear model, or use less of the data.")
    return np.asarray(X.toarray())


def require_finite(X: Matrix) -> None:
    values = X if isinstance(X, np.ndarray) else X.data
    if np.isfinite(values.min(initial=0)) and np.isfinite(values.max(initial=0)):
        return
    first = np.isfinite(values).argmin()
    if isinstance(X, np.ndarray):
        row, column = np.unravel_index(first, X.shape)
    else:
        row, column = np.searchsorted(X.indptr, first, "right") - 1, X.indices[first]
    raise InputError(
        f"X[{row}, {column}] is {values.flat[first]}. Drop or fill such cells, "
        "or let gradrace.load(frame) do it."
    )


def split(count: int, test_size: float) -> tuple[Rows, Rows]:
    """The training rows and the test rows. With no test rows, the order is kept."""
    rows = np.arange(count)
    if not test_size:
        return rows, rows[:0]
    if math.ceil(test_size * count) == count:
        raise InputError(f"test_size={test_size} leaves no rows to train on. Lower test_size.")
    from sklearn.model_selection import train_test_split

    train, test = train_test_split(rows, test_size=float(test_size), random_state=42)
    return train, test


def fit_scaler(X: Floats) -> tuple[Floats, Floats]:
    """The mean and the scale of each column. Those of the bias, which is last, leave it alone."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler()
    for rows in blocks(*X.shape):
        scaler.partial_fit(X[rows])
    # The scaler only shifts a constant column, by a mean that may be off by rounding. What is
    # left must be exactly zero, or Newton's method would take it for a second bias.
    is_constant = scaler.scale_ != np.sqrt(scaler.var_)
    mean = np.where(is_constant, X[0], scaler.mean_)
    mean[-1] = 0
    return mean, scaler.scale_


def with_bias(X: Matrix) -> Matrix:
    ones = np.ones((X.shape[0], 1))
    if isinstance(X, np.ndarray):
        return np.column_stack([X, ones])
    from scipy.sparse import csr_array, hstack

    return as_csr(hstack([X, csr_array(ones)], format="csr"))


def blocks(rows: int, columns: int) -> Iterator[slice]:
    size = max(1024, BLOCK_CELLS // columns)
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))
