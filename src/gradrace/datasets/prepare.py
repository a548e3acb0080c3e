"""From a table to a dataset: choose the label, settle the gaps, split, encode and scale."""

from dataclasses import replace

import numpy as np

from gradrace.datasets import audit, labels, matrix, questions
from gradrace.datasets.columns import Column, left_out, read_feature, read_label
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.features import encode, fit_feature
from gradrace.datasets.matrix import Floats
from gradrace.datasets.numeric import decimal_mark
from gradrace.datasets.options import Options, is_none
from gradrace.datasets.phrases import listed, shown
from gradrace.datasets.preparation import Feature, Standardized
from gradrace.datasets.reading.totals import without_totals
from gradrace.datasets.table import Mask, Table, distinct, printable
from gradrace.errors import InputError, require_memory


def prepare(name: str, table: Table, options: Options) -> Dataset:
    table, label, columns = _read_columns(table, options)
    used = [column for column in columns if not column.left_out]
    questions.check_label(label, used, options)
    questions.check_gaps(table, label, used, options)
    y, classes = _encode_label(table, label, used, options.positive)

    imputes = options.missing == "impute"
    kept = _complete_rows([label] if imputes else [label, *used])
    questions.check_dropped(table, Column(label.name, y), used, kept, options)
    row_facts = audit.rows(table, label, used, kept, imputes)
    y, used = y[kept], [column.at(kept) for column in used]

    train, test = matrix.split(len(y), options.test_size)
    features = tuple(fit_feature(column, train, imputes) for column in used)
    _check_size(table, features, len(y))
    X = encode(features, used, np.concatenate([train, test]))
    mean, scale = matrix.fit_scaler(X if options.scale_on == "all" else X[: len(train)])
    matrix.standardize(X, mean, scale)

    outputs = [printable(output) for feature in features for output in feature.outputs]
    return Dataset(
        name=name,
        X=X[: len(train)],
        y=y[train],
        X_test=X[len(train) :],
        y_test=y[test],
        columns=(*distinct(["bias", *outputs])[1:], "bias"),  # the bias keeps its name
        audit=audit.merged(
            row_facts,
            audit.label(label.at(kept), y),
            audit.columns(columns, features, len(train)),
            audit.repeats(used, y, train, test),
            audit.shapes(len(train), len(test), X.shape[1], options.scale_on),
        ),
        classes=classes,
        preparation=Standardized(
            header=tuple(table.cells.column_names),
            label=label.name,
            gaps=options.gap_values,
            imputes=imputes,
            features=features,
            mean=mean,
            scale=scale,
        ),
    )


def _read_columns(table: Table, options: Options) -> tuple[Table, Column, list[Column]]:
    """The table without its totals, its label, and its other columns."""
    if not len(table.rows) or table.cells.num_columns < 2:
        raise InputError("The table needs rows of data, and a column besides the label.")
    drops_none = is_none(options.drop) and not table.has("none")
    dropped = [] if drops_none else table.find_all(options.drop, "drop")
    names = [name for name in table.cells.column_names if name not in dropped]
    label = names[-1] if names else ""
    if options.label is not None:
        label = table.find(options.label, "label")
    if label not in names:
        raise InputError("drop includes the label column. Take it off the list.")
    table = replace(without_totals(table, label), dropped=tuple(dropped))
    mark = decimal_mark(table)
    columns = [read_feature(table, name, mark, options) for name in names if name != label]
    columns += [left_out(name, "as asked") for name in dropped]
    if all(column.left_out for column in columns):
        reasons = listed(f"{column.name} ({column.left_out})" for column in columns)
        raise InputError(
            f"No column is left to learn from. Left out: {reasons}. "
            "Keep or add a column of numbers or categories."
        )
    return table, read_label(table, label, mark, options.gap_values), columns


def _encode_label(
    table: Table, label: Column, features: list[Column], positive: object
) -> tuple[Floats, tuple[object, ...]]:
    """Each row's class, which is NaN where it has no label, and each class's label."""
    labelled = np.flatnonzero(~np.isnan(label.values))
    what = f"The label column {label.name!r}"
    if not len(labelled):
        raise InputError(f"{what} is empty. {questions.offer_labels(features)}")
    codes, first, position, counts = np.unique(
        label.values[labelled], return_index=True, return_inverse=True, return_counts=True
    )
    values = label.levels or codes.tolist()
    remedy = ""
    if len(values) > 2 and positive is None:
        rarest = int(counts.argmin())
        row = table.rows[labelled[first[rarest]]]
        advice = [labels.offer_positive(values), questions.offer_labels(features)]
        if advice[0]:
            advice.append(f"The rarest value, {shown(values[rarest])}, is first in row {row}.")
        remedy = " ".join(advice).strip()
    numbers = labels.class_numbers(values, positive, what, remedy)
    y = np.full(len(label.values), np.nan)
    y[labelled] = np.array(numbers)[position]
    rows_by_value = np.split(labelled[np.argsort(position, stable=True)], counts.cumsum()[:-1])
    spelled = table.spellings(label.name, [rows[:100] for rows in rows_by_value])
    return y, labels.class_labels(spelled, numbers)


def _complete_rows(columns: list[Column]) -> Mask:
    complete = np.ones(len(columns[0].values), dtype=bool)
    for column in columns:
        complete &= ~np.isnan(column.values)
    return complete


def _check_size(table: Table, features: tuple[Feature, ...], rows: int) -> None:
    width = sum(len(feature.outputs) for feature in features)
    if not width:
        raise InputError(
            "No column is left to learn from: in the training rows, each has one level or only "
            "rare ones. Add a column of numbers or categories."
        )
    widest = max(features, key=lambda feature: len(feature.outputs))
    require_memory(
        8 * rows * (width + 1),
        f"After one-hot encoding, {rows:,} rows × {width + 1:,} columns",
        f"Use fewer rows, or leave out the widest with {table.drop_key(widest.name)}.",
    )
