"""Open a source in whichever format it has. Files are known by their bytes, not their names."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from gradrace.datasets import cleveland
from gradrace.datasets.options import Options
from gradrace.datasets.phrases import shown
from gradrace.datasets.reading.delimited import read_delimited
from gradrace.datasets.reading.layout import find_table
from gradrace.datasets.table import SMALLER, Table, check_cells, named, numbered
from gradrace.errors import InputError, require_memory, unknown

if TYPE_CHECKING:
    import pandas as pd


def check_size(size: int) -> None:
    """Reading holds up to four copies of a file's text."""
    require_memory(4 * size, f"Reading {size / 1e6:,.0f} MB", SMALLER)


def read_file(path: Path, options: Options) -> Table:
    """`label` settles whether a doubtful first row is a header."""
    raw = path.read_bytes()
    if raw.startswith(b"\x1f\x8b"):
        raw = _unpacked(raw)
    if raw.startswith(b"PAR1\x15"):
        return _read_parquet(raw)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return find_table(_read_workbook(raw, options.sheet), options.label)
    if options.encoding is not None:
        try:
            raw = raw.decode(options.encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f"encoding={options.encoding} does not fit: {error}.") from error
    return find_table(read_delimited(raw), options.label)


def read_cleveland() -> Table:
    """Its layout is known, so the detecting libraries need not be imported."""
    rows = [line.split(",") for line in cleveland.PACKAGED.read_text("ascii").split()]
    return named(_grid(rows), cleveland.COLUMNS.split())


def read_frame(frame: "pd.DataFrame") -> Table:
    check_cells(*frame.shape)
    return named(numbered([_from_series(column) for _, column in frame.items()]), frame.columns)


def _from_series(column: "pd.Series") -> pa.ChunkedArray:
    if column.dtype.kind in "iuf":
        return pa.chunked_array([column.to_numpy("float64", na_value=float("nan"))])
    # An object column may mix numbers and words, which only text can hold.
    text = pa.table({"text": column.astype("str")})["text"]
    return text.dictionary_encode() if column.dtype == "category" else text


def _unpacked(raw: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(raw)) as file:
            # A gzip file does not reliably state its full size, so it is checked on the way.
            while chunk := file.read(2**24):
                check_size(unpacked.tell() + len(chunk))
                unpacked.write(chunk)
    except (EOFError, OSError, zlib.error) as error:
        raise _damaged("gzip", error) from error
    return unpacked.getvalue()


def _read_parquet(raw: bytes) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(raw))
        check_cells(file.metadata.num_rows, file.metadata.num_columns)
        cells = file.read()
    except (OSError, pa.ArrowException) as error:
        raise _damaged("Parquet", error) from error
    # pandas stores a frame's index last, where it would be taken for the label.
    stored = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in cells.column_names if name in stored]
    cells = cells.drop_columns(index)
    notes = [f"Left out the saved index {shown(name)}." for name in index]
    return named(numbered(cells.columns), cells.column_names).noting(*notes)


def _read_workbook(raw: bytes, wanted: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _damaged("xlsx", error) from error
    if wanted is not None:
        if wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        sheets = [sheet for sheet in sheets if sheet.name == wanted]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_cells(sheet.height, sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    grid = _grid([[_as_text(cell) for cell in row] for row in rows])
    note = f"Read the sheet {shown(sheet.name)}, the largest of {len(sheets)}."
    return grid.noting(note) if len(sheets) > 1 else grid


def _as_text(cell: object) -> str:
    """A workbook stores 1 as 1.0, also where it is a column's name."""
    return cell if isinstance(cell, str) else str(cell).removesuffix(".0")


def _grid(rows: list[list[str]]) -> Table:
    return numbered([pa.chunked_array([column]) for column in zip(*rows, strict=True)])


def _damaged(kind: str, error: Exception) -> InputError:
    return InputError(
        f"This is not a readable {kind} file ({error}). "
        "Copy it again, or save the table as CSV, xlsx or Parquet."
    )
