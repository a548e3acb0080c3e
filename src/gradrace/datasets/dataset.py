"""A prepared problem: the matrices to train and test on, and how they came to be."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Required, TypedDict

import numpy as np
from numpy.typing import NDArray

from gradrace.datasets import matrix
from gradrace.datasets.features import Preparation
from gradrace.datasets.matrix import Floats, Matrix
from gradrace.datasets.phrases import listed, shown
from gradrace.errors import InputError

ARRAYS = ("X", "y", "X_test", "y_test")
CSR_PARTS = ("data", "indices", "indptr")


class Audit(TypedDict, total=False):
    """What was done to the data, as JSON: `lines` for people, and for a table a few counts."""

    lines: Required[list[str]]
    sha256: str
    rows_read: int
    rows_kept: int
    positive_rows: int  # for two classes
    test_rows: int
    redundant: list[str]  # columns, in a manifest


@dataclass(frozen=True)
class Label:
    """What it takes to read the label as classes, or as numbers."""

    name: str = "y"
    numbers: list[float] = field(default_factory=list)  # of each class, unless classes are words
    objection: str = ""  # why it cannot be classes, and what to do

    @property
    def heading(self) -> str:
        return f"Label {self.name}:"

    def range_line(self, y: Floats) -> str:
        return f"{self.heading} numbers from {y.min():g} to {y.max():g}, with mean {y.mean():g}."


@dataclass(frozen=True)
class Dataset:
    """Matrices are float64, a row per sample: C-ordered, or CSR with sorted, distinct indices.

    A label is its class's number, and `classes[k]` is class k's label as the user spelled it. Where
    `positive` merges values into a class, both labels are text, as in ("0", "1, 2, 3, 4").
    With no `classes`, a label is a number in its own units.
    """

    name: str
    X: Matrix
    y: Floats
    X_test: Matrix
    y_test: Floats
    columns: Sequence[str]
    audit: Audit = field(default_factory=lambda: Audit(lines=[]))
    threshold: float | None = None  # a published target loss for exactly this problem
    hidden: tuple[int, ...] = ()  # hidden layers, where the problem calls for a network
    classes: tuple[object, ...] = (0, 1)
    preparation: Preparation | None = None  # None for a matrix that is used with its own values
    label: Label = field(default_factory=Label)

    def as_classes(self) -> "Dataset":
        """This dataset, for a model of classes, if it can be trained on as such."""
        if not self.classes:
            raise InputError(self.label.objection or "This data was read as numbers, not classes.")
        if absent := [label for k, label in enumerate(self.classes) if k not in self.y]:
            raise InputError(
                f"The split leaves no training row of the class {listed(map(shown, absent))}. "
                "Lower test_size (0 trains on every row), or add rows of that class."
            )
        return self

    def as_numbers(self) -> "Dataset":
        """With the labels in their own units, for a regression. Two words are 0 and 1."""
        if not self.classes:
            return self
        if not self.label.numbers and len(self.classes) == 2:
            return replace(self, classes=(), threshold=None)
        if not self.label.numbers:
            raise InputError(
                f"This model predicts numbers, but the label {self.label.name!r} holds words: "
                f"{listed(map(shown, self.classes))}. Give model=logistic, name a column of "
                "numbers with label=, or say which values count as 1 with positive=."
            )
        y, y_test = (np.take(self.label.numbers, k.astype(np.int64)) for k in (self.y, self.y_test))
        line = self.label.range_line(np.concatenate([y, y_test]))
        audit = self.audit.copy()
        audit.pop("positive_rows", None)
        audit["lines"] = [line if s.startswith(self.label.heading) else s for s in audit["lines"]]
        return replace(self, y=y, y_test=y_test, classes=(), threshold=None, audit=audit)

    def dense(self) -> "Dataset":
        """With dense rows, for a model that needs them, if they fit in memory."""
        return replace(self, X=matrix.dense(self.X), X_test=matrix.dense(self.X_test))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All of its numbers. A sparse matrix has three arrays."""
        arrays: dict[str, NDArray[Any]] = {}
        for name in ARRAYS:
            if matrix.is_sparse(array := getattr(self, name)):
                arrays |= {f"{name}.{part}": getattr(array, part) for part in CSR_PARTS}
            else:
                arrays[name] = array
        return arrays

    def transform(self, rows: object) -> Matrix:
        """New raw rows as rows of `X`: one for each, in order, prepared as the training rows were.

        A DataFrame's columns are matched by name, and those that were no features are ignored.
        Rows without names have the table's columns in order, with or without the label.
        `X`, `X_test` and slices of them are prepared already, and stay as they are.
        """
        from gradrace.datasets import transforming  # it imports pandas and Arrow

        if self.preparation and not self._is_own_rows(rows):
            return transforming.prepared(rows, self.preparation)
        return transforming.as_given(rows, self.columns, matrix.is_sparse(self.X))

    def _is_own_rows(self, rows: object) -> bool:
        return isinstance(rows, np.ndarray) and any(
            np.may_share_memory(rows, own) for own in (self.X, self.X_test)
        )
