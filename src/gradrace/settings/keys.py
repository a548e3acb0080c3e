"""The keys that describe a run, and the values that each allows."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from gradrace.core.loop import SCHEDULES
from gradrace.core.sampling import SAMPLINGS
from gradrace.errors import InputError, unknown

Check = Callable[[str, Any], Any]

INITS = ("normal", "zeros")
DEFAULTS: dict[str, Any] = {
    "steps": 1000,
    "init": "normal",
    "sampling": "shuffle",
    "schedule": "constant",
    "l2": 0.0,
    "threshold": None,
    "score_every": None,
    "stop": False,
    "seed": 0,
}
RUN_KEYS = ("alpha", "beta", "batch_size", *DEFAULTS)


def check(key: str, value: Any, like: Any = None) -> Any:
    """The value in its plain form. A setting of the user's own is a number `like` its default."""
    if key not in CHECKS and isinstance(like, int):
        return _whole(key, int(value) if isinstance(value, bool) else value)
    return CHECKS.get(key, _any_number)(key, value)


def _number(allowed: Callable[[float], bool], words: str, kind: type = float) -> Check:
    def check_number(key: str, value: Any) -> Any:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and abs(value) < 1e308 and allowed(value) and kind(value) == value):
            raise InputError(f"{key} must be {words}, not {value!r}.")
        return kind(value)

    return check_number


def _count(least: int, most: int, besides: str = "") -> Check:
    words = f"{besides}a whole number from {least} to {most:,}"
    return _number(lambda value: least <= value <= most, words, int)


def _choice(choices: tuple[str, ...]) -> Check:
    def check_choice(key: str, value: Any) -> Any:
        if not isinstance(value, str) or value not in choices:
            raise unknown(key, value, choices)
        return value

    return check_choice


def _batch_size(key: str, value: Any) -> int | str:
    return "full" if str(value) == "full" else int(_count(1, 10**12, "full or ")(key, value))


def _init(key: str, value: Any) -> Any:
    """A name or, from Python, the weights themselves."""
    if isinstance(value, str) or np.ndim(value) != 1:
        return _choice(INITS)(key, value)
    return tuple(_any_number("each starting weight", w) for w in np.asarray(value).tolist())


def _flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{key} must be true or false, not {value!r}.")
    return bool(value)


_any_number = _number(math.isfinite, "a number")
_whole = _number(math.isfinite, "a whole number, as its default is", int)
_positive = _number(lambda value: value > 0, "a number above 0")
_not_negative = _number(lambda value: value >= 0, "a number that is 0 or more")
_fraction = _number(lambda value: 0 <= value < 1, "a number from 0 up to, but not including, 1")

CHECKS: dict[str, Check] = {
    **dict.fromkeys(["alpha", "eps"], _positive),
    **dict.fromkeys(["beta", "beta2", "decay"], _fraction),
    **dict.fromkeys(["l2", "threshold", "weight_decay"], _not_negative),
    **dict.fromkeys(["studies", "trials", "seeds", "tuning_seeds"], _count(1, 10_000)),
    "budget": _number(lambda value: 1 <= value <= 1e7, "a number from 1 to 10,000,000"),
    "batch_size": _batch_size,
    "memory": _count(1, 1000),
    "steps": _count(0, 10**10),
    "score_every": _count(1, 10**10),
    "seed": _count(0, 2**32 - 1),
    "init": _init,
    "sampling": _choice(SAMPLINGS),
    "schedule": _choice(SCHEDULES),
    "stop": _flag,
}
