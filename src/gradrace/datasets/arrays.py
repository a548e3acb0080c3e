"""A dataset from arrays that the caller has already prepared."""

from typing import Any

from gradrace.datasets.dataset import Dataset
from gradrace.datasets.labels import of_array
from gradrace.datasets.matrix import as_array, as_matrix, is_sparse
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.phrases import counted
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
    encoded = of_array(labels.ravel())
    names = tuple(map(str, getattr(X, "columns", ())))
    entries = f" with {matrix.size:,} entries" if is_sparse(matrix) else ""
    lines = [f"{counted(rows, 'row')} × {counted(width, 'column')}{entries}, used as given."]
    if encoded.classes != (0, 1):
        lines.append(encoded.line)
    return Dataset(
        name="your data",
        X=matrix,
        y=encoded.y,
        X_test=matrix[:0],
        y_test=encoded.y[:0],
        columns=names or DefaultNames(width),
        audit={"lines": lines},
        classes=encoded.classes,
        label=encoded.label,
    )


def require_same_index(X: Any, y: Any) -> None:
    """Rows are paired by position, which pandas objects with different indexes would contradict."""
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        raise InputError(
            "X and y have different indexes, so it is unclear which label belongs to which row. "
            "Pass y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )
