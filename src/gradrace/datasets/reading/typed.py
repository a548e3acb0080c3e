"""Sources that declare their columns' names and types, so that no layout has to be found."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import arff
import numpy as np
import pandas as pd
import pyarrow as pa

from gradrace.datasets.limits import check_cells
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import either, listed
from gradrace.datasets.table import Table, named, numbered
from gradrace.errors import InputError

ARFF_TYPE = r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+"""


@contextmanager
def readable(kind: str) -> Iterator[None]:
    """Around a library that reads a format. On damaged bytes, these raise errors of any type."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"This is not a readable {kind} file ({str(error)[:200]}). "
            "Copy it again, or save the table as CSV, xlsx or Parquet."
        ) from error


def read_frame(frame: pd.DataFrame) -> Table:
    check_cells(*frame.shape)
    columns = [_from_series(column) for _, column in frame.items()]
    return replace(named(numbered(columns), frame.columns), frame=frame)


def _from_series(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column.to_numpy("float64", na_value=np.nan))
    try:
        # An object column may mix numbers and words, which only text can hold.
        text = pa.array(column.astype("string"))
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {column.name!r} is neither numbers nor text: {error}") from error
    return text.dictionary_encode() if column.dtype == "category" else text


def read_parquet(raw: bytes) -> Table:
    import pyarrow.parquet as pq

    with readable("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(raw))
        check_cells(file.metadata.num_rows, file.metadata.num_columns)
        return read_frame(file.read().to_pandas())  # which takes a saved index out of the columns


def read_arff(text: str) -> Table:
    """A nominal attribute is categories, also where its values are digits."""
    # The library refuses dates, and would round an integer attribute, which Weka does not.
    text = re.sub(ARFF_TYPE + r"date\b[^\r\n]*", r"@attribute \1 string", text)
    text = re.sub(ARFF_TYPE + r"integer\b", r"@attribute \1 numeric", text)
    check_cells(text.count("\n"), len(re.findall(ARFF_TYPE, text)))
    with readable("ARFF"):
        try:
            content = arff.load(io.StringIO(text, newline=None))
        except arff.ArffException as error:  # it fails to print a message that has a % in it
            raise ValueError(str(error.message).replace("%d", str(error.line))) from None
    kinds = dict(content["attributes"])
    nominal = {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    return read_frame(pd.DataFrame(content["data"], columns=list(kinds)).astype(nominal))


def read_npz(raw: bytes, label: object) -> Table:
    """A matrix with a vector of labels, a matrix that has the label too, or a vector a column."""
    with readable("npz"), np.load(io.BytesIO(raw), allow_pickle=False) as archive:
        arrays = {name: np.squeeze(array) for name, array in archive.items()}
    if {"format", "shape", "data"} <= set(arrays):
        raise InputError(
            "This is a matrix from scipy.sparse.save_npz, which holds no labels. Save both "
            "with sklearn.datasets.dump_svmlight_file(X, y, path), or pass X and y in Python."
        )
    columns = [(name, array) for name, array in arrays.items() if array.ndim == 1]
    matrices = [array for array in arrays.values() if array.ndim > 1]
    if [matrix.ndim for matrix in matrices] == [2]:
        # Of the vectors beside a matrix, one is the label. The others are never features.
        wanted = ("y", "label", "labels", "target") if label is None else (folded(label),)
        chosen = [(name, array) for name, array in columns if folded(name) in wanted] or columns
        if len(chosen) > 1:
            keys = either(as_typed("label", name) for name, _ in chosen)
            raise InputError(f"Several arrays could be the label. Give {keys}.")
        X = matrices.pop()
        columns = [*zip(DefaultNames(X.shape[1]), X.T, strict=True), *chosen]
    if matrices or len({len(array) for _, array in columns}) != 1:
        shapes = listed(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"The arrays are {shapes}. Save one matrix: numpy.savez(path, X=X, y=y).")
    with readable("npz"):
        return read_frame(pd.concat([pd.Series(a, name=name) for name, a in columns], axis=1))
