"""LIBSVM files. They hold a matrix, not a table, and are used unscaled as published results are."""

import io
import re

import numpy as np
import pandas as pd

from gradrace.datasets import audit, matrix
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.features import Column
from gradrace.datasets.labels import encode_labels
from gradrace.datasets.options import Options
from gradrace.datasets.phrases import default_names
from gradrace.datasets.reading.typed import readable
from gradrace.datasets.table import SMALLER
from gradrace.errors import InputError, require_memory

# A label, or several, and then index:value pairs. One such line tells the format, so that a damaged
# line before it is refused, and not read as a table's.
LIBSVM = re.compile(
    rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
    rb"(?:[ \t]+(?:\d+|qid):[-+.\deE]+)+[ \t]*(?:#|\r|$)"
)


def load_libsvm(name: str, raw: bytes, options: Options) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    if unusable := [key for key in options.changed if key in ("label", "drop", "gaps")]:
        raise InputError(f"A LIBSVM file takes no {unusable[0]}. Leave that unset.")
    with readable("LIBSVM"):
        sparse, values = load_svmlight_file(io.BytesIO(raw.removeprefix(b"\xef\xbb\xbf")))
    if not (np.isfinite(sparse.data).all() and np.isfinite(values).all()):
        raise InputError("This LIBSVM file holds nan or inf. Mend or remove those lines.")
    y, classes = encode_labels(pd.to_numeric(values, downcast="integer"), options.positive, "y")

    rows, width = sparse.shape
    # The matrix is copied once, and each column has a name.
    require_memory((16 * rows + 100) * width, f"{rows:,} rows × {width:,} columns", SMALLER)
    train, test = matrix.split(rows, options.test_size)
    lines = [
        f"Rows: {rows:,} read as LIBSVM, with {sparse.nnz:,} entries.",
        audit.label(Column("y", values), y),
        audit.shapes(train, test, width + 1, "unscaled"),
    ]
    return Dataset(
        name=name,
        X=matrix.with_bias(sparse[train].toarray()),
        y=y[train],
        X_test=matrix.with_bias(sparse[test].toarray()),
        y_test=y[test],
        columns=(*default_names(width), "bias"),
        audit={"lines": lines},
        classes=classes,
    )
