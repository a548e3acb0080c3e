"""Delimited text as a grid of text cells that keeps the file's row numbers.

Arrow does all the splitting. The dialect is the one under which the first lines split best.
"""

import re
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from gradrace.datasets.limits import check_cells
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.spelling import NUMBER
from gradrace.datasets.table import Table, matches, numbered
from gradrace.errors import InputError

SEPARATORS = "\t;|, "  # where two split equally well, the earlier is less likely to be text
# What a cell looks like when it was split by the wrong dialect.
STRAY_QUOTE = '^[\'"]|"$| "'
BADLY_SPLIT = rf"[\t;|,]|{STRAY_QUOTE}|^[-\d.]+( +[-\d.]+)+$"
KEEP_LINES = {"newlines_in_values": True, "ignore_empty_lines": False}
NOT_A_TABLE = (
    "This is not a table of two or more columns. Save it as CSV (cells separated by commas, "
    "semicolons, tabs, bars or spaces), xlsx or Parquet."
)


def read_delimited(text: bytes) -> Table:
    """`text` is UTF-8."""
    head = b"\n".join(text[: 2**22].splitlines()[:400]).decode(errors="ignore").encode()
    separators = [separator for separator in SEPARATORS if separator.encode() in head]
    quotes = ['"', "'"] if b"'" in head and b'"' not in text else ['"']
    escapes = [False, "\\"] if b'\\"' in head else [False]
    dialects = [
        ParseOptions(delimiter=separator, quote_char=quote, escape_char=escape, **KEEP_LINES)
        for separator, quote, escape in product(separators, quotes, escapes)
    ]
    scored = [_score_and_width(head, dialect) for dialect in dialects]
    if not any(score for score, _ in scored):
        raise InputError(NOT_A_TABLE)
    dialect, (_, width) = max(zip(dialects, scored, strict=True), key=lambda pair: pair[1][0])
    lines = (text.count(b"\n") or text.count(b"\r")) + 1
    check_cells(lines, width)
    cells, misfits = _split(_without_padding(text, dialect), dialect, width)
    grid = _with_misfits(cells, misfits, dialect) if misfits else numbered(cells.columns)
    if len(grid.rows) < lines - 1:
        _check_quotes(grid, dialect.delimiter)
    return grid


def _score_and_width(head: bytes, dialect: ParseOptions) -> tuple[float, int]:
    """A score and the commonest width. A row that wide scores 1, or 2 if its cells look whole."""
    # Tabs are seldom part of a cell, so another separator has to do clearly better than they do.
    weight = 0.7 if dialect.delimiter != "\t" and b"\t" in head else 1.0
    head = _without_padding(head, dialect)
    _, rows = _split(head, dialect, width=1)
    widths = Counter(row.actual_columns for row in rows)
    if not widths:
        return 0, 1
    width = max(widths, key=lambda width: (widths[width], width))
    cells, _ = _split(head, dialect, width)
    flat = pa.chunked_array([chunk for column in cells.columns for chunk in column.chunks])
    flat = pc.ascii_trim_whitespace(flat)
    is_number = matches(flat, f"^{NUMBER}$") & ~matches(flat, ",$")
    is_bad = matches(flat, BADLY_SPLIT) & ~is_number
    bad_rows = int(is_bad.reshape(width, -1).any(axis=0).sum())
    tiebreak = matches(flat, STRAY_QUOTE).any() / 2
    return weight * (2 * widths[width] - bad_rows - tiebreak), width


def _without_padding(text: bytes, dialect: ParseOptions) -> bytes:
    """Remove the spaces that would make extra cells, or hide a cell's opening quote."""
    separator, quote = dialect.delimiter.encode(), dialect.quote_char.encode()
    if separator == b" ":
        text = b"\n".join(b" ".join(line.split()) for line in text.splitlines())
        # NumPy writes its header as "# a b y", where the mark is no cell of its own.
        return re.sub(rb"(?m)^# \w\S*", quote + rb"\g<0>" + quote, text)
    last_quote = text.rfind(quote)
    if text.find(b" " + quote, 0, last_quote + 1) < 0:
        return text
    quoted = b"(%b[^%b]*%b)" % (quote, quote, quote)
    padding = b"(?:^|(?<=[%b\r])) +(?=%b)" % (separator, quote)
    return re.sub(quoted + b"|" + padding, rb"\1", text, flags=re.MULTILINE)


def _split(text: bytes, dialect: ParseOptions, width: int) -> tuple[pa.Table, list[InvalidRow]]:
    """The rows that have this many cells, and the others."""
    misfits = []

    def set_aside(row: InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    dialect.invalid_row_handler = set_aside
    names = list(DefaultNames(width))
    # Arrow numbers the rows that it sets aside only when it reads on one thread.
    reading = ReadOptions(column_names=names, use_threads=False, block_size=2**22)
    as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        return read_csv(pa.BufferReader(text or b"\n"), reading, dialect, as_text), misfits
    except pa.ArrowInvalid as error:
        raise InputError(f"A quote is never closed ({error}). Close or remove it.") from error


def _with_misfits(cells: pa.Table, misfits: list[InvalidRow], dialect: ParseOptions) -> Table:
    """Put the rows of another width back in their places, cut or padded, and mark them."""
    numbers, counts = np.array([(row.number, row.actual_columns) for row in misfits]).T
    width, widest = cells.num_columns, max(cells.num_columns, counts.max())
    check_cells(len(misfits), widest)
    padded = (row.text + dialect.delimiter * (widest - row.actual_columns) for row in misfits)
    extra, _ = _split("\n".join(padded).encode(), dialect, widest)
    if len(extra) != len(misfits):
        raise InputError(f"A quote opens in row {numbers[-1]}, and is never closed. Close it.")
    has_surplus = np.any([matches(column, r"\S") for column in extra.columns[width:]], axis=0)
    places = numbers - 1 - np.arange(len(extra))
    order = np.insert(np.arange(len(cells)), places, len(cells) + np.arange(len(extra)))
    grid = numbered(pa.concat_tables([cells, extra.select(range(width))]).take(order).columns)
    grid.ragged[numbers - 1] = np.where(has_surplus | (counts < width), counts, 0)
    return grid


def _check_quotes(grid: Table, separator: str) -> None:
    """A stray quote makes one cell of the rows after it, which would vanish without a word."""
    width = grid.cells.num_columns
    for position, column in enumerate(grid.cells.columns, start=1):
        for i in np.flatnonzero(matches(column, r"[\r\n]")):
            first, second, *_ = re.split(r"[\r\n]+", column[i].as_py())
            ends_own_row = first.count(separator) == width - position
            if ends_own_row and second.count(separator) in (position - 1, width - 1):
                raise InputError(
                    f"A quote opens in row {grid.rows[i]}, column {position}, and takes in "
                    "the rows after it. Close or remove it."
                )
