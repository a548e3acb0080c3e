"""What was done to a table. Each part gives facts for programs and `lines` for people."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.columns import Column
from gradrace.datasets.matrix import Floats, Rows
from gradrace.datasets.phrases import counted, listed, rows_listed
from gradrace.datasets.table import Table

Facts = dict[str, Any]


def merged(*parts: Facts) -> Facts:
    facts = {key: value for part in parts for key, value in part.items()}
    return facts | {"lines": [line for part in parts for line in part["lines"] if line]}


def rows(
    table: Table, label: Column, features: list[Column], kept: NDArray[np.bool_], missing: str
) -> Facts:
    counts = {column.name: int(np.isnan(column.values).sum()) for column in (label, *features)}
    gaps = {name: count for name, count in counts.items() if count}
    lines = [f"Rows: {len(kept):,} read, {kept.sum():,} kept."]
    if not kept.all():
        reason = "with gaps" if missing == "drop" else "without a label"
        lines[0] += f" Dropped {(~kept).sum():,} {reason}: {rows_listed(table.rows[~kept])}."
    if gaps:
        lines.append(f"Gaps: {listed(f'{name} ({count:,})' for name, count in gaps.items())}.")
    if missing == "impute" and gaps.keys() - {label.name}:
        lines[-1] += " Filled with the training rows' median or commonest category."
    facts = {"rows_read": len(kept), "rows_kept": int(kept.sum()), "gaps": gaps, "missing": missing}
    return facts | {"lines": [*lines, *table.notes]}


def label(column: Column, classes: dict[str, bool], y: Floats) -> Facts:
    positive = [value for value, flag in classes.items() if flag]
    negative = [value for value, flag in classes.items() if not flag]
    ones = int(y.sum())
    line = (
        f"Label {column.name}: {listed(positive)} as 1 ({counted(ones, 'row')}, {y.mean():.1%}); "
        f"{listed(negative)} as 0 ({counted(len(y) - ones, 'row')})."
    )
    return {"label": column.name, "positive_rows": ones, "lines": [line, column.note]}


def columns(everything: list[Column]) -> Facts:
    used = [column for column in everything if not column.left_out]
    numbers = [column.name for column in used if not column.levels]
    categories = {column.name: len(column.levels) for column in used if column.levels}
    left_out = {column.name: column.left_out for column in everything if column.left_out}
    lines = [f"Numbers ({len(numbers):,}): {listed(numbers, 15)}."] if numbers else []
    if categories:
        sizes = (f"{name} ({counted(size, 'level')})" for name, size in categories.items())
        lines.append(
            f"One-hot, less the commonest level ({len(categories):,}): {listed(sizes, 10)}."
        )
    for reason in dict.fromkeys(left_out.values()):
        names = (name for name in left_out if left_out[name] == reason)
        lines.append(f"Left out ({reason}): {listed(names, 10)}.")
    notes = [column.note for column in used if column.note]
    lines += notes[:5]
    if notes[5:]:
        lines.append(f"The stored audit has notes on {counted(len(notes[5:]), 'more column')}.")
    facts = {"numbers": numbers, "categories": categories, "left_out": left_out, "notes": notes}
    return facts | {"lines": lines}


def repeats(features: list[Column], y: Floats, train: Rows, test: Rows) -> Facts:
    # Sorting one 64-bit digest per row is far quicker than sorting whole rows.
    digests = y.astype(np.uint64)
    for column in features:
        digests ^= (column.values + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        for _ in range(2):
            digests ^= digests >> np.uint64(32)
            digests *= np.uint64(0x9E3779B97F4A7C15)
    distinct, row = np.unique(digests, return_inverse=True)
    repeated = len(y) - len(distinct)
    leaked = int(np.isin(row[test], row[train]).sum())
    line = f"Repeated rows: {repeated:,}."
    if repeated and len(test):
        line += f" Test rows that also stand in training: {leaked:,} of {len(test):,}."
    return {"repeated_rows": repeated, "test_rows_in_training": leaked, "lines": [line]}


def shapes(train: int, test: int, width: int, scale_on: str) -> Facts:
    held_out = f"test {test:,} × {width:,}" if test else "no test rows"
    seen = "all rows" if scale_on == "all" else "the training rows"
    line = f"Training {train:,} × {width:,}, {held_out}; scaled on {seen}, bias last."
    return {"train_rows": train, "test_rows": test, "scale_on": scale_on, "lines": [line]}
