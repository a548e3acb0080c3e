"""Names for the arrays that the engine passes around."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Vectors = tuple[Vector, ...]
Matrix = NDArray[np.float64]
Integers = NDArray[np.int64]
Rows = NDArray[np.int32]  # row numbers
Flags = NDArray[np.bool_]

LINE = 16  # floats that a processor may fetch together

# A rule's state with this annotation is a matrix: `memory` rows, each the shape of the weights.
History = Annotated[Matrix, "history"]


def aligned(size: int) -> Vector:
    """Zeros on cache lines of their own.

    No vector load then straddles two, and no two threads fight over one.
    """
    room = np.zeros(size + 2 * LINE)
    return room[-(room.ctypes.data // 8) % LINE :][:size]
