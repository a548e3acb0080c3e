"""What is done to any matrix: taking it in, the split, the scaling and the bias.

scikit-learn takes over a second to import, so only the functions that call it import it.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.errors import InputError

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
USE_LOAD = "gradrace.load(frame, label=...)"
BLOCK_CELLS = 2**18  # a block of rows this large stays in the cache, and its copies cost little


def as_array(value: object, name: str) -> NDArray[Any]:
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is sparse, and gradrace takes dense data. Pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"{name} has masked values. Fill them in or remove their rows.")
    try:
        return np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array with rows of one length: {error}") from error


def as_matrix(X: object) -> Floats:
    array = as_array(X, "X")
    if array.ndim != 2 or array.size == 0:
        raise InputError(
            f"X has shape {array.shape}. It needs a row per sample and a column per feature, "
            "at least one of each. For a single feature, pass X.reshape(-1, 1)."
        )
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.ascontiguousarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must hold real numbers only ({error}). For text columns and gaps, use {USE_LOAD}."
        ) from error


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


def with_bias(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


def blocks(rows: int, columns: int) -> Iterator[slice]:
    size = max(1024, BLOCK_CELLS // columns)
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))
