"""From columns to the matrix. Whatever is fitted here sees the training rows only."""

import math
from collections.abc import Sequence

import numpy as np

from gradrace.datasets.columns import Column, level_key
from gradrace.datasets.matrix import Floats, Rows, blocks
from gradrace.datasets.preparation import Categories, Feature, Numbers

# A column with more levels than this has its rare ones pooled. Each would cost a column of the
# matrix, and scaling would make its few ones huge.
MANY_LEVELS = 50
RARE_ROWS = 20
RARE_SHARE = 0.002


def fit_feature(column: Column, train: Rows, imputes: bool) -> Feature:
    if column.levels:
        return _fit_categories(column, train)
    if not imputes:
        return Numbers(column.name, column.notation, median=None)
    known = _known(column.values[train])
    return Numbers(column.name, column.notation, float(np.median(known)) if len(known) else 0.0)


def fewest_rows(training_rows: int) -> int:
    """The training rows that a level among many needs for an indicator of its own."""
    return max(RARE_ROWS, math.ceil(RARE_SHARE * training_rows))


def _fit_categories(column: Column, train: Rows) -> Categories:
    counts = np.bincount(_known(column.values[train]).astype(np.int64), minlength=1)
    seen = np.count_nonzero(counts)
    frequent = np.flatnonzero(counts >= (fewest_rows(len(train)) if seen > MANY_LEVELS else 1))
    commonest = int(counts.argmax())
    return Categories(
        name=column.name,
        commonest=column.levels[commonest],
        levels=tuple(column.levels[level] for level in frequent if level != commonest),
        pooled=bool(0 < len(frequent) < seen),
    )


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def encode(features: Sequence[Feature], columns: Sequence[Column], order: Rows) -> Floats:
    """The columns' rows in this order, with gaps filled, categories one-hot and a bias last."""
    widths = [len(feature.outputs) for feature in features]
    starts = np.cumsum([0, *widths]).tolist()
    filled = [_filled(feature, column) for feature, column in zip(features, columns, strict=True)]
    X = np.empty((len(order), starts[-1] + 1))
    destination = np.argsort(order)
    # Columns are read in their own order and whole rows are moved, which is far quicker than
    # shuffling each column.
    for rows in blocks(*X.shape):
        block = np.ones((X.shape[1], rows.stop - rows.start))
        for feature, values, start, width in zip(features, filled, starts, widths, strict=False):
            if isinstance(feature, Numbers):
                block[start] = values[rows]
            else:
                block[start : start + width] = np.arange(width)[:, None] == values[rows]
        X[destination[rows]] = block.T
    return X


def _filled(feature: Feature, column: Column) -> Floats:
    """Each row's number, or the position of its indicator, which is -1 for none."""
    if isinstance(feature, Numbers):
        if feature.median is None:
            return column.values
        return np.nan_to_num(column.values, nan=feature.median)
    position = {level_key(level): j for j, level in enumerate(feature.levels)}
    position[level_key(feature.commonest)] = -1
    other = len(feature.levels) if feature.pooled else -1
    by_level = [position.get(level_key(level), other) for level in column.levels]
    codes = np.nan_to_num(column.values, nan=len(by_level)).astype(np.int64)
    return np.array([*by_level, -1], dtype=np.float64)[codes]
