"""What was done to a table. Each part gives facts for programs and `lines` for people."""

from collections.abc import Sequence

import numpy as np

from gradrace.datasets.columns import Column
from gradrace.datasets.dataset import Audit
from gradrace.datasets.features import MANY_LEVELS, fewest_rows
from gradrace.datasets.matrix import Floats, Rows
from gradrace.datasets.phrases import counted, listed, rows_listed, shown
from gradrace.datasets.preparation import Categories, Feature
from gradrace.datasets.table import Mask, Table


def merged(*parts: Audit) -> Audit:
    whole = Audit(lines=[])
    for part in parts:
        whole.update(part)
    whole["lines"] = [line for part in parts for line in part["lines"] if line]
    return whole


def rows(table: Table, label: Column, features: list[Column], kept: Mask, imputes: bool) -> Audit:
    counts = {column.name: int(np.isnan(column.values).sum()) for column in (label, *features)}
    gaps = {name: count for name, count in counts.items() if count}
    lines = [f"Rows: {len(kept):,} read, {kept.sum():,} kept."]
    if not kept.all():
        reason = "without a label" if imputes else "with gaps"
        lines[0] += f" Dropped {(~kept).sum():,} {reason}: {rows_listed(table.rows[~kept])}."
    if gaps:
        lines.append(f"Gaps: {listed(f'{name} ({count:,})' for name, count in gaps.items())}.")
    if imputes and gaps.keys() - {label.name}:
        lines[-1] += " Filled with the training rows' median or commonest category."
    return Audit(
        rows_read=len(kept),
        rows_kept=int(kept.sum()),
        gaps=gaps,
        missing="impute" if imputes else "drop",
        lines=[*lines, *table.notes],
    )


def label(column: Column, y: Floats) -> Audit:
    def values_of(number: int) -> str:
        codes = column.at(y == number).distinct().tolist()
        return listed(shown(column.levels[int(code)] if column.levels else code) for code in codes)

    ones = int(y.sum())
    line = (
        f"Label {column.name}: {values_of(1)} as 1 ({counted(ones, 'row')}, {y.mean():.1%}); "
        f"{values_of(0)} as 0 ({counted(len(y) - ones, 'row')})."
    )
    return Audit(label=column.name, positive_rows=ones, lines=[line, column.note])


def columns(everything: list[Column], features: Sequence[Feature], training_rows: int) -> Audit:
    used = [column for column in everything if not column.left_out]
    left_out = {column.name: column.left_out for column in everything if column.left_out}
    numbers = [column.name for column in used if not column.levels]
    notes = [column.note for column in used if column.note]
    categories, pooled = {}, []
    for column, feature in zip(used, features, strict=True):
        if not isinstance(feature, Categories):
            continue
        categories[column.name] = len(column.levels)
        if feature.pooled or (len(column.levels) > MANY_LEVELS and not feature.levels):
            rare = len(column.levels) - len(feature.outputs)
            pooled.append(f"{column.name} ({rare:,} of {len(column.levels):,})")
    lines = [f"Numbers ({len(numbers):,}): {listed(numbers, 15)}."] if numbers else []
    if categories:
        sizes = (f"{name} ({counted(size, 'level')})" for name, size in categories.items())
        lines.append(
            f"One-hot, less the commonest level ({len(categories):,}): {listed(sizes, 10)}."
        )
    if pooled:
        rule = f"under {fewest_rows(training_rows):,} training rows each"
        lines.append(f"Rare levels pooled into one ({rule}): {listed(pooled, 10)}.")
    for reason in dict.fromkeys(left_out.values()):
        names = (name for name in left_out if left_out[name] == reason)
        lines.append(f"Left out ({reason}): {listed(names, 10)}.")
    lines += notes[:5]
    if notes[5:]:
        lines.append(f"The stored audit has notes on {counted(len(notes[5:]), 'more column')}.")
    return Audit(
        numbers=numbers, categories=categories, left_out=left_out, notes=notes, lines=lines
    )


def repeats(features: list[Column], y: Floats, train: Rows, test: Rows) -> Audit:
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
    return Audit(repeated_rows=repeated, test_rows_in_training=leaked, lines=[line])


def shapes(train: int, test: int, width: int, scale_on: str | None) -> Audit:
    """`scale_on` is None for data that is not scaled."""
    held_out = f"test {test:,} × {width:,}" if test else "no test rows"
    scaling = {
        "all": "scaled on all rows",
        "train": "scaled on the training rows",
        None: "unscaled",
    }
    line = f"Training {train:,} × {width:,}, {held_out}; {scaling[scale_on]}, bias last."
    return Audit(train_rows=train, test_rows=test, scale_on=scale_on or "none", lines=[line])
