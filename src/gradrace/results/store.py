"""Results as tables with a manifest, and their form on disk (docs/results.md)."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradrace.errors import InputError
from gradrace.files import replacing, sha256, text_columns, write_csv, write_text
from gradrace.results.formats import upgrade
from gradrace.results.manifest import File, Manifest
from gradrace.results.provenance import provenance

FORMAT = 2
MANIFEST = "manifest.json"
DECIDING = "threshold"  # in a race's tables, the name of the target that decides it
LONG = ("curves", "test_curves", "paths", "contours")  # tables that are stored as Parquet
AXES = ["w1", "w2"]  # the columns of a model's two weights
METRICS = ("test_loss", "test_accuracy")
ON_ARRIVAL = tuple(f"{name}_on_arrival" for name in METRICS)
FIRST_COLUMNS = [
    *("run", "optimizer", "alpha", "beta", "batch_size", "seed", "status", "updates", "loss"),
    *("test_loss", "test_accuracy", "reached", "updates_to_threshold"),
]


@dataclass(frozen=True, repr=False)
class Results:
    manifest: Manifest
    tables: dict[str, pd.DataFrame]

    @property
    def runs(self) -> pd.DataFrame:
        return self.tables["runs"]

    @property
    def curves(self) -> pd.DataFrame:
        return self.tables["curves"]

    @property
    def weights(self) -> pd.DataFrame:
        """The final weights. Row i belongs to run i."""
        return self.tables["weights"]

    def only(self, optimizers: Sequence[str]) -> "Results":
        """The rows of these optimizers, with their runs numbered from 0 again."""
        is_kept = self.runs.optimizer.isin(optimizers).to_numpy()
        numbers, tables = np.cumsum(is_kept) - 1, {}
        for name, table in self.tables.items():
            if name == "weights":
                table = table[is_kept]
            elif "run" in table:
                table = table[is_kept[table.run]].assign(run=lambda own: numbers[own.run])
            elif "optimizer" in table:
                table = table[table.optimizer.isin(optimizers)]
            tables[name] = table.reset_index(drop=True)
        return Results(self.manifest.copy(), tables)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(table):,} rows" for name, table in self.tables.items())
        return f"<{self.manifest['kind']} results; {sizes}>"

    def write(self, folder: Path) -> None:
        """The manifest goes last and holds each table's hash, so half a folder never opens."""
        files = dict(_write(folder / name, table) for name, table in self.tables.items())
        made_by = {} if "provenance" in self.manifest else {"provenance": provenance()}
        manifest = made_by | self.manifest | {"format": FORMAT, "files": files}
        manifest["checksum"] = _checksum(manifest)
        write_text(folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")


def _write(stem: Path, table: pd.DataFrame) -> tuple[str, File]:
    """The file's name, and its entry in the manifest."""
    entry: File = {}
    if stem.name == "weights":  # a network may have millions, too many to be columns in a file
        with replacing(path := stem.with_suffix(".npy")) as partial:
            np.save(partial, table.to_numpy())
        entry["columns"] = None if table.columns.dtype.kind == "i" else list(table.columns)
    elif stem.name in LONG:
        with replacing(path := stem.with_suffix(".parquet")) as partial:
            table.to_parquet(partial, index=False, use_dictionary=["run", "update"])
    else:
        write_csv(path := stem.with_suffix(".csv"), table)
        entry["types"] = {str(name): str(kind) for name, kind in table.dtypes.items()}
    return path.name, File(sha256=sha256(path)) | entry


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no finished results: it has no {MANIFEST}. "
            "If a command was interrupted, run it again with the same out."
        )
    try:
        manifest: Manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder} has result format {manifest['format']}, and this gradrace reads up to "
                f"{FORMAT}. Upgrade gradrace to open it."
            )
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read") from error
    if manifest.get("checksum") != _checksum(manifest):
        raise _damaged(folder, f"{MANIFEST} has changed since it was written")
    return manifest


def _checksum(manifest: Mapping[str, object]) -> str:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def read(folder: Path) -> Results:
    manifest, tables = read_manifest(folder), {}
    for name, entry in manifest["files"].items():
        path = folder / Path(name).name
        if not path.is_file() or sha256(path) != entry["sha256"]:
            raise _damaged(folder, f"{name} is missing or has changed since it was written")
        tables[path.stem] = _read(path, entry)
    upgrade(manifest, tables)
    return Results(manifest, tables)


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder} is damaged: {cause}. Restore it, or run again with another out.")


def _read(path: Path, entry: File) -> pd.DataFrame:
    if path.suffix == ".npy":
        return pd.DataFrame(np.load(path), columns=entry["columns"], copy=False)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    # Floats are parsed from their text afterwards, since pandas 2's read_csv may miss by a digit.
    floats = {name: kind for name, kind in entry["types"].items() if kind == "float64"}
    types = entry["types"] | dict.fromkeys(floats, "object")
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""]).astype(floats)
    for column in text_columns(table):
        table[column] = table[column].str.removeprefix("'")  # see write_csv
    if "batch_size" in table and table.batch_size.dtype == object:
        sizes = [size if size == "full" else int(size) for size in table.batch_size]
        table["batch_size"] = pd.Series(sizes, dtype=object)
    return table


def stack(parts: Sequence[Mapping[str, Any]], length: str) -> pd.DataFrame:
    """One table of many parts. In a part, a column may be one value or missing."""
    names = dict.fromkeys(name for part in parts for name in part)
    columns = {}
    for name in names:
        values = [part.get(name, np.nan) for part in parts]
        # Sizes stay numbers beside "full", and a repeated word stays one object.
        kind = object if any(isinstance(value, str) for value in values) else None
        pieces = zip(values, parts, strict=True)
        columns[name] = np.concatenate([np.full(len(p[length]), v, kind) for v, p in pieces])
    return pd.DataFrame(columns)


def runs_table(parts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    table = stack(parts, "seed")
    table["run"] = np.arange(len(table))
    table["updates_to_threshold"] = table.updates_to_threshold.astype("Int64")
    return table.reindex(columns=[*FIRST_COLUMNS, *table.columns.difference(FIRST_COLUMNS, False)])
