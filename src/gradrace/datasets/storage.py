"""A prepared dataset as one .npz file."""

import json
import zipfile
from pathlib import Path

import numpy as np

from gradrace import files
from gradrace.datasets.dataset import Dataset
from gradrace.errors import InputError

ARRAYS = ("X", "y", "X_test", "y_test")


def save(dataset: Dataset, path: Path) -> None:
    arrays = {name: getattr(dataset, name) for name in ARRAYS}
    facts = {name: value for name, value in vars(dataset).items() if name not in ARRAYS}
    with files.replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, facts=json.dumps(facts).encode(), **arrays)


def restore(path: Path) -> Dataset:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].item())
            facts |= {name: tuple(facts[name]) for name in ("columns", "hidden")}
            return Dataset(**facts, **{name: stored[name] for name in ARRAYS})
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is missing, damaged or not a prepared dataset. Prepare the data again."
        ) from error
