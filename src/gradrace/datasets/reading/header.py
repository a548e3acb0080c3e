"""Whether a row above the samples holds names, judged by how unlike their cells its cells are."""

import re
from itertools import pairwise

from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import shown
from gradrace.datasets.spelling import DATE, is_gap, is_number
from gradrace.errors import InputError

NUMBER = "a number above numbers"
WORD = "a word above numbers"
SEEN = "text that the column has again, or a date"
UNSEEN = "new text above text that repeats"


def _kinds(row: list[str], below: list[list[str]]) -> list[str]:
    others = [other for other in below if other != row]
    return [_kind(cell, [o[j] for o in others if not is_gap(o[j])]) for j, cell in enumerate(row)]


def _kind(cell: str, column: list[str]) -> str:
    if is_gap(cell) or not column:
        return ""
    latest = column[-20:]
    if 2 * sum(map(is_number, latest)) >= len(latest):
        return NUMBER if is_number(cell) else WORD
    values = set(map(folded, set(column)))
    if folded(cell) in values or re.match(DATE, cell):
        return SEEN
    return UNSEEN if 2 * len(values) <= len(column) else ""


def has_names_only(row: list[str], below: list[list[str]]) -> bool:
    return set(_kinds(row, below)) & {WORD, NUMBER, SEEN} == {WORD}


def is_header(row: list[str], below: list[list[str]], number: int, label: object) -> bool:
    """Decide for the table's first row. Where the cells leave doubt, `label` has to settle it."""
    kinds = _kinds(row, below)
    like, unlike = kinds.count(NUMBER) + kinds.count(SEEN), kinds.count(WORD) + kinds.count(UNSEEN)
    is_odd = WORD in kinds or kinds[-1] == UNSEEN
    if not like or (unlike > like and (is_odd or NUMBER not in kinds)):
        return True
    # Names such as years or wavelengths rise in equal steps.
    axis = [float(cell) for cell in row if re.fullmatch(r"\d+(\.\d+)?", cell)]
    steps = {round(b - a, 6) for a, b in pairwise(axis)}
    if kinds[-1] in (WORD, UNSEEN) and len(axis) > 2 and len(steps) == 1 and min(steps) > 0:
        return True
    cells = row if row[0] else row[1:]
    has_decimals = any(re.search(r"\d[.,]\d", cell) for other in below for cell in other)
    if cells == [str(j) for j in range(len(cells))] and (len(row) > 2 or has_decimals or is_odd):
        is_new_class = len(labels := {other[-1] for other in below}) == 2 and row[-1] not in labels
        if is_odd or len(row) > 4 or (len(row) > 2 and (has_decimals or is_new_class)):
            return True
        cause = "it counts the columns, as pandas' header does"
    elif is_odd:
        j = kinds.index(WORD) if WORD in kinds else len(row) - 1
        cause = f"in column {j + 1} it has {shown(row[j])}, unlike the rows below"
    else:
        return False
    if label is not None:
        return folded(label) in map(folded, row)
    name = next(filter(None, reversed(row)))
    raise InputError(
        f"Row {number} could be a header or a sample: {cause}. If it is a header, name the label "
        f"column as it does, as in {as_typed('label', name)}. If it is a sample, name the label "
        f"column by its place, as in label=x{len(row)}."
    )
