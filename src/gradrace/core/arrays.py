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

# A rule's state with this annotation is a matrix: `memory` rows, each the shape of the weights.
History = Annotated[Matrix, "history"]


def aligned(size: int) -> Vector:
    """Uninitialized, and starting on a cache line, so that no vector load straddles two."""
    room = np.empty(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size]
