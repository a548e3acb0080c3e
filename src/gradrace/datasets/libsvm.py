"""LIBSVM files. They hold a matrix, not a table, and are used unscaled as published results are."""

import io
import re

import numpy as np

from gradrace.datasets import audit, labels, matrix
from gradrace.datasets.columns import Column
from gradrace.datasets.dataset import Audit, Dataset
from gradrace.datasets.options import Options
from gradrace.datasets.phrases import default_names
from gradrace.datasets.preparation import AsGiven
from gradrace.datasets.table import SMALLER
from gradrace.errors import InputError, require_memory

# Comments and rows of zeros, and then a label that an index:value pair follows.
START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*+(?:#.*+|[-+.\d]++[ \t\r]*+|\r)?\n)*+"
    rb"[ \t]*[-+.,\deE]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[-+.\deE]+(?:[ \t]+\d+:|[ \t]*(?:[#\r\n]|$))"
)


def is_libsvm(raw: bytes) -> bool:
    return bool(START.match(raw))


def load_libsvm(name: str, raw: bytes, options: Options) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    if unusable := [key for key in options.changed if key in ("label", "drop", "gaps")]:
        raise InputError(f"A LIBSVM file takes no {unusable[0]}. Leave that unset.")
    try:
        sparse, values = load_svmlight_file(io.BytesIO(raw.removeprefix(b"\xef\xbb\xbf")))
    except (OverflowError, ValueError) as error:
        raise InputError(
            f"This is not a readable LIBSVM file ({error}). "
            "Each line needs one label, then index:value pairs with rising indices."
        ) from error
    if not (np.isfinite(sparse.data).all() and np.isfinite(values).all()):
        raise InputError("This LIBSVM file holds nan or inf. Mend or remove those lines.")
    distinct, position = np.unique(values, return_inverse=True)
    spelled = [int(value) if value.is_integer() else value for value in distinct.tolist()]
    remedy = labels.offer_positive(spelled)
    numbers = labels.class_numbers(spelled, options.positive, "The label", remedy)
    y = np.array(numbers, dtype=np.float64)[position]

    rows, width = sparse.shape
    # The matrix is copied once, and each column has a name.
    require_memory((16 * rows + 100) * width, f"{rows:,} rows × {width:,} columns", SMALLER)
    train, test = matrix.split(rows, options.test_size)
    read = f"Rows: {rows:,} read as LIBSVM, with {sparse.nnz:,} entries."
    return Dataset(
        name=name,
        X=matrix.with_bias(sparse[train].toarray()),
        y=y[train],
        X_test=matrix.with_bias(sparse[test].toarray()),
        y_test=y[test],
        columns=(*default_names(width), "bias"),
        audit=audit.merged(
            Audit(rows_read=rows, rows_kept=rows, lines=[read]),
            audit.label(Column("y", values), y),
            audit.shapes(len(train), len(test), width + 1, scale_on=None),
        ),
        classes=labels.class_labels(spelled, numbers),
        preparation=AsGiven(bias=True),
    )
