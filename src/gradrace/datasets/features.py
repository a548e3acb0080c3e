"""What is fitted on the training rows, as plain records, and the matrix that they make of rows."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from gradrace.datasets.matrix import Floats, Mask, Rows, blocks
from gradrace.datasets.spelling import Notation, level_key

# A column with more levels than this has its rare ones pooled. Each would cost a column of the
# matrix, and scaling would make its few ones huge.
MANY_LEVELS = 50
RARE_ROWS = 20
RARE_SHARE = 0.002


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels`. A gap is NaN."""

    name: str
    values: Floats
    levels: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    left_out: str = ""  # the reason, if it is no feature
    note: str = ""

    @property
    def is_gap(self) -> Mask:
        return np.isnan(self.values)

    def at(self, rows: Mask) -> "Column":
        return self if rows.all() else replace(self, values=self.values[rows])

    def distinct(self) -> Floats:
        return np.unique(self.values[~self.is_gap])


@dataclass(frozen=True)
class Feature:
    """How a column enters the matrix: as its numbers or, if it has levels, one-hot."""

    name: str
    notation: Notation
    median: float | None = None  # fills the gaps among numbers, where they are imputed
    levels: list[str] = field(default_factory=list)  # the first is the commonest, and is all zeros
    pooled: bool = False  # whether other levels share an indicator, or count as the commonest

    @property
    def outputs(self) -> list[str]:
        if not self.levels:
            return [self.name]
        levels = [*self.levels, "(rare)"] if self.pooled else self.levels
        return [f"{self.name}={level}" for level in levels[1:]]

    def filled(self, column: Column) -> Floats:
        """Each row's number, or the position of its level, with no gaps."""
        if not self.levels:
            values = column.values
            return values if self.median is None else np.nan_to_num(values, nan=self.median)
        position = {level_key(level): j for j, level in enumerate(self.levels)}
        other = len(self.levels) if self.pooled else 0
        by_level = [position.get(level_key(level), other) for level in column.levels]
        codes = np.nan_to_num(column.values, nan=len(by_level)).astype(np.int64)
        return np.array([*by_level, 0], dtype=np.float64)[codes]


@dataclass(frozen=True)
class Preparation:
    """A table's features are encoded, centred and scaled, and a bias is added last."""

    header: list[str]  # every column of the table, in order
    label: str
    gaps: list[str]  # the cells that mean "missing" besides the usual ones
    imputes: bool
    features: list[Feature]
    mean: list[float]  # of each column of the matrix
    scale: list[float]


def fit_feature(column: Column, train: Rows, imputes: bool) -> Feature:
    feature = Feature(column.name, column.notation)
    if not column.levels and not imputes:
        return feature
    known = column.values[train[~column.is_gap[train]]]
    if not column.levels:
        return replace(feature, median=float(np.median(known)) if len(known) else 0.0)
    counts = np.bincount(known.astype(np.int64), minlength=1)
    seen, commonest = np.count_nonzero(counts), counts.argmax()
    fewest = max(RARE_ROWS, math.ceil(RARE_SHARE * len(train))) if seen > MANY_LEVELS else 1
    frequent = np.flatnonzero(counts >= fewest)
    levels = [column.levels[j] for j in (commonest, *frequent[frequent != commonest])]
    return replace(feature, levels=levels, pooled=bool(0 < len(frequent) < seen))


def encode(features: list[Feature], columns: list[Column], order: Rows) -> Floats:
    """The columns' rows in this order, with gaps filled, categories one-hot and a bias last."""
    starts = np.cumsum([0, *(len(feature.outputs) for feature in features)]).tolist()
    filled = [feature.filled(column) for feature, column in zip(features, columns, strict=True)]
    X = np.empty((len(order), starts[-1] + 1))
    destination = np.argsort(order)
    # Columns are read in their own order and whole rows are moved, which is far quicker than
    # shuffling each column.
    for rows in blocks(*X.shape):
        block = np.ones((X.shape[1], rows.stop - rows.start))
        for feature, values, start, end in zip(features, filled, starts, starts[1:], strict=False):
            if feature.levels:
                block[start:end] = np.arange(1, end - start + 1)[:, None] == values[rows]
            else:
                block[start] = values[rows]
        X[destination[rows]] = block.T
    return X
