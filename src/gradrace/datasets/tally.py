"""A label's distinct values, and whether they can be classes."""

import difflib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.matrix import Floats, Rows
from gradrace.datasets.options import folded
from gradrace.datasets.phrases import listed, shown
from gradrace.errors import InputError

FEW_CLASSES = 20  # more whole numbers are classes only if they are numbered through from 0 or 1
YES_OR_NO = {"yes", "no", "true", "false", 0.0, 1.0}

Key = float | str


@dataclass(frozen=True)
class Tally:
    name: str
    values: list[Any]  # numbers in rising order, and then words
    codes: Rows  # each row's position among the values
    rows: Rows  # each row's number in messages

    @cached_property
    def counts(self) -> Rows:
        return np.bincount(self.codes)

    @cached_property
    def numbers(self) -> Floats | None:
        """The values as numbers, unless they are words."""
        try:
            numbers = np.array(self.values, dtype=np.float64)
        except (OverflowError, TypeError, ValueError):
            return None
        return numbers if np.isfinite(numbers).all() else None

    @property
    def summary(self) -> str:
        return f"The label {self.name!r} holds {listed(map(shown, self.values), 10)}"

    def place(self, j: int) -> str:
        first = self.rows[np.argmax(self.codes == j)]
        more = f" and {self.counts[j] - 1:,} more" if self.counts[j] > 1 else ""
        return f"{shown(self.values[j])} (row {first}{more})"


def tally_of(name: str, cells: NDArray[Any], rows: Rows) -> Tally:
    """Of the spellings of one value, such as "Yes" and "yes ", the first stands for all."""
    import pandas as pd

    is_numeric = cells.dtype.kind in "biuf"
    codes, distinct = pd.factorize(cells, sort=is_numeric)
    if codes.min() < 0:
        raise InputError(f"y is missing (NaN) at index {codes.argmin()}. Remove unlabelled rows.")
    values = distinct.tolist()
    if is_numeric:
        return Tally(name, values, codes, rows)
    keys = list(map(comparable, values))
    first = dict(zip(keys[::-1], values[::-1], strict=True))
    order = sorted(first, key=lambda key: (isinstance(key, str), key))
    position = {key: j for j, key in enumerate(order)}
    merged = np.array([position[key] for key in keys])
    return Tally(name, [first[key] for key in order], merged[codes], rows)


def comparable(value: object) -> Key:
    """What values are compared by, so that 1 is 1.0 and 1,0, and "Yes " is "yes"."""
    text = folded(value)
    try:
        return float(text.replace(",", ".")) if any(map(str.isdigit, text)) else text
    except ValueError:
        return text


def is_measurement(tally: Tally) -> bool:
    numbers = tally.numbers
    if numbers is None or len(numbers) <= 2 or isinstance(tally.values[0], str):
        return False
    if (numbers != numbers.round()).any():
        return True
    is_numbering = numbers[0] in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    return len(numbers) > FEW_CLASSES and not (is_numbering and tally.counts.min() >= 5)


def lone_classes(tally: Tally) -> str:
    """An objection to classes with a single row, which cannot be both learned and tested."""
    lone = np.flatnonzero(tally.counts == 1)
    if len(tally.values) <= 2 or not len(lone):
        return ""
    return (
        f"{tally.summary}, with just a single row of {listed(map(tally.place, lone[:3]))}"
        f"{' and others' if len(lone) > 3 else ''}. Mend, merge or drop such rows."
    )


def slips(tally: Tally) -> list[int]:
    """The values that look like slips beside the others, and not like classes of their own."""
    keys, counts = list(map(comparable, tally.values)), tally.counts
    if not 2 < len(keys) <= 5 * FEW_CLASSES:
        return []
    order: list[int] = np.argsort(-counts, stable=True).tolist()
    second, third = counts[order[1:3]]
    is_pair = third <= max(2, counts.sum() / 100) and 4 * third < second
    if is_pair or set(keys) <= YES_OR_NO:
        return order[2:]
    if keys[-1] == 9 and set(keys[:-1]) <= {0, 1, 2, 3}:  # a questionnaire's "no answer"
        return [len(keys) - 1]
    words = {j: key for j, key in enumerate(keys) if isinstance(key, str)}
    if len(keys) == 3 and len(words) == 2:  # a number beside two words
        return [0]
    return [
        j
        for j, word in words.items()
        if word == folded(tally.name)  # the header again
        or any(_is_initial(word, other) for other in words.values())
        or any(_is_typo(word, words[k]) for k in words if counts[k] >= 5 * counts[j])
    ]


def _is_initial(letter: str, word: str) -> bool:
    """As Y is of yes, but not B of the rating BBB or A of the blood group AB."""
    return letter == word[:1] and word.isalpha() and len(set(word)) > 2


def _is_typo(rare: str, common: str) -> bool:
    """Numbers and letters that stand alone do not count, as in type 1 and type 2."""
    rare, common = (" ".join(re.findall(r"[^\W\d_]{3,}", text)) for text in (rare, common))
    is_close = difflib.SequenceMatcher(a=rare, b=common).ratio() > 0.8
    return rare != common and (is_close or sorted(rare) == sorted(common))
