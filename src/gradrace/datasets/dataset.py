"""A prepared problem: the matrices to train and test on, how they came to be, and its file."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Required, TypedDict

import numpy as np

from gradrace import files
from gradrace.datasets.features import Feature, Preparation
from gradrace.datasets.matrix import Floats
from gradrace.datasets.spelling import Notation
from gradrace.errors import InputError

ARRAYS = ("X", "y", "X_test", "y_test")


class Audit(TypedDict, total=False):
    """What was done to the data, as JSON: `lines` for people, and for a table a few counts."""

    lines: Required[list[str]]
    sha256: str
    rows_read: int
    rows_kept: int
    positive_rows: int
    test_rows: int
    redundant: list[str]  # columns, in a manifest


@dataclass(frozen=True)
class Dataset:
    """Matrices are C-ordered float64, one row per sample. A label is its class's number, 0 or 1.

    `classes[k]` is class k's label as the user spelled it. Where `positive` merges several values
    into a class, both labels are text that lists the values, as in ("0", "1, 2, 3, 4").
    """

    name: str
    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats
    columns: tuple[str, ...]
    audit: Audit = field(default_factory=lambda: Audit(lines=[]))
    threshold: float | None = None  # a published target loss for exactly this problem
    hidden: tuple[int, ...] = ()  # hidden layers, where the problem calls for a network
    classes: tuple[object, ...] = (0, 1)
    preparation: Preparation | None = None  # None for a matrix that is used with its own values

    def __post_init__(self) -> None:
        if (self.y == self.y[:1]).all():
            raise InputError(
                "The training rows hold one class, not both classes. "
                "Lower test_size (0 trains on every row), or add rows of the rarer class."
            )

    def transform(self, rows: object) -> Floats:
        """New raw rows as rows of `X`: one for each, in order, prepared as the training rows were.

        A DataFrame's columns are matched by name, and those that were no features are ignored.
        Rows without names have the table's columns in order, with or without the label.
        """
        from gradrace.datasets import transforming  # it imports pandas and Arrow

        if self.preparation:
            return transforming.prepared(rows, self.preparation)
        return transforming.as_given(rows, self.columns)


def save(dataset: Dataset, path: Path) -> None:
    """As arrays and JSON, with no pickle. A class's label such as a date is stored as text."""
    arrays = {name: getattr(dataset, name) for name in ARRAYS}
    facts = {name: value for name, value in vars(dataset).items() if name not in ARRAYS}
    facts["preparation"] = dataset.preparation and asdict(dataset.preparation)
    with files.replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, facts=json.dumps(facts, default=str).encode(), **arrays)


def restore(path: Path) -> Dataset:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].item())
            facts |= {name: tuple(facts[name]) for name in ("columns", "hidden", "classes")}
            if fitted := facts["preparation"]:
                features = [
                    Feature(**fields | {"notation": Notation(**fields["notation"])})
                    for fields in fitted.pop("features")
                ]
                facts["preparation"] = Preparation(**fitted, features=features)
            return Dataset(**facts, **{name: stored[name] for name in ARRAYS})
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is missing, damaged or not a prepared dataset. Prepare the data again."
        ) from error
