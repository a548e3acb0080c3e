"""Writing files whole or not at all."""

import hashlib
import uuid
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))  # a file name may not be Unicode


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    with replacing(path) as partial:
        without_formulas(table).to_csv(partial, index=False, lineterminator="\n")


def without_formulas(table: "pd.DataFrame") -> "pd.DataFrame":
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = table.copy(deep=False)
    for column in text_columns(table):
        text = table[column].astype("string")
        safe[column] = text.str.replace(r"^([=+\-@\t\r'])", r"'\1", regex=True)
    return safe


def text_columns(table: "pd.DataFrame") -> list[Hashable]:
    """Text has the dtype `object` in pandas 2 and `str` in pandas 3. Both are of kind O."""
    return [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
