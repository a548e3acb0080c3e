"""Open a file in whichever format it has. Files are known by their bytes, not their names."""

import bz2
import gzip
import io
import re
import zipfile
from functools import partial
from pathlib import Path

import chardet

from gradrace import memory
from gradrace.datasets.limits import check_bytes
from gradrace.datasets.options import Options
from gradrace.datasets.reading import typed
from gradrace.datasets.reading.delimited import read_delimited
from gradrace.datasets.reading.layout import find_table
from gradrace.datasets.reading.workbook import read_workbook
from gradrace.datasets.table import Table
from gradrace.errors import InputError

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WINDOWS = ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
detect = partial(chardet.detect, include_encodings=UNICODE + WINDOWS, compat_names=False)
ARFF = re.compile(rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\s")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked."""
    raw = path.read_bytes()
    is_gzip = raw.startswith(b"\x1f\x8b")
    if not is_gzip and not re.match(rb"BZh\d1AY", raw):
        return raw
    unpack, kind = (gzip.open, "gzip") if is_gzip else (bz2.open, "bzip2")
    with typed.readable(kind), unpack(io.BytesIO(raw)) as file:
        # A packed file does not reliably state its size, so it is read only to just past the limit.
        unpacked = file.read(int(memory.limit().size / 8) + 1)
    check_bytes(len(unpacked))
    return unpacked


def read_table(raw: bytes, options: Options) -> Table:
    if raw.startswith(b"PAR1\x15"):
        return typed.read_parquet(raw)
    if raw.startswith(b"PK\x03\x04") and _holds_arrays(raw):
        return typed.read_npz(raw, options.label)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return find_table(read_workbook(raw, options.sheet), options.label)
    if not raw or raw.isspace():
        raise InputError("The file is empty. Save or export the table again.")
    encoding = options.encoding or detect(raw, max_bytes=len(raw))["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The file cannot be read as {encoding} text ({error}). Name its encoding, as in "
            "encoding=cp1252, or save the table as CSV in UTF-8, xlsx or Parquet."
        ) from error
    if ARFF.match(text):
        table = typed.read_arff(text.decode())
    else:
        table = find_table(read_delimited(text), options.label)
    if options.encoding or encoding in UNICODE:
        return table
    return table.noting(f"Guessed encoding={encoding}. If names look garbled, give another.")


def _holds_arrays(archive: bytes) -> bool:
    with typed.readable("xlsx or npz"):
        members = zipfile.ZipFile(io.BytesIO(archive)).infolist()
    check_bytes(sum(member.file_size for member in members))
    return all(member.filename.endswith(".npy") for member in members)
