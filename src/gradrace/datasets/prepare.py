"""From a table to a dataset: choose the label, settle the gaps, split, encode and scale."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gradrace.datasets import audit, labels, matrix, questions
from gradrace.datasets.columns import left_out, read_feature, read_label
from gradrace.datasets.dataset import Audit, Dataset
from gradrace.datasets.features import Column, Feature, Preparation, encode, fit_feature
from gradrace.datasets.matrix import Mask
from gradrace.datasets.numeric import decimal_mark
from gradrace.datasets.options import Options, is_none, items
from gradrace.datasets.phrases import listed
from gradrace.datasets.reading.totals import without_totals
from gradrace.datasets.table import Table, distinct, printable
from gradrace.datasets.tally import tally_of
from gradrace.errors import InputError, require_memory

SCALING = {"train": "scaled on the training rows", "all": "scaled on all rows"}


def prepare(name: str, table: Table, options: Options) -> Dataset:
    table, label, columns = _read_columns(table, options)
    used = [column for column in columns if not column.left_out]
    questions.check_label(label, used, options)
    questions.check_gaps(table, label, used, options)

    imputes = options.missing == "impute"
    labelled = ~label.is_gap
    kept = labelled if imputes else ~np.any([column.is_gap for column in (label, *used)], axis=0)
    encoded = _encode_label(table, label, labelled, used, options.positive)
    questions.check_dropped(table, encoded, labelled, used, kept, options)
    if len(encoded.members) == 2 or kept.sum() == labelled.sum():
        encoded = replace(encoded, y=encoded.y[kept[labelled]])
    else:  # fewer rows may hold fewer classes
        encoded = _encode_label(table, label, kept, used, options.positive)
    lines = audit.rows(table, [label, *used], kept, imputes)
    y, used = encoded.y, [column.at(kept) for column in used]

    train, test = matrix.split(len(y), options.test_size)
    features = [fit_feature(column, train, imputes) for column in used]
    outputs = [printable(output) for feature in features for output in feature.outputs]
    if not outputs:
        reasons = (f"{c.name} ({c.left_out or 'one level, or only rare ones'})" for c in columns)
        raise InputError(
            f"No column is left to learn from. Left out: {listed(reasons)}. "
            "Keep or add a column of numbers or categories."
        )
    _check_size(table, features, len(y), len(outputs))
    X = encode(features, used, np.concatenate([train, test]))
    mean, scale = matrix.fit_scaler(X if options.scale_on == "all" else X[: len(train)])
    X -= mean
    X /= scale

    lines += [
        encoded.line + (" To make two of them, give positive=." if encoded.members[2:] else ""),
        *audit.columns([label, *columns], features),
        audit.repeats(used, y, train, test),
        audit.shapes(train, test, X.shape[1], SCALING[options.scale_on]),
    ]
    counts = Audit(lines=lines, rows_read=len(kept), rows_kept=len(y), test_rows=len(test))
    if len(encoded.members) == 2:
        counts["positive_rows"] = int(y.sum())
    return Dataset(
        name=name,
        X=X[: len(train)],
        y=y[train],
        X_test=X[len(train) :],
        y_test=y[test],
        columns=(*distinct(["bias", *outputs])[1:], "bias"),  # the bias keeps its name
        audit=counts,
        classes=encoded.classes,
        label=encoded.label,
        preparation=Preparation(
            header=table.cells.column_names,
            label=label.name,
            gaps=list(options.gap_values),
            imputes=imputes,
            features=features,
            mean=mean.tolist(),
            scale=scale.tolist(),
        ),
    )


def _read_columns(table: Table, options: Options) -> tuple[Table, Column, list[Column]]:
    """The table without its totals, its label, and its other columns."""
    dropped = _dropped(table, options.drop)
    names = [name for name in table.cells.column_names if name not in dropped]
    label = names[-1] if names else ""
    if options.label is not None:
        label = table.require(options.label, "label")
    if dropped and label not in names:
        raise InputError("drop includes the label column. Take it off the list.")
    table = replace(without_totals(table, label), dropped=tuple(dropped))
    if not len(table.rows) or table.cells.num_columns < 2:
        raise InputError("The table needs rows of data, and a column besides the label.")
    mark = decimal_mark(table)
    columns = [read_feature(table, name, mark, options) for name in names if name != label]
    columns += [left_out(name, "as asked") for name in dropped]
    return table, read_label(table, label, mark, options.gap_values), columns


def _dropped(table: Table, drop: object) -> list[str]:
    """A column's name wins, even if it looks like a list or is "none"."""
    if isinstance(drop, str) and (name := table.find(drop)):
        return [name]
    return [] if is_none(drop) else [table.require(name, "drop") for name in items(drop)]


def _encode_label(
    table: Table, label: Column, rows: Mask, features: list[Column], positive: object
) -> labels.EncodedLabel:
    """The labels of these rows, with classes spelled as the user has them."""
    advice = questions.offer_labels(features)
    if not rows.any():
        raise InputError(f"The label column {label.name!r} is empty. {advice}")
    cells = label.values[rows]
    if label.levels:
        cells = np.array(label.levels, object)[cells.astype(np.int64)]
    tally = tally_of(label.name, cells, table.rows[rows])
    encoded = labels.of_file(tally, positive, advice)
    if not encoded.members:
        return encoded
    _, spelling = table.factorized(label.name)
    commonest = pd.Series(np.bincount(spelling)[spelling])[rows].groupby(tally.codes).idxmax()
    spelled = dict(zip(tally.values, table.raw(label.name, commonest.to_numpy()), strict=True))
    return replace(encoded, members=tuple([spelled[v] for v in each] for each in encoded.members))


def _check_size(table: Table, features: list[Feature], rows: int, width: int) -> None:
    widest = max(features, key=lambda feature: len(feature.outputs))
    require_memory(
        8 * rows * (width + 1),
        f"After one-hot encoding, {rows:,} rows × {width + 1:,} columns",
        f"Use fewer rows, or leave out the widest with {table.drop_key(widest.name)}.",
    )
