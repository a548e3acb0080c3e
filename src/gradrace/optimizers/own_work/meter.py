"""Counting the arithmetic of one update: that on arrays, and the lines of Python that it runs."""

from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from gradrace.core.arrays import Matrix
from gradrace.optimizers.own_work.reading import place
from gradrace.optimizers.step_source import PER_NUMBER

Line = tuple[str, int]  # a file, and a line in it

SLACK = 4  # times its charge that a rule may spend
CHARGE_SLACK = 2  # times what it pays with f.charge
SCALARS = 1000  # operations allowed on top, for what a rule does with single numbers
PER_LINE = 2  # operations
MOST_CALLS = 100  # of the objective, after which a line search is taken to be endless
PRODUCTS = (np.dot, np.inner, np.vdot)
FREE = (np.shape, np.ndim, np.size)


class UncountedError(BaseException):
    """The rule does what it is not charged for. Its own `except Exception` must not catch this."""


class Meter:
    """For one update. It raises UncountedError as soon as the rule has spent its allowance."""

    def __init__(self, size: int, numbers: int, files: set[str], pays_for_matrix: bool) -> None:
        self.size, self.files, self.pays_for_matrix = size, files, pays_for_matrix
        self.left = SCALARS + SLACK * PER_NUMBER * numbers  # those that the flat rate is paid for
        self.calls = 0
        self.line: Line = ("", 0)
        self.lines: set[Line] = set()
        self.array = type("Metered", (Metered,), {"meter": self})

    def trace(self, frame: FrameType, event: str, _: object) -> Any:
        """For sys.settrace."""
        if frame.f_code.co_filename not in self.files:
            return None
        if event == "line":
            self.line = (frame.f_code.co_filename, frame.f_lineno)
            self.lines.add(self.line)
            self.spend(PER_LINE)
        return self.trace

    def earn(self, numbers: int) -> None:
        """A call of the objective pays for some arithmetic on the numbers that it returns."""
        self.left += SLACK * PER_NUMBER * numbers
        self.calls += 1
        if self.calls > MOST_CALLS:
            raise TimeoutError

    def charge(self, operations: float) -> None:
        self.left += CHARGE_SLACK * int(operations)

    def spend(self, operations: float) -> None:
        self.left -= int(operations)
        if self.left < 0:
            self.refuse(
                "it does far more arithmetic by itself {} than an update is charged for, and does "
                "not pay first with f.charge"
            )

    def refuse(self, reason: str) -> NoReturn:
        raise UncountedError(reason.format(place(*self.line)))

    def call(self, function: Callable[..., Any], arguments: Any, keys: Any) -> Any:
        """Call a NumPy function, and count it."""
        arguments, keys = _plain(arguments), {key: _plain(value) for key, value in keys.items()}
        result = function(*arguments, **keys)
        largest_in = max((array.size for array in _arrays(arguments)), default=0)
        for array in _arrays(result):
            is_square = array.shape[-2:] == (self.size, self.size)
            if is_square and array.size > largest_in and not self.pays_for_matrix:
                self.refuse("it builds a matrix of weights by weights {}, which is not counted")
        largest_out = max((array.size for array in _arrays(result)), default=1)
        is_product = function in PRODUCTS or getattr(function, "signature", None)
        if is_product and np.ndim(arguments[0]):
            self.spend(max(largest_in, 2 * largest_out * np.shape(arguments[0])[-1]))
        elif function not in FREE:
            self.spend(max(largest_in, largest_out))
        return self.watched(result)

    def watched(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self.watched, value))
        return value.view(self.array) if isinstance(value, np.ndarray) else value


class Metered(np.ndarray):
    """An array that tells its meter what is done with it."""

    meter: Meter

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keys: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self.meter.call(function, inputs, keys)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keys: Any) -> Any:
        return self.meter.call(function, arguments, keys)

    def dot(self, *arguments: Any) -> Any:
        return np.dot(self, *arguments)


def _plain(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    return value.view(np.ndarray) if isinstance(value, Metered) else value


def _arrays(value: object) -> Iterator[Matrix]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _arrays(item)
    elif isinstance(value, np.ndarray):
        yield value
