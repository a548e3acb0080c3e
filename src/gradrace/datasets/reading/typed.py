"""Sources that declare their columns' names and types, so that no layout has to be found."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gradrace.datasets.matrix import check_cells
from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import default_names, either, listed, shown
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


def _from_series(column: pd.Series) -> pa.ChunkedArray:
    if column.dtype.kind in "iuf":
        return pa.chunked_array([column.to_numpy("float64", na_value=float("nan"))])
    try:
        # An object column may mix numbers and words, which only text can hold.
        text = pa.table({"text": column.astype("string")})["text"]
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {column.name!r} is neither numbers nor text: {error}") from error
    return text.dictionary_encode() if column.dtype == "category" else text


def read_parquet(raw: bytes) -> Table:
    import pyarrow.parquet as pq

    with readable("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(raw))
        check_cells(file.metadata.num_rows, file.metadata.num_columns)
        cells = file.read()
        cells.validate(full=True)
        # pandas stores a frame's index last, where it would be taken for the label.
        stored = (cells.schema.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in cells.column_names if name in stored]
        cells = cells.drop_columns(index)
    notes = [f"Left out the saved index {shown(name)}." for name in index]
    return named(numbered(cells.columns), cells.column_names).noting(*notes)


def read_arff(text: str) -> Table:
    """A nominal attribute is categories, also where its values are digits."""
    import arff

    # The library refuses dates, and would round an integer attribute, which Weka does not.
    text = re.sub(ARFF_TYPE + r"date\b[^\r\n]*", r"@attribute \1 string", text)
    text = re.sub(ARFF_TYPE + r"integer\b", r"@attribute \1 numeric", text)
    check_cells(text.count("\n"), len(re.findall(ARFF_TYPE, text)))
    columns = []
    with readable("ARFF"):
        try:
            content = arff.load(io.StringIO(text, newline=None))
        except arff.ArffException as error:  # it fails to print a message that has a % in it
            raise ValueError(str(error.message).replace("%d", str(error.line))) from None
        for j, (_, kind) in enumerate(content["attributes"]):
            cells = pa.chunked_array([[row[j] for row in content["data"]]])
            is_nominal = isinstance(kind, list)
            columns.append(cells.cast(pa.string()).dictionary_encode() if is_nominal else cells)
    return named(numbered(columns), [name for name, _ in content["attributes"]])


def read_npz(raw: bytes, label: object) -> Table:
    """A matrix with a vector of labels, a matrix that has the label too, or a vector a column."""
    with readable("npz"), np.load(io.BytesIO(raw), allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive.files):
            raise InputError(
                "This is a matrix from scipy.sparse.save_npz, which holds no labels. Save both "
                "with sklearn.datasets.dump_svmlight_file(X, y, path), or pass X and y in Python."
            )
        arrays = {name: np.squeeze(archive[name]) for name in archive.files}
        vectors = {name: array for name, array in arrays.items() if array.ndim == 1}
        matrices = [array for array in arrays.values() if array.ndim > 1]
        names, columns = list(vectors), list(vectors.values())
        if len(matrices) == 1 and matrices[0].ndim == 2:
            X, chosen = matrices.pop(), _label_vector(names, label)
            check_cells(*X.shape)
            names = [*default_names(X.shape[1]), *chosen]
            columns = [*X.T, *(vectors[name] for name in chosen)]
        if matrices or len({len(column) for column in columns}) != 1:
            shapes = listed(f"{name} {array.shape}" for name, array in arrays.items())
            raise InputError(
                f"The arrays are {shapes}. Save one matrix with a row per sample, and a label "
                "for each row: numpy.savez(path, X=X, y=y)."
            )
        native = [column.astype(column.dtype.newbyteorder("=")) for column in columns]
        return named(numbered([pa.chunked_array([column]) for column in native]), names)


def _label_vector(names: list[str], label: object) -> list[str]:
    """Of the vectors beside a matrix, the one that is the label. Others are never features."""
    wanted = ("y", "label", "labels", "target") if label is None else (folded(label),)
    chosen = [name for name in names if folded(name) in wanted] or names
    if len(chosen) > 1:
        keys = either(as_typed("label", name) for name in names)
        raise InputError(f"Several arrays could be the label. Give {keys}.")
    return chosen
