"""The flat weight vector, seen as a model's blocks."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gradrace.compile.jit import jitable
from gradrace.core.arrays import Integers, Matrix, Vector

Shape = tuple[int, ...]
Scalar = TypeVar("Scalar", bound=np.generic)


def size_of(shapes: Sequence[Shape]) -> int:
    """How many numbers such blocks hold together."""
    return sum(map(math.prod, shapes))


def split(flat: NDArray[Scalar], shapes: Sequence[Shape]) -> list[NDArray[Scalar]]:
    """Views of the vector's stretches, one after the other, in these shapes."""
    views, start = [], 0
    for shape in shapes:
        end = start + math.prod(shape)
        views.append(flat[start:end].reshape(shape))
        start = end
    return views


def packed(shapes: Sequence[Shape]) -> Integers:
    """As compiled code can hold them: each shape is its length, and then its axes."""
    return np.array([number for shape in shapes for number in (len(shape), *shape)], np.int64)


def unpacked(numbers: Integers) -> list[Shape]:
    rest = iter(numbers.tolist())
    return [tuple(next(rest) for _ in range(length)) for length in rest]


@jitable()
def matrices(w: Vector, numbers: Integers) -> list[Matrix]:
    """Views of the blocks that have two axes or more. All axes but the first become columns."""
    views, start, at = [], 0, 0
    while at < numbers.size:
        shape = numbers[at + 1 : at + 1 + numbers[at]]
        end = start + shape.prod()
        if shape.size > 1:
            views.append(w[start:end].reshape((shape[0], -1)))
        start, at = end, at + 1 + shape.size
    return views
