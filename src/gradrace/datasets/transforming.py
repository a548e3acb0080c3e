"""Prepare new rows as the training rows were."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gradrace.datasets import matrix
from gradrace.datasets.columns import read_categories
from gradrace.datasets.features import Column, Feature, Preparation, encode
from gradrace.datasets.matrix import Floats, Matrix
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.numeric import read_numbers
from gradrace.datasets.phrases import counted, listed
from gradrace.datasets.reading.typed import read_frame
from gradrace.datasets.table import Table, named
from gradrace.errors import InputError


def prepared(rows: Any, preparation: Preparation) -> Floats:
    try:
        frame = pd.DataFrame(rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be a DataFrame or a list of rows: {error}") from error
    table = read_frame(frame)
    # The columns 0, 1, 2 are places, unless they are a DataFrame's and training had those names.
    is_known = {feature.name for feature in preparation.features} <= set(map(str, frame))
    is_numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if is_numbered and not (is_known and isinstance(rows, pd.DataFrame)):
        _require_raw(frame, preparation)
        table = named(table, _header(frame.shape[1], preparation))
    _require_columns([f.name for f in preparation.features if not table.find(f.name)])
    columns = [_read(table, feature, preparation) for feature in preparation.features]
    X = encode(preparation.features, columns, np.arange(len(frame)))
    return (X - preparation.mean) / preparation.scale


def as_given(rows: object, columns: Sequence[str], is_sparse: bool) -> Matrix:
    """Rows for a matrix with these columns, which had no names but a bias's, or the user's own."""
    adds_bias = columns == DefaultNames(len(columns), has_bias=True)
    if isinstance(rows, pd.DataFrame) and not adds_bias and columns != DefaultNames(len(columns)):
        frame = rows.rename(columns=str)
        _require_columns([name for name in columns if name not in frame])
        rows = frame if tuple(frame) == columns else frame[list(columns)]
    X = matrix.as_matrix(rows)
    matrix.require_finite(X)
    if X.shape[1] not in (len(columns), width := len(columns) - adds_bias):
        raise InputError(
            f"The rows have {counted(X.shape[1], 'column')}, and training had {width:,}."
        )
    X = matrix.as_csr(X) if is_sparse else matrix.dense(X)
    return X if X.shape[1] == len(columns) else matrix.with_bias(X)


def _require_raw(frame: pd.DataFrame, preparation: Preparation) -> None:
    """Prepared rows have a bias where raw ones have a label, and would be scaled twice."""
    if frame.shape[1] == len(preparation.mean) and set(frame.iloc[:, -1]) == {1}:
        raise InputError(
            "These rows end in a column of ones, so they may be prepared already. Give raw rows "
            "as a DataFrame with the table's column names, or data.X_test itself."
        )


def _header(width: int, preparation: Preparation) -> list[str]:
    """The names for rows that have none."""
    unlabelled = [name for name in preparation.header if name != preparation.label]
    if width not in (len(unlabelled), len(preparation.header)):
        raise InputError(
            f"Rows without column names need the table's {len(unlabelled):,} columns, with or "
            f"without the label, and these have {width:,}: {listed(unlabelled, 15)}."
        )
    return unlabelled if width == len(unlabelled) else preparation.header


def _require_columns(absent: list[str]) -> None:
    if absent:
        raise InputError(f"The rows lack columns that training had: {listed(absent, 15)}.")


def _read(table: Table, feature: Feature, preparation: Preparation) -> Column:
    name, gaps = table.require(feature.name, "training"), preparation.gaps
    if feature.levels:
        column = read_categories(table, name, gaps, na_is_level="NA" in feature.levels)
    else:
        column = read_numbers(table, name, gaps, feature.notation)
    if column.is_gap.any() and not preparation.imputes:
        raise InputError(
            f"Column {name!r} has a gap in row {table.rows[column.is_gap.argmax()]}, and training "
            'left such rows out. Leave them out here too, or load the data with missing="impute".'
        )
    return column
