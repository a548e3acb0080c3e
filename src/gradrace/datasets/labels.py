"""From a label's distinct values to classes. Files and arrays share this rule."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.matrix import Floats
from gradrace.datasets.options import as_typed, folded, items
from gradrace.datasets.phrases import listed, plain, shown
from gradrace.errors import InputError

# These mean 0 even where they sort last, as in ja/nein or +/-.
NEGATIVE = {"-", "no", "nein", "nee", "nej", "não", "нет", "negative", "normal", "healthy"}
NEGATION = re.compile(r"(?:^|[ _])(?:no|not|non|never|without|nicht|keine?|\w+n't)[ _.-]")
NEGATING_PREFIXES = ("no", "not", "non", "un", "in", "im", "ir", "il", "dis")
# YAML turns yes and no into booleans before they get here.
SPELLINGS = {True: ("true", "yes", "on", 1.0), False: ("false", "no", "off", 0.0)}
MOST_GRADES = 20  # a label with more values is a measurement, so none is offered as positive

Key = float | str


def encode_labels(
    y: NDArray[Any], positive: object, what: str, remedy: str = ""
) -> tuple[Floats, tuple[object, ...]]:
    """Each row's class, and each class's label. `remedy` is for a label with too many values."""
    if y.dtype.kind in "biuf" and positive is None:
        zeros, ones = np.count_nonzero(y == 0), np.count_nonzero(y == 1)
        if zeros and ones and zeros + ones == len(y):
            return y.astype(np.float64, copy=False), tuple(np.array([0, 1], y.dtype).tolist())
    import pandas as pd

    codes, distinct = pd.factorize(y, sort=y.dtype != object)
    if codes.min() < 0:
        raise InputError(f"y is missing (NaN) at index {codes.argmin()}. Remove unlabelled rows.")
    values = distinct.tolist()
    numbers = class_numbers(values, positive, what, remedy or offer_positive(values))
    return numbers[codes], class_labels(values, numbers)


def class_numbers(values: Sequence[object], positive: object, what: str, remedy: str) -> Floats:
    """The class of each distinct value."""
    keys = [comparable(value) for value in values]
    found = f"{what} holds {listed(map(shown, values), 10)}"
    distinct = set(keys)
    if len(distinct) < 2:
        raise InputError(
            f"{found} and nothing else. Add rows of a second class, or take another label."
        )
    if positive is not None:
        chosen = _chosen(distinct, positive, found)
    elif len(distinct) == 2:
        chosen = {max(distinct, key=lambda key: _positivity(key, distinct))}
    else:
        raise InputError(f"{found}: {len(distinct):,} values, not two. {remedy}")
    return np.array([key in chosen for key in keys], dtype=np.float64)


def class_labels(values: Sequence[object], numbers: Floats) -> tuple[object, ...]:
    """What `Dataset.classes` holds, given the distinct values and the class of each."""
    members: list[dict[Key, object]] = [{}, {}]
    for value, number in zip(values, numbers, strict=True):
        members[int(number)].setdefault(comparable(value), value)
    spelled = [list(group.values()) for group in members]
    if all(len(group) == 1 for group in spelled):
        return tuple(group[0] for group in spelled)
    return tuple(listed(group, 10) for group in spelled)


def offer_positive(values: Sequence[object]) -> str:
    """Advice for a label with more than two values."""
    if not 2 < len(values) <= MOST_GRADES:
        return ""
    names = [plain(value) for value in values]
    one, several = as_typed("positive", names[-1]), as_typed("positive", *names[1:])
    return f"Say which count as 1, as in {one} or {several}."


def comparable(value: object) -> Key:
    """What values are compared by, so that 1 is 1.0 and 1,0, and "Yes " is "yes"."""
    text = folded(value)
    try:
        return float(text.replace(",", ".")) if any(map(str.isdigit, text)) else text
    except ValueError:
        return text


def _positivity(key: Key, both: set[Key]) -> tuple[bool, bool, bool, Key]:
    """Of two values, the one that sorts last by this counts as 1."""
    opposites = {f"{prefix}{other}" for prefix in NEGATING_PREFIXES for other in both}
    is_negated = key in opposites or bool(NEGATION.search(str(key)))
    return key not in NEGATIVE, not is_negated, isinstance(key, str), key


def _chosen(keys: set[Key], positive: object, found: str) -> set[Key]:
    wanted = [positive] if comparable(positive) in keys else items(positive)
    chosen: set[Key] = set()
    for item in wanted:
        spellings = SPELLINGS[item] if isinstance(item, bool) else [comparable(item)]
        matches = keys.intersection(spellings)
        # A scale such as [1,2,3,4] may have grades that one file lacks. A word is a typo.
        if not matches and isinstance(comparable(item), str):
            raise InputError(f"{found}, but no {shown(item)}. Give one of these as positive.")
        chosen |= matches
    if not chosen or chosen == keys:
        raise InputError(
            f"{found}, and positive={positive} matches {'all' if chosen else 'none'} of them. "
            "Name the values of one class, and leave those of the other."
        )
    return chosen
