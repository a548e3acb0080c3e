"""Each check takes a key's name and what the user gave, and returns it in its plain form."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from gradrace.errors import InputError, unknown

Check = Callable[[str, Any], Any]


def number(allowed: Callable[[float], bool], words: str, kind: type = float) -> Check:
    def check(key: str, value: Any) -> object:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and abs(value) < 1e308 and allowed(value) and kind(value) == value):
            raise InputError(f"{key} must be {words}, not {value!r}.")
        return kind(value)

    return check


def count(least: int, most: int, besides: str = "") -> Check:
    words = f"{besides}a whole number from {least} to {most:,}"
    return number(lambda value: least <= value <= most, words, int)


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]

    def __call__(self, key: str, value: object) -> object:
        if not isinstance(value, str) or value not in self.choices:
            raise unknown(f"value of {key}", value, self.choices)
        return value


class ChoiceOrWeights(Choice):
    def __call__(self, key: str, value: object) -> object:
        if isinstance(weights := _plain(value), list | tuple):
            return tuple(finite("each starting weight", weight) for weight in weights)
        return super().__call__(key, value)


def rows(key: str, value: object) -> object:
    return "full" if str(value) == "full" else count(1, 10**12, "full or ")(key, value)


def flag(key: str, value: object) -> bool:
    if not isinstance(plain := _plain(value), bool):
        raise InputError(f"{key} must be true or false, not {value!r}.")
    return plain


def column(key: str, value: object) -> object:
    if not isinstance(value, str | Real):
        raise InputError(f"{key} takes the name of one column, as in {key}=outcome.")
    return value


def names(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not value:
        raise InputError(f"{key} must be a list of names, such as [gd,adam], not {value!r}.")
    return tuple(map(str, value))


def widths(key: str, value: object) -> tuple[int, ...]:
    """Of a network's layers."""
    given = _plain(value)
    each = given if isinstance(given, list | tuple) else [given]
    return tuple(count(1, 10_000)(f"each width in {key}", width) for width in each)


def keys(key: str, value: object) -> object:
    if not isinstance(value, dict):
        raise InputError(f"{key} must hold keys, as in {{batch_size: 32}}, not {value!r}.")
    return value


def text(_: str, value: object) -> str:
    return str(value)


def anything(_: str, value: object) -> object:
    """For a value that only the data can judge. An iterator would be empty at its second use."""
    return list(value) if isinstance(value, Iterator) else value


def _plain(value: object) -> object:
    """An array, a tensor or a NumPy scalar as Python's own list or scalar."""
    return value.tolist() if hasattr(value, "tolist") else value


finite = number(math.isfinite, "a number")
whole = number(math.isfinite, "a whole number, as its default is", int)
positive = number(lambda value: value > 0, "a number above 0")
not_negative = number(lambda value: value >= 0, "a number that is 0 or more")
fraction = number(lambda value: 0 <= value < 1, "a number from 0 up to, but not including, 1")
