"""What was done to a table, as lines for people."""

import numpy as np
from pandas.util import hash_array

from gradrace.datasets.features import MANY_LEVELS, Column, Feature
from gradrace.datasets.matrix import Floats, Mask, Rows
from gradrace.datasets.phrases import counted, listed, rows_listed
from gradrace.datasets.table import Table


def rows(table: Table, columns: list[Column], kept: Mask, imputes: bool) -> list[str]:
    """`columns` start with the label."""
    lines = [f"Rows: {len(kept):,} read, {kept.sum():,} kept."]
    if not kept.all():
        reason = "without a label" if imputes else "with gaps"
        lines[0] += f" Dropped {(~kept).sum():,} {reason}: {rows_listed(table.rows[~kept])}."
    if gaps := [f"{c.name} ({count:,})" for c in columns if (count := c.is_gap.sum())]:
        lines.append(f"Gaps: {listed(gaps)}.")
    if imputes and any(column.is_gap.any() for column in columns[1:]):
        lines[-1] += " Filled with the training rows' median or commonest category."
    return [*lines, *table.notes]


def columns(everything: list[Column], features: list[Feature]) -> list[str]:
    sizes = {column.name: len(column.levels) for column in everything}
    numbers = [feature.name for feature in features if not feature.levels]
    categories = [f"{f.name} ({counted(sizes[f.name], 'level')})" for f in features if f.levels]
    lines = []
    if numbers:
        lines.append(f"Numbers ({len(numbers):,}): {listed(numbers, 15)}.")
    if categories:
        heading = f"One-hot, less the commonest level ({len(categories):,})"
        lines.append(f"{heading}: {listed(categories, 10)}.")
    if pooled := [
        f"{f.name} ({sizes[f.name] - len(f.outputs):,} of {sizes[f.name]:,})"
        for f in features
        if f.pooled or (sizes[f.name] > MANY_LEVELS and not f.outputs)
    ]:
        lines.append(f"Rare levels pooled into one: {listed(pooled, 10)}.")
    for reason in dict.fromkeys(column.left_out for column in everything if column.left_out):
        names = (column.name for column in everything if column.left_out == reason)
        lines.append(f"Left out ({reason}): {listed(names, 30)}.")
    notes = [column.note for column in everything if column.note]
    rest = [f"Notes like these apply to {counted(len(notes[10:]), 'more column')}."]
    return lines + notes[:10] + (rest if notes[10:] else [])


def repeats(features: list[Column], y: Floats, train: Rows, test: Rows) -> str:
    # Sorting one 64-bit digest per row is far quicker than sorting whole rows.
    digests = hash_array(y)
    for column in features:
        digests = hash_array(digests ^ (column.values + 0.0).view(np.uint64))  # -0 + 0 is 0
    distinct, row = np.unique(digests, return_inverse=True)
    line = f"Repeated rows: {len(y) - len(distinct):,}."
    if len(distinct) < len(y) and len(test):
        leaked = np.isin(row[test], row[train]).sum()
        line += f" Test rows that also stand in training: {leaked:,} of {len(test):,}."
    return line


def shapes(train: Rows, test: Rows, width: int, scaling: str) -> str:
    held_out = f"test {len(test):,} × {width:,}" if len(test) else "no test rows"
    return f"Training {len(train):,} × {width:,}, {held_out}; {scaling}, bias last."
