"""A prepared dataset's file, which the pipeline's stages hand to each other."""

import io
import json
import zipfile
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gradrace import files
from gradrace.datasets.dataset import ARRAYS, CSR_PARTS, Dataset, Label
from gradrace.datasets.features import Feature, Preparation
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.spelling import Notation
from gradrace.errors import InputError


def save(dataset: Dataset, path: Path) -> None:
    """As arrays and JSON, with no pickle. A class's label such as a date is stored as text."""
    facts = {name: value for name, value in vars(dataset).items() if name not in ARRAYS}
    text = json.dumps(facts, default=lambda x: vars(x) if is_dataclass(x) else str(x))
    arrays: dict[str, Any] = dataset.arrays()
    with files.replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, facts=text.encode(), **arrays)


def restore(path: Path) -> Dataset:
    try:
        with zipfile.ZipFile(path) as archive:
            # Reading a member whole makes zipfile test its checksum.
            stored = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        facts = _facts(json.loads(stored["facts"].item()))
        for name in ("X", "X_test"):
            if name not in stored:
                from scipy.sparse import csr_array

                data, indices, indptr = (stored[f"{name}.{part}"] for part in CSR_PARTS)
                shape = len(indptr) - 1, len(facts["columns"])
                stored[name] = csr_array((data, indices, indptr), shape)
        return Dataset(**facts, **{name: stored[name] for name in ARRAYS})
    except Exception as error:  # on damaged bytes, zipfile raises errors of any type
        raise InputError(
            f"{path} is missing, damaged or not a prepared dataset. Prepare the data again."
        ) from error


def _facts(stored: dict[str, Any]) -> dict[str, Any]:
    """The records and tuples that JSON has turned into objects and lists."""
    columns = stored["columns"]
    facts = stored | {
        "columns": DefaultNames(**columns) if isinstance(columns, dict) else tuple(columns),
        "hidden": tuple(stored["hidden"]),
        "classes": tuple(stored["classes"]),
        "label": Label(**stored["label"]),
    }
    if fitted := stored["preparation"]:
        features = [
            Feature(**fields | {"notation": Notation(**fields["notation"])})
            for fields in fitted["features"]
        ]
        facts["preparation"] = Preparation(**fitted | {"features": features})
    return facts
