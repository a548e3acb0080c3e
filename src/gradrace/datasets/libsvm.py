"""LIBSVM files. They hold a matrix, not a table, and are used unscaled as published results are."""

import io
import re

import numpy as np

from gradrace.datasets import audit, labels, matrix
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.options import Options
from gradrace.datasets.reading.typed import readable
from gradrace.datasets.tally import tally_of
from gradrace.errors import InputError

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
    is_whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    rows, width = sparse.shape
    tally = tally_of("y", values.astype(np.int64) if is_whole else values, np.arange(1, rows + 1))
    encoded = labels.of_file(tally, options.positive, asks=False)

    X = matrix.with_bias(sparse)
    train, test = matrix.split(rows, options.test_size)
    lines = [
        f"Rows: {rows:,} read as LIBSVM, with {sparse.nnz:,} entries.",
        encoded.line,
        audit.shapes(train, test, width + 1, "sparse and unscaled"),
    ]
    return Dataset(
        name=name,
        X=X[train],
        y=encoded.y[train],
        X_test=X[test],
        y_test=encoded.y[test],
        columns=DefaultNames(width + 1, has_bias=True),
        audit={"lines": lines},
        classes=encoded.classes,
        label=encoded.label,
    )
