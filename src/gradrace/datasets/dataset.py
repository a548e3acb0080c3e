"""A prepared problem: the matrices to train and test on, and how they came to be."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradrace.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """Matrices are C-ordered float64, one row per sample. Labels are 0.0 or 1.0."""

    name: str
    X: NDArray[np.float64]
    y: NDArray[np.float64]
    X_test: NDArray[np.float64]
    y_test: NDArray[np.float64]
    columns: tuple[str, ...]
    audit: dict[str, Any] = field(default_factory=dict)  # what was done to the data, as JSON
    threshold: float | None = None  # a published target loss for exactly this problem
    hidden: tuple[int, ...] = ()  # hidden layers, where the problem calls for a network

    def __post_init__(self) -> None:
        if (self.y == self.y[:1]).all():
            raise InputError(
                "The training rows do not have both classes. "
                "Lower test_size (0 trains on every row), or add rows of the rarer class."
            )
