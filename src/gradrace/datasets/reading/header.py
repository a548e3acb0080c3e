"""Whether a row above the samples holds names, judged by how unlike their cells its cells are."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import shown
from gradrace.datasets.spelling import DATE, is_gap, is_number
from gradrace.errors import InputError


@dataclass(frozen=True)
class Evidence:
    """Each list holds column positions."""

    numbers: list[int]  # a number above numbers
    words: list[int]  # a word above numbers
    seen: list[int]  # text that the column has again, or a date
    unseen: list[int]  # new text above text that repeats
    odd_label: bool  # a new value above a last column of few values
    has_decimals: bool  # some column below is written with decimals throughout

    @property
    def names_only(self) -> bool:
        return bool(self.words) and not self.numbers and not self.seen


def weigh(row: list[str], below: list[list[str]]) -> Evidence:
    below = [other for other in below if other != row]
    found: dict[str, list[int]] = {"numbers": [], "words": [], "seen": [], "unseen": []}
    for j, cell in enumerate(row):
        if kind := _kind(cell, [other[j] for other in below if not is_gap(other[j])]):
            found[kind].append(j)
    labels = Counter(folded(other[-1]) for other in below if not is_gap(other[-1]))
    is_new = not is_gap(row[-1]) and folded(row[-1]) not in labels
    odd_label = (
        is_new
        and len(labels) > 1
        and labels.total() > (2 if len(labels) == 2 else 10 * len(labels))
    )
    has_decimals = any(
        all(re.fullmatch(r"-?\d*[.,]\d+(e.\d+)?", cell) for cell in column)
        for column in zip(*below, strict=True)
    )
    return Evidence(**found, odd_label=odd_label, has_decimals=has_decimals)


def _kind(cell: str, column: list[str]) -> str:
    if is_gap(cell) or not column:
        return ""
    latest = column[-20:]
    if 2 * sum(map(is_number, latest)) >= len(latest):
        return "numbers" if is_number(cell) else "words"
    values = set(map(folded, set(column)))
    if folded(cell) in values or re.match(DATE, cell):
        return "seen"
    return "unseen" if 2 * len(values) <= len(column) else ""


def is_header(row: list[str], evidence: Evidence, number: int, label: object) -> bool:
    """Decide for the table's first row. Where the cells leave doubt, `label` has to settle it."""
    unlike = len(evidence.words) + len(evidence.unseen)
    like = len(evidence.numbers) + len(evidence.seen)
    doubtful = evidence.words or ([len(row) - 1] if evidence.odd_label else [])
    if not like:
        return True
    if _counts_columns(row):
        if doubtful or len(row) > 4 or (len(row) > 2 and evidence.has_decimals):
            return True
        if len(row) > 2 or evidence.has_decimals:
            return _ask(row, number, label, "it counts the columns, as pandas' header does")
    if unlike > like and (doubtful or not evidence.numbers):
        return True
    if not doubtful:
        return False
    if evidence.odd_label and _is_axis([row[j] for j in evidence.numbers]):
        return True
    cause = f"in column {doubtful[0] + 1} it has {shown(row[doubtful[0]])}, unlike the rows below"
    return _ask(row, number, label, cause)


def _ask(row: list[str], number: int, label: object, cause: str) -> bool:
    """The row is a header if `label` names one of its cells."""
    if label is not None:
        return folded(label) in map(folded, row)
    name = next(cell for cell in reversed(row) if cell)
    raise InputError(
        f"Row {number} could be a header or a sample: {cause}. If it is a header, name the label "
        f"column as it does, as in {as_typed('label', name)}. If it is a sample, name the label "
        f"column by its place, as in label=x{len(row)}."
    )


def _counts_columns(row: list[str]) -> bool:
    """0, 1, 2, ... is the header that pandas writes for an array."""
    cells = row if row[0] else row[1:]
    return cells == [str(j) for j in range(len(cells))]


def _is_axis(cells: list[str]) -> bool:
    """Names such as years or wavelengths, which rise in equal steps."""
    if len(cells) < 3 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    steps = {round(float(b) - float(a), 6) for a, b in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0
