"""Open a file in whichever format it has. Files are known by their bytes, not their names."""

import bz2
import gzip
import io
import re
import zipfile
from pathlib import Path

from gradrace.datasets.matrix import check_bytes
from gradrace.datasets.options import Options
from gradrace.datasets.reading import typed
from gradrace.datasets.reading.delimited import NOT_A_TABLE, read_delimited
from gradrace.datasets.reading.layout import find_table
from gradrace.datasets.reading.workbook import read_workbook
from gradrace.datasets.table import Table
from gradrace.errors import InputError

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WINDOWS = ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
ARFF = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked."""
    raw = path.read_bytes()
    is_gzip = raw.startswith(b"\x1f\x8b")
    if not is_gzip and not re.match(rb"BZh\d1AY", raw):
        return raw
    unpack, kind = (gzip.open, "gzip") if is_gzip else (bz2.open, "bzip2")
    unpacked = io.BytesIO()
    with typed.readable(kind), unpack(io.BytesIO(raw)) as file:
        # A packed file does not reliably state its full size, so it is checked on the way.
        while chunk := file.read(2**24):
            check_bytes(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
    return unpacked.getvalue()


def read_table(raw: bytes, options: Options) -> Table:
    if raw.startswith(b"PAR1\x15"):
        return typed.read_parquet(raw)
    if raw.startswith(b"PK\x03\x04") and _holds_arrays(raw):
        return typed.read_npz(raw, options.label)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return find_table(read_workbook(raw, options.sheet), options.label)
    if not raw or raw.isspace():
        raise InputError("The file is empty. Save or export the table again.")
    text, encoding = _as_utf8(raw, options.encoding)
    if ARFF.match(text):
        table = typed.read_arff(text.decode("utf-8-sig"))
    else:
        table = find_table(read_delimited(text), options.label)
    if options.encoding is None and encoding not in UNICODE:
        other = "cp1251" if encoding == "cp1252" else "cp1252"
        advice = f"If names look garbled, name another, as in encoding={other}."
        return table.noting(f"Guessed that the encoding is {encoding}. {advice}")
    return table


def _holds_arrays(archive: bytes) -> bool:
    with typed.readable("xlsx or npz"):
        members = zipfile.ZipFile(io.BytesIO(archive)).infolist()
    check_bytes(sum(member.file_size for member in members))
    return all(member.filename.endswith(".npy") for member in members)


def _as_utf8(raw: bytes, given: str | None) -> tuple[bytes, str]:
    """The text as Arrow reads it, and the encoding that it had."""
    import chardet

    encoding = (
        given
        or chardet.detect(
            raw, include_encodings=UNICODE + WINDOWS, max_bytes=len(raw), compat_names=False
        )["encoding"]
    )
    if encoding is None:
        raise InputError(f"{NOT_A_TABLE} If it is text, name its encoding, as in encoding=utf-8.")
    try:
        return raw.decode(str(encoding)).encode(), encoding
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The text cannot be read as {encoding} ({error}). "
            "Name its encoding, as in encoding=cp1252, or save it as UTF-8."
        ) from error
