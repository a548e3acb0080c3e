"""From columns to the matrix. Whatever is fitted here sees the training rows only.

The split and the scaler are scikit-learn's, restated because importing it takes over a second.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.columns import Column
from gradrace.datasets.table import distinct, printable
from gradrace.errors import require_memory

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]
MANY_LEVELS = 50


def split(count: int, test_size: float) -> tuple[Rows, Rows]:
    """The training and test rows of `train_test_split(random_state=42)`."""
    order = np.random.RandomState(42).permutation(count) if test_size else np.arange(count)
    held_out = math.ceil(test_size * count)
    return order[held_out:], order[:held_out]


def with_rare_levels_pooled(column: Column, train: Rows) -> Column:
    """In a column of many levels, make one level of those that training seldom sees.

    Each would cost a column of the matrix, and scaling would make its few ones huge.
    """
    known = ~np.isnan(column.values)
    if len(column.levels) <= MANY_LEVELS:
        return column
    seen = column.values[train][known[train]].astype(np.int64)
    counts = np.bincount(seen, minlength=len(column.levels))
    if np.count_nonzero(counts) <= MANY_LEVELS:
        return column
    least = max(20, math.ceil(len(train) / 500))
    common = np.flatnonzero(counts >= least)
    rare = len(column.levels) - len(common)
    if not rare:
        return column
    position = np.full(len(column.levels), len(common))
    position[common] = np.arange(len(common))
    values = column.values.copy()
    values[known] = position[values[known].astype(np.int64)]
    levels = (*(column.levels[i] for i in common), "(rare)")
    note = f"In {column.name}, pooled {rare:,} rare levels: under {least:,} training rows each."
    return replace(column, values=values, levels=levels, note=f"{column.note} {note}".strip())


def build(
    columns: list[Column], train: Rows, test: Rows, scale_on: str
) -> tuple[Floats, list[str]]:
    """The training rows above the test rows, filled in, encoded, scaled and with a bias last."""
    order = np.concatenate([train, test])
    levels = [_encoded_levels(column, train) for column in columns]
    widths = [len(own) if c.levels else 1 for c, own in zip(columns, levels, strict=True)]
    require_memory(
        8 * len(order) * (sum(widths) + 1),
        f"After one-hot encoding, {len(order):,} rows × {sum(widths) + 1:,} columns",
        f"Use fewer rows, or leave out the widest with drop={columns[np.argmax(widths)].name!r}.",
    )
    matrix = np.ones((len(order), sum(widths) + 1))
    fitted = len(order) if scale_on == "all" else len(train)
    names: list[str] = []
    for column, own in zip(columns, levels, strict=True):
        for name, values in _features(column, own, order, len(train)):
            matrix[:, len(names)] = _scaled(values, values[:fitted])
            names.append(name)
    return matrix, [*distinct(["bias", *names])[1:], "bias"]


def _encoded_levels(column: Column, train: Rows) -> list[int]:
    """The levels in training, but for the commonest. Gaps and unseen levels count as that one."""
    if not column.levels:
        return []
    codes = column.values[train]
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=1)
    counts[counts.argmax()] = 0
    return [int(level) for level in np.flatnonzero(counts)]


def _features(
    column: Column, levels: list[int], order: Rows, training: int
) -> Iterator[tuple[str, Floats]]:
    values = column.values[order]
    for level in levels:
        yield (
            f"{column.name}={printable(column.levels[level])}",
            (values == level).astype(np.float64),
        )
    if not column.levels:
        if (gaps := np.isnan(values)).any():
            known = values[:training][~gaps[:training]]
            values[gaps] = np.median(known) if len(known) else 0
        yield column.name, values


def _scaled(values: Floats, seen: Floats) -> Floats:
    """As `StandardScaler`: a column that varies by rounding error at most is only shifted."""
    mean, deviation = seen.mean(), seen.std()
    is_constant = deviation <= len(seen) * np.finfo(np.float64).eps * abs(mean)
    scaled: Floats = values - seen[0] if is_constant else (values - mean) / deviation
    return scaled
