"""Delimited text as a grid of text cells that keeps the file's row numbers.

DuckDB finds the dialect. Arrow splits the cells, because it reports each row that does not fit.
"""

import csv
import math
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradrace.datasets.spelling import is_number
from gradrace.datasets.table import Table, check_cells, numbered
from gradrace.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "gbk", "cp949"]
SNIFF = """SELECT Delimiter, Quote, Escape, len(Columns)
    FROM sniff_csv(?, all_varchar=true, header=false, ignore_errors=true)"""
QUOTED = re.compile(rb'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
NOT_A_TABLE = (
    "This is not a table of two or more columns. Save it as CSV (cells separated by commas, "
    "semicolons, tabs, bars or spaces), xlsx or Parquet."
)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str | None

    def split(self, line: str) -> list[str]:
        rows = csv.reader(
            [line], delimiter=self.separator, quotechar=self.quote, escapechar=self.escape
        )
        try:
            return next(rows, [])
        except csv.Error:  # a cell of over 128 KB, as a stray quote makes
            return line.split(self.separator)


def read_delimited(raw: bytes) -> Table:
    text, encoding = _as_utf8(raw)
    dialect = _sniff(_sample(text))
    text = _without_padding(text, dialect)
    widths = Counter(len(dialect.split(line)) for line in _sample(text))
    width = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
    if width < 2:
        raise InputError(NOT_A_TABLE)
    lines = max(text.count(b"\n"), text.count(b"\r")) + 1
    check_cells(lines, width)
    grid = _parse(text, dialect, width)
    if len(grid.rows) < lines - 1:
        _check_quotes(grid, dialect)
    return grid if encoding == "utf_8" else grid.noting(f"Read the text as {encoding}.")


def _as_utf8(raw: bytes) -> tuple[bytes, str]:
    from charset_normalizer import from_bytes

    if not raw or raw.isspace():
        raise InputError("The file is empty. Save or export the table again.")
    # A table looks like noise to the library, so no guess is dropped for that, and UTF-8 wins.
    guesses = from_bytes(raw, cp_isolation=ENCODINGS, threshold=math.inf)
    match = min(guesses, key=lambda guess: guess.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(NOT_A_TABLE)
    return str(match).encode().replace(b"\0", b""), match.encoding


def _sample(text: bytes) -> list[str]:
    """Typical lines: those from the middle of the file's start, clear of titles and footnotes."""
    start = b"\n".join(text[: 2**22].splitlines()[:400])
    start = QUOTED.sub(lambda cell: re.sub(rb"[\n\t,;|]", b"_", cell[0]), start)
    lines = [line for line in start.splitlines() if line.strip(b" \t,;|")]
    middle = lines[len(lines) // 3 : len(lines) - len(lines) // 4]
    return [line.decode(errors="ignore") for line in middle]


def _sniff(lines: list[str]) -> Dialect:
    import duckdb

    if not lines:
        raise InputError(NOT_A_TABLE)
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(_hide_decimal_commas(line) + "\n" for line in lines), "utf-8")
        try:
            [(separator, quote, escape, width)] = database.execute(SNIFF, [str(sample)]).fetchall()
        except duckdb.Error as error:
            raise InputError(NOT_A_TABLE) from error
    # DuckDB does not try spaces, and knows of no quote where the sample happens to have none.
    return Dialect(
        separator if width > 1 else " ",
        "'" if quote == "'" else '"',
        "\\" if escape == "\\" else None,
    )


def _hide_decimal_commas(line: str) -> str:
    """DuckDB prefers the separator that gives most columns, which for 1,5;2,5 is the comma."""
    words = line.split()
    is_spaced = len(words) > 2 and all(is_number(word) for word in words if "," in word)
    if "\t" in line or is_spaced:
        return line.replace(",", ".")
    return re.sub(r"(?<=\d),(?=\d)", ".", line) if re.search("[;|]", line) else line


def _without_padding(text: bytes, dialect: Dialect) -> bytes:
    """Remove the spaces that would make extra cells, or hide a cell's opening quote."""
    if dialect.separator == " ":
        return b"\n".join(b" ".join(line.split()) for line in text.splitlines())
    separator, quote = dialect.separator.encode(), dialect.quote.encode()
    if quote not in text or b" " + quote not in text:
        return text
    quoted = b"(%b[^%b]*%b)" % (quote, quote, quote)
    padding = b"(?:^|(?<=[%b\r])) +(?=%b)" % (separator, quote)
    return re.sub(quoted + b"|" + padding, rb"\1", text, flags=re.MULTILINE)


def _parse(text: bytes, dialect: Dialect, width: int) -> Table:
    import pyarrow.csv

    misfits: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number] = dialect.split(row.text)
        return "skip"

    names = [str(j) for j in range(width)]
    # Arrow numbers the rows that it sets aside only when it reads on one thread.
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quote,
        escape_char=dialect.escape or False,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    converting = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    try:
        cells = pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, converting)
    except pa.ArrowInvalid as error:
        raise InputError(f"A quote is never closed ({error}). Close or remove it.") from error
    return _with_misfits(numbered(cells.columns), misfits)


def _with_misfits(grid: Table, misfits: dict[int, list[str]]) -> Table:
    """Put the rows of another width back in their places, cut or padded, and mark them."""
    if not misfits:
        return grid
    names = grid.cells.column_names
    width = len(names)
    padded = [(cells + [""] * width)[:width] for cells in misfits.values()]
    extra = pa.table([pa.array(column) for column in zip(*padded, strict=True)], names=names)
    rows = np.arange(1, len(grid.rows) + len(misfits) + 1)
    order = np.argsort(np.argsort(np.isin(rows, list(misfits)), stable=True))
    ragged = {
        row: len(cells)
        for row, cells in misfits.items()
        if len(cells) < width or "".join(cells[width:]).strip()
    }
    cells = pa.concat_tables([grid.cells, extra]).take(order)
    return replace(grid, cells=cells, rows=rows, ragged=ragged)


def _check_quotes(grid: Table, dialect: Dialect) -> None:
    """A stray quote makes one cell of the rows after it, which would vanish without a word."""
    width, separator = grid.cells.num_columns, dialect.separator
    for position, column in enumerate(grid.cells.columns, start=1):
        broken = pc.match_substring_regex(column, r"[\r\n]").to_numpy()
        for index, cell in zip(
            np.flatnonzero(broken), column.filter(broken).to_pylist(), strict=True
        ):
            first, second, *_ = re.split(r"[\r\n]+", cell)
            ends_own_row = first.count(separator) == width - position
            if ends_own_row and second.count(separator) in (position - 1, width - 1):
                raise InputError(
                    f"A quote opens in row {grid.rows[index]}, column {position}, and takes in "
                    "the rows after it. Close or remove it."
                )
