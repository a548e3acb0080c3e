"""From a table to a dataset: choose the label, settle the gaps, split, and keep an audit."""

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets import audit, matrix
from gradrace.datasets.columns import Column, read_feature, read_label
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.labels import positives
from gradrace.datasets.numeric import decimal_mark
from gradrace.datasets.options import Options
from gradrace.datasets.phrases import counted, listed, shown
from gradrace.datasets.reading.totals import without_totals
from gradrace.datasets.table import Table
from gradrace.errors import InputError


def prepare(name: str, table: Table, options: Options) -> Dataset:
    table, label, columns = _read_columns(table, options)
    features = [column for column in columns if not column.left_out]
    kept = _rows_to_keep(label, features, options.missing)
    y, classes = _binarize(label, table.rows, options.positive)
    y, kept_features = y[kept], [column.at(kept) for column in features]
    train, test = matrix.split(len(y), options.test_size)
    _check_classes(y, train, options)
    kept_features = [matrix.with_rare_levels_pooled(column, train) for column in kept_features]
    X, names = matrix.build(kept_features, train, test, options.scale_on)
    facts = audit.merged(
        audit.rows(table, label, features, kept, options.missing or "drop"),
        audit.label(label, classes, y),
        audit.columns([*kept_features, *(column for column in columns if column.left_out)]),
        audit.repeats(kept_features, y, train, test),
        audit.shapes(len(train), len(test), len(names), options.scale_on),
    )
    return Dataset(name, X[: len(train)], y[train], X[len(train) :], y[test], tuple(names), facts)


def _read_columns(table: Table, options: Options) -> tuple[Table, Column, list[Column]]:
    """The table without its totals, its label, and its other columns."""
    if not len(table.rows) or table.cells.num_columns < 2:
        raise InputError("The table needs rows of data, and a column besides the label.")
    dropped = table.find_all(options.drop, "drop")
    names = [name for name in table.cells.column_names if name not in dropped]
    label = names[-1] if names else ""
    if options.label is not None:
        label = table.find(options.label, "label")
    if label not in names:
        raise InputError("drop includes the label column. Take it off the list.")
    table = without_totals(table, label).with_gaps(options.gap_values)
    mark = decimal_mark(table)
    columns = [read_feature(table, name, mark) for name in names if name != label]
    columns += [Column(name, np.empty(0), left_out="as asked") for name in dropped]
    if all(column.left_out for column in columns):
        reasons = listed(f"{column.name} ({column.left_out})" for column in columns)
        raise InputError(
            f"No column is left to learn from. Left out: {reasons}. "
            "Keep or add a column of numbers or categories."
        )
    return table, read_label(table, label, mark), columns


def _rows_to_keep(label: Column, features: list[Column], missing: str | None) -> NDArray[np.bool_]:
    labelled = ~np.isnan(label.values)
    if not labelled.any():
        raise InputError(f"The label column {label.name!r} is empty. Name another with label=.")
    if missing == "impute":
        return labelled
    kept, gaps = labelled.copy(), {}
    for column in features:
        kept &= ~(gap := np.isnan(column.values))
        gaps[column.name] = int(gap.sum())
    loses_a_class = _varies(label.values[labelled]) and not _varies(label.values[kept])
    if loses_a_class or (missing is None and 3 * kept.sum() < 2 * labelled.sum()):
        raise _too_sparse(gaps, int(kept.sum()), len(kept))
    return kept


def _varies(values: NDArray[np.float64]) -> bool:
    return bool((values != values[:1]).any())


def _too_sparse(gaps: dict[str, int], kept: int, read: int) -> InputError:
    worst = sorted((name for name in gaps if gaps[name]), key=lambda name: -gaps[name])
    sparse = [name for name in gaps if 2 * gaps[name] > gaps[worst[0]]][:20]
    return InputError(
        f"Dropping rows with gaps leaves {kept:,} of {read:,}. "
        f"Gaps by column: {listed(f'{name} ({gaps[name]:,})' for name in worst)}. Leave sparse "
        f"columns out with 'drop=[{','.join(sparse)}]', fill the gaps with missing=impute, "
        "or accept the loss with missing=drop."
    )


def _binarize(
    label: Column, rows: NDArray[np.int64], positive: object
) -> tuple[NDArray[np.float64], dict[str, bool]]:
    """Each row's label as 0 or 1, and whether each of the label's values is positive."""
    codes, counts = np.unique(label.values[~np.isnan(label.values)], return_counts=True)
    values = label.levels or codes.tolist()
    rarest = int(counts.argmin())
    remedy = (
        f"Name another column with label=, or say which count as 1, as in "
        f"positive={shown(values[-1])} or positive=[a,b]. The rarest, {shown(values[rarest])}, "
        f"is first in row {rows[(label.values == codes[rarest]).argmax()]}."
    )
    flags = positives(values, positive, f"The label column {label.name!r}", remedy)
    y = np.isin(label.values, codes[flags]).astype(np.float64)
    return y, dict(zip(map(shown, values), flags, strict=True))


def _check_classes(y: NDArray[np.float64], train: matrix.Rows, options: Options) -> None:
    if not _varies(y[train]):
        remedy = "Lower test_size (0 trains on every row)" if _varies(y) else "Try missing=impute"
        raise InputError(
            f"With test_size={options.test_size}, training has {counted(len(train), 'row')} and "
            f"not both classes. {remedy}, or add rows of the rarer class."
        )
