"""Open a file in whichever format it has. Files are known by their bytes, not their names."""

import bz2
import gzip
import io
import re
import zipfile
from pathlib import Path

from gradrace.datasets.options import Options
from gradrace.datasets.reading import typed
from gradrace.datasets.reading.delimited import NOT_A_TABLE, read_delimited
from gradrace.datasets.reading.layout import find_table
from gradrace.datasets.reading.workbook import read_workbook
from gradrace.datasets.table import Table, check_bytes
from gradrace.errors import InputError

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WINDOWS = ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
# A currency sign or a hard space in a number, if the text is Western.
AMOUNT = re.compile(rb"(?<![\x80-\xff])[\x80\xa3\xa5] ?\d|\d ?[\x80\xa3\xa5\xa0](?![\x80-\xff])")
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
    encoding = options.encoding or _detect_encoding(raw)
    text = _as_utf8(raw, str(encoding))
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


def _detect_encoding(raw: bytes) -> str:
    import chardet

    guess = chardet.detect(
        raw, include_encodings=UNICODE + WINDOWS, max_bytes=len(raw), compat_names=False
    )
    if guess["encoding"] is None:
        raise InputError(f"{NOT_A_TABLE} If it is text, name its encoding, as in encoding=utf-8.")
    encoding = guess["encoding"]
    # A wrong guess mostly garbles names. In an amount, it would turn numbers into words.
    if encoding in WINDOWS and (amount := AMOUNT.search(raw, 0, 2**20)):
        western, guessed = amount[0].decode("cp1252"), amount[0].decode(encoding, "replace")
        if western != guessed:
            raise InputError(
                f"The encoding is unclear, and changes numbers: the text has {western!r} with "
                f"encoding=cp1252, or {guessed!r} with encoding={encoding}. Give one of the two."
            )
    return encoding


def _as_utf8(raw: bytes, encoding: str) -> bytes:
    """Arrow reads UTF-8."""
    try:
        return raw.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The text cannot be read as {encoding} ({error}). "
            "Name its encoding, as in encoding=cp1252, or save it as UTF-8."
        ) from error
