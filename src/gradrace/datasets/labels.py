"""From a label's distinct values to classes, or to a measurement. Files and arrays share this."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.dataset import Label
from gradrace.datasets.matrix import Floats
from gradrace.datasets.options import as_typed, is_none, items
from gradrace.datasets.phrases import counted, listed, plain, shown
from gradrace.datasets.tally import (
    FEW_CLASSES,
    Key,
    Tally,
    comparable,
    is_measurement,
    lone_classes,
    slips,
    tally_of,
)
from gradrace.errors import InputError

# These mean 0 even where they sort last, as in ja/nein or +/-.
NEGATIVE = {"-", "no", "nein", "nee", "nej", "não", "нет", "negative", "normal", "healthy"}
NEGATION = re.compile(r"(?:^|[ _])(?:no|not|non|never|without|nicht|keine?|\w+n't)[ _.-]")
NEGATING_PREFIXES = ("no", "not", "non", "un", "in", "im", "ir", "il", "dis")
# YAML turns yes and no into booleans before they get here.
SPELLINGS = {True: ("true", "yes", "on", 1.0), False: ("false", "no", "off", 0.0)}
REGRESSION = "To fit its numbers, give model=least_squares."


@dataclass(frozen=True)
class EncodedLabel:
    """A label as `Dataset` holds it."""

    y: Floats
    label: Label
    members: tuple[list[Any], ...] = ()  # each class's values

    @property
    def classes(self) -> tuple[object, ...]:
        if all(len(values) == 1 for values in self.members):
            return tuple(values[0] for values in self.members)
        return tuple(listed(values, 10) for values in self.members)

    @property
    def line(self) -> str:
        """For the audit."""
        if not self.members:
            return self.label.range_line(self.y)
        names = [listed(map(shown, values)) for values in self.members]
        if len(names) > 2:
            counts = np.bincount(self.y.astype(np.int64))
            sizes = (f"{name} ({count:,})" for name, count in zip(names, counts, strict=True))
            return f"{self.label.heading} {len(names):,} classes, with rows: {listed(sizes, 12)}."
        ones, rows = int(self.y.sum()), len(self.y)
        return (
            f"{self.label.heading} {names[1]} as 1 ({counted(ones, 'row')}, {ones / rows:.1%}); "
            f"{names[0]} as 0 ({counted(rows - ones, 'row')})."
        )


def of_array(y: NDArray[Any]) -> EncodedLabel:
    """An array is taken as meant, so only what cannot be classes is objected to."""
    remedy = "For classes, pass them as text, or make two, as in y > 0."
    if y.dtype.kind in "biuf":  # the usual cases need no tally, which can cost more than a run
        zeros, ones = np.count_nonzero(y == 0), np.count_nonzero(y == 1)
        if zeros and ones and zeros + ones == len(y):
            zero, one = np.array([0, 1], y.dtype).tolist()
            return EncodedLabel(y.astype(np.float64, copy=False), Label(), ([zero], [one]))
        if np.isinf(y).any():
            raise InputError(f"y is infinite at index {np.isinf(y).argmax()}. Remove such rows.")
        first = np.unique(y[:100]).astype(np.float64)
        if len(first) > 2 and (first % 1).any() and not np.isnan(y).any():
            objection = f"The label 'y' is a measurement, not classes. {REGRESSION} {remedy}"
            return EncodedLabel(np.ascontiguousarray(y, np.float64), Label(objection=objection))
    tally = tally_of("y", y, np.arange(len(y)))
    if objection := _objection(tally, is_meant=False):
        return _as_measured(tally, objection, remedy if is_measurement(tally) else "")
    return _as_classes(tally, None)


def of_file(tally: Tally, positive: object, advice: str = "", asks: bool = True) -> EncodedLabel:
    """`advice` names other labels. `asks` is whether values that look like slips are doubted."""
    is_meant = positive is not None
    objection = _objection(tally, is_meant)
    if len(tally.values) < 2:
        raise InputError(f"{objection} {advice}".strip())
    # Where a class is called none, positive=none chooses it, and an empty list keeps every class.
    has_none = tally.numbers is None and any(map(is_none, tally.values))
    keep_all = as_typed("positive") if has_none else "positive=none"
    if items(positive) and (has_none or not is_none(positive)):
        return _as_classes(tally, positive)
    if not objection and asks and not is_meant and (doubtful := slips(tally)):
        places = listed(map(tally.place, doubtful), 3)
        objection = f"{tally.summary}, where {places} may be a slip and no class. If so, mend it."
    if not objection:
        return _as_classes(tally, None)
    remedies = [_offer_positive(tally), advice]
    if not lone_classes(tally):
        remedies.insert(0, f"If each value is a class, give {keep_all}.")
    return _as_measured(tally, objection, " ".join(filter(None, remedies)))


def _objection(tally: Tally, is_meant: bool) -> str:
    """Why the values cannot be classes, if so. `is_meant` is whether the user says they are."""
    if len(tally.values) < 2:
        return f"{tally.summary} and nothing else. Add a second class."
    if is_measurement(tally) and not is_meant:
        return f"{tally.summary}: a measurement, not classes."
    return lone_classes(tally)


def _as_measured(tally: Tally, objection: str, remedy: str) -> EncodedLabel:
    """Numbers that are no classes may still suit a model. Words suit none."""
    if tally.numbers is None:
        raise InputError(f"{objection} {remedy}".strip())
    label = Label(tally.name, objection=f"{objection} {REGRESSION} {remedy}".strip())
    return EncodedLabel(tally.numbers[tally.codes], label)


def _as_classes(tally: Tally, positive: object) -> EncodedLabel:
    keys = list(map(comparable, tally.values))
    if positive is not None:
        chosen = _chosen(set(keys), positive, tally.summary)
        class_of = [int(key in chosen) for key in keys]
    elif len(keys) == 2:
        later = max(keys, key=lambda key: _positivity(key, set(keys)))
        class_of = [int(key == later) for key in keys]
    else:
        class_of = list(range(len(keys)))
    members: tuple[list[Any], ...] = tuple([] for _ in set(class_of))
    for value, number in zip(tally.values, class_of, strict=True):
        members[number].append(value)
    numbers = []
    if positive is None and tally.numbers is not None:
        numbers = tally.numbers[np.argsort(class_of)].tolist()
    y = np.array(class_of, np.float64)[tally.codes]
    return EncodedLabel(y, Label(tally.name, numbers), members)


def _offer_positive(tally: Tally) -> str:
    if len(tally.values) > FEW_CLASSES or is_measurement(tally):
        return ""
    names = [plain(value) for value in tally.values]
    one, several = as_typed("positive", names[-1]), as_typed("positive", *names[1:])
    return f"For two classes, say which values count as 1, as in {one} or {several}."


def _positivity(key: Key, both: set[Key]) -> tuple[bool, bool, bool, Key]:
    """Of two values, the one that sorts last by this counts as 1."""
    opposites = {f"{prefix}{other}" for prefix in NEGATING_PREFIXES for other in both}
    is_negated = key in opposites or bool(NEGATION.search(str(key)))
    return key not in NEGATIVE, not is_negated, isinstance(key, str), key


def _chosen(keys: set[Key], positive: object, summary: str) -> set[Key]:
    wanted = [positive] if comparable(positive) in keys else items(positive)
    chosen: set[Key] = set()
    for item in wanted:
        spellings = SPELLINGS[item] if isinstance(item, bool) else [comparable(item)]
        matches = keys.intersection(spellings)
        # A scale such as [1,2,3,4] may have grades that one file lacks. A word is a typo.
        if not matches and isinstance(comparable(item), str):
            raise InputError(f"{summary}, but no {shown(item)}. Give one of these as positive.")
        chosen |= matches
    if not chosen or chosen == keys:
        raise InputError(
            f"{summary}, and positive={positive} matches {'all' if chosen else 'none'} of them. "
            "Name the values of one class, and leave those of the other."
        )
    return chosen
