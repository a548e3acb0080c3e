"""A prepared problem: the matrices to train and test on, and how they came to be."""

from dataclasses import dataclass, field
from typing import Required, TypedDict

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets.preparation import AsGiven, Preparation
from gradrace.errors import InputError


class Audit(TypedDict, total=False):
    """What was done to the data, as JSON: `lines` for people, and for a file the same facts."""

    lines: Required[list[str]]
    sha256: str
    rows_read: int
    rows_kept: int
    gaps: dict[str, int]
    missing: str
    label: str
    positive_rows: int
    numbers: list[str]
    categories: dict[str, int]
    left_out: dict[str, str]
    notes: list[str]
    repeated_rows: int
    test_rows_in_training: int
    train_rows: int
    test_rows: int
    scale_on: str


@dataclass(frozen=True)
class Dataset:
    """Matrices are C-ordered float64, one row per sample. A label is its class's number, 0 or 1.

    `classes[k]` is class k's label as the user spelled it. Where `positive` merges several values
    into a class, both labels are text that lists the values, as in ("0", "1, 2, 3, 4").
    """

    name: str
    X: NDArray[np.float64]
    y: NDArray[np.float64]
    X_test: NDArray[np.float64]
    y_test: NDArray[np.float64]
    columns: tuple[str, ...]
    audit: Audit = field(default_factory=lambda: Audit(lines=[]))
    threshold: float | None = None  # a published target loss for exactly this problem
    hidden: tuple[int, ...] = ()  # hidden layers, where the problem calls for a network
    classes: tuple[object, ...] = (0, 1)
    preparation: Preparation = field(default_factory=AsGiven)

    def __post_init__(self) -> None:
        if (self.y == self.y[:1]).all():
            raise InputError(
                "The training rows hold one class, not both classes. "
                "Lower test_size (0 trains on every row), or add rows of the rarer class."
            )

    def transform(self, rows: object) -> NDArray[np.float64]:
        """New raw rows as rows of `X`: one for each, in order, prepared as the training rows were.

        A DataFrame's columns are matched by name, and those that were no features are ignored.
        Rows without names have the table's columns in order, with or without the label.
        """
        from gradrace.datasets.transforming import transform  # it imports pandas and Arrow

        return transform(rows, self.preparation, self.columns)
