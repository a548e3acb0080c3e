"""A dataset from arrays that the caller has already prepared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.dataset import Dataset
from gradrace.datasets.labels import positives
from gradrace.datasets.phrases import counted, listed, shown
from gradrace.errors import InputError

USE_LOAD = "gradrace.load(frame, label=...)"


def from_arrays(X: object, y: object) -> Dataset:
    """X as given: no scaling, bias or split. C-ordered float64 is neither copied nor scanned."""
    matrix = _matrix(X)
    rows, width = matrix.shape
    require_same_index(X, y)
    target, mapping = _target(_vector(y, rows))
    columns = tuple(map(str, getattr(X, "columns", ()))) or tuple(f"x{j + 1}" for j in range(width))
    lines = [f"{counted(rows, 'row')} × {counted(width, 'column')}, used as given.", *mapping]
    return Dataset("your data", matrix, target, matrix[:0], target[:0], columns, {"lines": lines})


def require_same_index(X: object, y: object) -> None:
    """Rows are paired by position, which pandas objects with other indexes would contradict."""
    ours: Any = getattr(X, "index", None)
    theirs: Any = getattr(y, "index", None)
    if not (hasattr(ours, "equals") and hasattr(theirs, "equals")) or ours.equals(theirs):
        return
    raise InputError(
        "X and y have different indexes, so it is unclear which label belongs to which row. "
        "Pass y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
    )


def _array(value: object, name: str) -> NDArray[Any]:
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is sparse, and gradrace takes dense data. Pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"{name} has masked values. Fill them in or remove their rows.")
    try:
        return np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array with rows of one length: {error}") from error


def _matrix(X: object) -> NDArray[np.float64]:
    array = _array(X, "X")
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


def _vector(y: object, rows: int) -> NDArray[Any]:
    array = _array(y, "y")
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"X has {counted(rows, 'row')}, but y has shape {array.shape}. Give one label per row."
        )
    return array.ravel()


def _target(y: NDArray[Any]) -> tuple[NDArray[np.float64], list[str]]:
    """The labels as 0 and 1, and a line on the mapping where one was needed."""
    if y.dtype.kind in "biuf":
        zeros, ones = np.count_nonzero(y == 0), np.count_nonzero(y == 1)
        if zeros and ones and zeros + ones == len(y):
            return y.astype(np.float64, copy=False), []
    import pandas as pd

    codes, distinct = pd.factorize(y)
    if codes.min() < 0:
        raise InputError(f"y is missing (NaN) at index {codes.argmin()}. Remove unlabelled rows.")
    values = distinct.tolist()
    remedy = f"Make two classes, as in y > 0, or give positive= to {USE_LOAD}."
    flags = positives(values, None, "y", remedy)
    mapping = sorted(zip(flags, map(shown, values), strict=True))
    line = f"Label: {listed(f'{value} as {flag:d}' for flag, value in mapping)}."
    return np.array(flags, dtype=np.float64)[codes], [line]
