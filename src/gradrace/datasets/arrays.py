"""A dataset from arrays that the caller has already prepared."""

from typing import Any

from gradrace.datasets.dataset import Dataset
from gradrace.datasets.labels import encode_labels
from gradrace.datasets.matrix import USE_LOAD, as_array, as_matrix
from gradrace.datasets.phrases import counted, default_names, listed, shown
from gradrace.errors import InputError


def from_arrays(X: object, y: object) -> Dataset:
    """X as given: no scaling, bias or split. C-ordered float64 is neither copied nor scanned."""
    matrix = as_matrix(X)
    rows, width = matrix.shape
    labels = as_array(y, "y")
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"X has {counted(rows, 'row')}, but y has shape {labels.shape}. Give one label per row."
        )
    require_same_index(X, y)
    remedy = f"Make two classes, as in y > 0, or give positive= to {USE_LOAD}."
    target, classes = encode_labels(labels.ravel(), None, "y", remedy)
    names = tuple(map(str, getattr(X, "columns", ())))
    lines = [f"{counted(rows, 'row')} × {counted(width, 'column')}, used as given."]
    if classes != (0, 1):
        mapping = (f"{shown(label)} as {number}" for number, label in enumerate(classes))
        lines.append(f"Label: {listed(mapping)}.")
    return Dataset(
        name="your data",
        X=matrix,
        y=target,
        X_test=matrix[:0],
        y_test=target[:0],
        columns=names or default_names(width),
        audit={"lines": lines},
        classes=classes,
    )


def require_same_index(X: Any, y: Any) -> None:
    """Rows are paired by position, which pandas objects with different indexes would contradict."""
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        raise InputError(
            "X and y have different indexes, so it is unclear which label belongs to which row. "
            "Pass y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )
