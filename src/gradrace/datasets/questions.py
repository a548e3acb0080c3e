"""Where two readings of a table are plausible and give different numbers, stop and ask.

Each question names the cause, and the key that settles each reading.
"""

import re

import numpy as np
import pyarrow as pa

from gradrace.datasets.features import Column
from gradrace.datasets.matrix import Mask
from gradrace.datasets.options import Options, as_typed, folded
from gradrace.datasets.phrases import counted, either, listed, plain
from gradrace.datasets.table import Table
from gradrace.errors import InputError

SURE_LABEL = re.compile(r"target|label")
LIKELY_LABEL = re.compile(
    r"y|class|diagnosis|response|result|survived|churn(ed)?"
    r"|(.*[\W_])?(target|label|outcome)s?([\W_].*)?"
)
# -1 is not among them, as clean files use it for "never" and the like.
GAP_CODES = [
    *(-float(digit * length) for digit in "789" for length in range(1, 8)),
    *(float("9" * length) for length in range(2, 8)),
    *(-99.9, -99.99, -999.9, -999.99, -999.25, -9999.9, 999.9, 9999.9),
]


def check_label(last: Column, features: list[Column], options: Options) -> None:
    """Ask before taking the last column for the label, where another is named more like one."""
    if options.label is not None:
        return
    rivals = [
        column
        for column in features
        if _label_rank(column.name) > _label_rank(last.name)
        and (_label_rank(column.name) == 2 or _could_be_label(column))
    ]
    if not rivals:
        return
    cause = f"{rivals[0].name!r} is named like a label, but the last column is {last.name!r}"
    if _could_be_label(last) or options.positive is not None:
        rivals.append(last)
    else:
        cause += f", which has {counted(len(last.distinct()), 'value')}"
    raise InputError(f"{cause}. Say which column to predict: {_label_keys(rivals)}.")


def offer_labels(features: list[Column]) -> str:
    """Advice for a label that is none: the columns that could be, those of words first."""
    candidates = sorted(filter(_could_be_label, features), key=lambda column: not column.levels)
    if not candidates:
        return "To predict another column, give its name as label."
    return f"To predict a column of two values, give {_label_keys(candidates[:3])}."


def _label_rank(name: str) -> int:
    """2 for a name that only a label has, 1 for one that a feature may have too, or else 0."""
    return sum(bool(pattern.fullmatch(folded(name))) for pattern in (SURE_LABEL, LIKELY_LABEL))


def _could_be_label(column: Column) -> bool:
    return len(column.distinct()) == 2


def _label_keys(columns: list[Column]) -> str:
    return either(as_typed("label", column.name) for column in columns)


def check_gaps(table: Table, label: Column, features: list[Column], options: Options) -> None:
    """Ask about values that may mean "missing". Any value of `gaps` is the answer."""
    if options.gaps is not None:
        return
    columns = features if _could_be_label(label) else [*features, label]
    found = {column.name: _doubtful_gaps(table, column) for column in columns}
    codes = list(dict.fromkeys(code for own in found.values() for code in own))
    if not codes:
        return
    places = listed(f"{name} has {either(own, 'and')}" for name, own in found.items() if own)
    raise InputError(
        f'Some cells could be values, or could mean "missing": {places}. '
        f"If they are gaps, give {as_typed('gaps', *codes)}. If they are values, give gaps=none."
    )


def _doubtful_gaps(table: Table, column: Column) -> list[str]:
    if column.levels:
        is_declared = pa.types.is_dictionary(table.cells[column.name].type)
        return ["NA"] if "NA" in column.levels and not is_declared else []
    values = column.values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low not in GAP_CODES and high not in GAP_CODES:
        return []
    is_code = np.isin(values, GAP_CODES)
    others = values[~is_code & ~column.is_gap]
    if not len(others):
        return []
    codes, counts = np.unique(values[is_code], return_counts=True)
    # A code stands apart if it is five times as far out as any value. A negative one that
    # repeats is seldom a measurement, so twice is enough there.
    factor = np.where((codes < 0) & (counts > 1), 2, 5)
    is_below = (codes < 0) & (codes < factor * others.min())
    is_above = codes > factor * np.abs(others).max()
    is_chance = (codes == 99) & (counts == 1)  # as a table of many counts will have somewhere
    is_apart = (is_below | is_above) & ~is_chance
    return [plain(code) for code in codes[is_apart].tolist()]


def check_dropped(
    table: Table, label: Column, features: list[Column], kept: Mask, options: Options
) -> None:
    """Ask before dropping over a third of the rows, and never drop a whole class."""
    labelled = ~label.is_gap

    def keeps_classes(rows: Mask) -> bool:
        return len(label.at(rows).distinct()) > 1

    def is_enough(rows: Mask) -> bool:
        return keeps_classes(rows) and 3 * rows.sum() >= 2 * labelled.sum()

    if is_enough(kept) or (options.missing == "drop" and keeps_classes(kept)):
        return
    gaps = {column.name: column.is_gap for column in features}
    fullest_first = sorted(gaps, key=lambda name: gaps[name].sum())
    rows, sparse = labelled, set()
    for name in fullest_first:
        if is_enough(rows & ~gaps[name]):
            rows = rows & ~gaps[name]
        else:
            sparse.add(name)
    remedies = ["fill the gaps with missing=impute"]
    if len(sparse) < len(features) and len(sparse) <= 50:
        key = table.drop_key(*(name for name in gaps if name in sparse))
        remedies.insert(0, f"leave sparse columns out with {key}")
    if keeps_classes(kept):
        remedies.append("accept the loss with missing=drop")
    counts = (f"{name} ({gaps[name].sum():,})" for name in fullest_first[::-1] if gaps[name].any())
    raise InputError(
        f"Dropping rows with gaps leaves {kept.sum():,} of {len(kept):,}. "
        f"Gaps by column: {listed(counts)}. You can {either(remedies)}."
    )
