"""Prepare new rows as the training rows were."""

from typing import Any

import numpy as np
import pandas as pd

from gradrace.datasets import matrix
from gradrace.datasets.columns import Column, read_categories, read_numbers
from gradrace.datasets.features import encode
from gradrace.datasets.matrix import Floats
from gradrace.datasets.phrases import counted, listed
from gradrace.datasets.preparation import AsGiven, Feature, Numbers, Preparation, Standardized
from gradrace.datasets.reading.typed import read_frame
from gradrace.datasets.table import Table, named
from gradrace.errors import InputError


def transform(rows: object, preparation: Preparation, columns: tuple[str, ...]) -> Floats:
    """`columns` are those of the training matrix."""
    if isinstance(preparation, AsGiven):
        return _as_given(rows, preparation, columns[:-1] if preparation.bias else columns)
    table = _table(rows, preparation)
    read = [_read(table, feature, preparation) for feature in preparation.features]
    X = encode(preparation.features, read, np.arange(len(table.rows)))
    matrix.standardize(X, preparation.mean, preparation.scale)
    return X


def _as_given(rows: object, preparation: AsGiven, names: tuple[str, ...]) -> Floats:
    if preparation.by_name and isinstance(rows, pd.DataFrame):
        given = tuple(map(str, rows.columns))
        _require_columns([name for name in names if name not in given])
        if given != names:
            rows = rows.iloc[:, [given.index(name) for name in names]]
    X = matrix.as_matrix(rows)
    if X.shape[1] != len(names):
        raise InputError(
            f"The rows have {counted(X.shape[1], 'column')}, and training had {len(names):,}."
        )
    if not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise InputError(f"X[{row}, {column}] is {X[row, column]}. Drop or fill such cells.")
    return matrix.with_bias(X) if preparation.bias else X


def _table(rows: Any, preparation: Standardized) -> Table:
    """The rows, under names that include each feature's."""
    try:
        frame = pd.DataFrame(rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be a DataFrame or a list of rows: {error}") from error
    table = read_frame(frame)
    absent = [feature.name for feature in preparation.features if not table.has(feature.name)]
    is_numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if is_numbered and (absent or not isinstance(rows, pd.DataFrame)):
        unlabelled = tuple(name for name in preparation.header if name != preparation.label)
        for header in (preparation.header, unlabelled):
            if len(header) == frame.shape[1]:
                return named(table, header)
        raise InputError(
            f"Rows without column names need the table's {len(unlabelled):,} columns, with or "
            f"without the label, and these have {frame.shape[1]:,}: {listed(unlabelled, 15)}."
        )
    _require_columns(absent)
    return table


def _require_columns(absent: list[str]) -> None:
    if absent:
        raise InputError(f"The rows lack columns that training had: {listed(absent, 15)}.")


def _read(table: Table, feature: Feature, preparation: Standardized) -> Column:
    name = table.find(feature.name, "training")
    if isinstance(feature, Numbers):
        column = read_numbers(table, name, preparation.gaps, feature.notation)
    else:
        has_na = "NA" in (feature.commonest, *feature.levels)
        column = read_categories(table, name, preparation.gaps, na_is_level=has_na)
    is_gap = np.isnan(column.values)
    if is_gap.any() and not preparation.imputes:
        raise InputError(
            f"Column {name!r} has a gap in row {table.rows[is_gap.argmax()]}, and training left "
            'such rows out. Leave them out here too, or load the data with missing="impute".'
        )
    return column
