"""A prepared dataset as one .npz file of arrays and JSON, with no pickle."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gradrace import files
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.preparation import (
    AsGiven,
    Categories,
    Feature,
    Notation,
    Numbers,
    Preparation,
    Standardized,
)
from gradrace.errors import InputError

ARRAYS = ("X", "y", "X_test", "y_test")


def save(dataset: Dataset, path: Path) -> None:
    """A class's label that JSON cannot hold, such as a date, is stored as text."""
    arrays = {name: getattr(dataset, name) for name in ARRAYS}
    facts = {name: value for name, value in vars(dataset).items() if name not in ARRAYS}
    facts["preparation"] = asdict(dataset.preparation)
    with files.replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, facts=json.dumps(facts, default=str).encode(), **arrays)


def restore(path: Path) -> Dataset:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            facts = _with_tuples(json.loads(stored["facts"].item()))
            facts["preparation"] = _preparation(_with_tuples(facts["preparation"]))
            return Dataset(**facts, **{name: stored[name] for name in ARRAYS})
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is missing, damaged or not a prepared dataset. Prepare the data again."
        ) from error


def _preparation(fields: dict[str, Any]) -> Preparation:
    if "features" not in fields:
        return AsGiven(**fields)
    fields["features"] = tuple(_feature(_with_tuples(feature)) for feature in fields["features"])
    return Standardized(**fields)


def _feature(fields: dict[str, Any]) -> Feature:
    if "levels" in fields:
        return Categories(**fields)
    fields["notation"] = Notation(**fields["notation"])
    return Numbers(**fields)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON gives a record's tuples back as lists."""
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
