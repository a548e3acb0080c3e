"""Where two readings of a table are plausible and give different numbers, stop and ask.

Each question names the cause, and the key that settles each reading.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from gradrace.datasets.features import Column
from gradrace.datasets.labels import EncodedLabel
from gradrace.datasets.matrix import Mask
from gradrace.datasets.options import Options, as_typed, folded
from gradrace.datasets.phrases import counted, either, listed, plain
from gradrace.datasets.spelling import NUMERIC_GAPS
from gradrace.datasets.table import Table
from gradrace.datasets.tally import FEW_CLASSES
from gradrace.errors import InputError

SURE_LABEL = re.compile(r"target|label")
LIKELY_LABEL = re.compile(
    r"y|class|diagnosis|response|result|survived|churn(ed)?"
    r"|(.*[\W_])?(target|label|outcome)s?([\W_].*)?"
)
TWO, SEVERAL, MEASURED = range(3)  # kinds of label, by how many values they have
UNKNOWN = {"unknown", "unk", "unlabeled", "unlabelled", "tbd", *NUMERIC_GAPS} - {"none"}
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
    has_x = any(folded(column.name) == "x" for column in features)

    def is_rival(column: Column) -> bool:
        rank = _name_rank(column.name)
        if rank <= _name_rank(last.name):
            return False
        if has_x and folded(column.name) == "y" and _label_kind(column) == MEASURED:
            return False  # a coordinate
        return rank == 2 or _label_kind(column) <= _label_kind(last)

    if not (rivals := list(filter(is_rival, features))):
        return
    cause = f"{rivals[0].name!r} is named like a label, but the last column is {last.name!r}"
    if _label_kind(last) != TWO:
        cause += f", which has {counted(len(last.distinct()), 'value')}"
    if _label_kind(last) != MEASURED or not last.levels or options.positive is not None:
        rivals.append(last)
    raise InputError(f"{cause}. Say which column to predict: {_label_keys(rivals)}.")


def offer_labels(features: list[Column]) -> str:
    """Advice for a label that is none: the columns that could be, the likeliest first."""
    candidates = [column for column in features if _label_kind(column) != MEASURED]
    candidates.sort(key=lambda column: (_label_kind(column), not column.levels))
    if not candidates:
        return "To predict another column, give its name as label."
    return f"To predict another column, give its name, as in {_label_keys(candidates[:3])}."


def _name_rank(name: str) -> int:
    """2 for a name that only a label has, 1 for one that a feature may have too, or else 0."""
    return sum(bool(pattern.fullmatch(folded(name))) for pattern in (SURE_LABEL, LIKELY_LABEL))


def _label_kind(column: Column) -> int:
    """What kind of label the column would make."""
    if not column.levels and len(np.unique(column.values[:1000])) > FEW_CLASSES + 1:
        return MEASURED  # without sorting a long column
    values = column.distinct()
    if len(values) == 2:
        return TWO
    return SEVERAL if 2 < len(values) <= FEW_CLASSES and not (values % 1).any() else MEASURED


def _label_keys(columns: list[Column]) -> str:
    return either(as_typed("label", column.name) for column in columns)


def check_gaps(table: Table, label: Column, features: list[Column], options: Options) -> None:
    """Ask about values that may mean "missing". Any value of `gaps` is the answer."""
    if options.gaps is not None:
        return
    found = {column.name: _doubtful_gaps(table, column) for column in features}
    if _label_kind(label) != TWO:
        words = label.levels if options.positive is None else ()
        unknown = [word for word in words if folded(word) in UNKNOWN]
        found[label.name] = unknown or _doubtful_gaps(table, label)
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
    table: Table,
    labels: EncodedLabel,
    labelled: Mask,
    features: list[Column],
    kept: Mask,
    options: Options,
) -> None:
    """Ask before dropping over a third of the rows or a whole class, and never leave just one."""

    def values(rows: Mask) -> int:
        return len(pd.unique(labels.y[rows[labelled]]))

    def is_enough(rows: Mask) -> bool:
        return 3 * rows.sum() >= 2 * labelled.sum() and values(rows) >= max(2, len(labels.members))

    if is_enough(kept) or (options.missing == "drop" and values(kept) > 1):
        return
    gaps = {column.name: column.is_gap for column in features}
    fullest_first = sorted(gaps, key=lambda name: gaps[name].sum())
    rows, to_drop = labelled, set()
    for name in fullest_first:
        if is_enough(rows & ~gaps[name]):
            rows = rows & ~gaps[name]
        else:
            to_drop.add(name)
    remedies = ["fill the gaps with missing=impute"]
    if len(to_drop) < len(features) and len(to_drop) <= 50:
        key = table.drop_key(*(name for name in gaps if name in to_drop))
        remedies.insert(0, f"leave sparse columns out with {key}")
    if values(kept) > 1:
        remedies.append("accept the loss with missing=drop")
    counts = (f"{name} ({gaps[name].sum():,})" for name in fullest_first[::-1] if gaps[name].any())
    loses_class = ", and not every class" if 0 < values(kept) < len(labels.members) else ""
    raise InputError(
        f"Dropping rows with gaps leaves {kept.sum():,} of {len(kept):,}{loses_class}. "
        f"Gaps by column: {listed(counts)}. You can {either(remedies)}."
    )
