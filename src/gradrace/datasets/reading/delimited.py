"""Delimited text as a grid of text cells that keeps the file's row numbers.

Arrow does all the splitting. The dialect is the one under which the first lines split best.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gradrace.datasets.matrix import check_cells
from gradrace.datasets.phrases import default_names
from gradrace.datasets.spelling import NUMBER
from gradrace.datasets.table import Table, matches, numbered
from gradrace.errors import InputError

SEPARATORS = "\t;|, "  # where two split equally well, the earlier is less likely to be text
# What a cell looks like when it was split by the wrong dialect.
STRAY_QUOTE = '^[\'"]|"$| "'
BADLY_SPLIT = rf"[\t;|,]|{STRAY_QUOTE}|^[-\d.]+( +[-\d.]+)+$"
NOT_A_TABLE = (
    "This is not a table of two or more columns. Save it as CSV (cells separated by commas, "
    "semicolons, tabs, bars or spaces), xlsx or Parquet."
)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str | None


def read_delimited(text: bytes) -> Table:
    """`text` is UTF-8."""
    sample = b"\n".join(text[: 2**22].splitlines()[:400]).decode(errors="ignore").encode()
    fits = {dialect: _fit(sample, dialect) for dialect in _dialects(text, sample)}
    if not any(score for score, _ in fits.values()):
        raise InputError(NOT_A_TABLE)
    dialect = max(fits, key=lambda dialect: fits[dialect][0])
    _, width = fits[dialect]
    lines = (text.count(b"\n") or text.count(b"\r")) + 1
    check_cells(lines, width)
    cells, misfits = _split(_without_padding(text, dialect), dialect, width)
    grid = _with_misfits(cells, misfits, dialect)
    if len(grid.rows) < lines - 1:
        _check_quotes(grid, dialect)
    return grid


def _dialects(text: bytes, sample: bytes) -> list[Dialect]:
    separators = [separator for separator in SEPARATORS if separator.encode() in sample]
    quotes = ['"', "'"] if b"'" in sample and b'"' not in text else ['"']
    escapes = [None, "\\"] if b'\\"' in sample else [None]
    return [Dialect(s, quote, escape) for s in separators for quote in quotes for escape in escapes]


def _fit(sample: bytes, dialect: Dialect) -> tuple[float, int]:
    """A score and the commonest width. A row that wide scores 1, or 2 if its cells look whole."""
    # Tabs are seldom part of a cell, so another separator has to do clearly better than they do.
    weight = 0.7 if dialect.separator != "\t" and b"\t" in sample else 1.0
    sample = _without_padding(sample, dialect)
    _, rows = _split(sample, dialect, width=1)
    widths = Counter(row.actual_columns for row in rows)
    if not widths:
        return 0, 1
    width = max(widths, key=lambda width: (widths[width], width))
    cells, _ = _split(sample, dialect, width)
    flat = pa.chunked_array([chunk for column in cells.columns for chunk in column.chunks])
    flat = pc.ascii_trim_whitespace(flat)
    is_number = matches(flat, f"^{NUMBER}$") & ~matches(flat, ",$")
    is_bad = matches(flat, BADLY_SPLIT) & ~is_number
    bad_rows = int(is_bad.reshape(width, -1).any(axis=0).sum())
    tiebreak = matches(flat, STRAY_QUOTE).any() / 2
    return weight * (2 * widths[width] - bad_rows - tiebreak), width


def _without_padding(text: bytes, dialect: Dialect) -> bytes:
    """Remove the spaces that would make extra cells, or hide a cell's opening quote."""
    if dialect.separator == " ":
        return b"\n".join(b" ".join(line.split()) for line in text.splitlines())
    separator, quote = dialect.separator.encode(), dialect.quote.encode()
    last_quote = text.rfind(quote)
    if text.find(b" " + quote, 0, last_quote + 1) < 0:
        return text
    quoted = b"(%b[^%b]*%b)" % (quote, quote, quote)
    padding = b"(?:^|(?<=[%b\r])) +(?=%b)" % (separator, quote)
    return re.sub(quoted + b"|" + padding, rb"\1", text, flags=re.MULTILINE)


def _split(
    text: bytes, dialect: Dialect, width: int
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows that have this many cells, and the others."""
    misfits = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    names = default_names(width)
    # Arrow numbers the rows that it sets aside only when it reads on one thread.
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quote,
        escape_char=dialect.escape or False,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    as_text = dict.fromkeys(names, pa.string())
    converting = pyarrow.csv.ConvertOptions(column_types=as_text, check_utf8=False)
    try:
        cells = pyarrow.csv.read_csv(pa.BufferReader(text or b"\n"), reading, parsing, converting)
    except pa.ArrowInvalid as error:
        raise InputError(f"A quote is never closed ({error}). Close or remove it.") from error
    return cells, misfits


def _with_misfits(
    cells: pa.Table, misfits: list[pyarrow.csv.InvalidRow], dialect: Dialect
) -> Table:
    """Put the rows of another width back in their places, cut or padded, and mark them."""
    if not misfits:
        return numbered(cells.columns)
    width = cells.num_columns
    rows: dict[int, list[str]] = {}
    for count in {row.actual_columns for row in misfits}:
        alike = [row for row in misfits if row.actual_columns == count]
        split, _ = _split("\n".join(row.text for row in alike).encode(), dialect, count)
        if len(split) != len(alike):
            raise InputError(f"Row {alike[-1].number} has a stray quote. Close or remove it.")
        for row, *own in zip(alike, *split.to_pydict().values(), strict=True):
            # NumPy writes its header as "# a b y", where the mark is no cell of its own.
            is_marked = own[0] == "#" and count == width + 1
            rows[row.number] = [f"# {own[1]}", *own[2:]] if is_marked else own
    padded = [(own + [""] * width)[:width] for own in rows.values()]
    extra = pa.table(list(map(pa.array, zip(*padded, strict=True))), names=cells.column_names)
    fitting = np.setdiff1d(np.arange(1, len(cells) + len(rows) + 1), list(rows), assume_unique=True)
    order = np.argsort(np.concatenate([fitting, list(rows)]))
    ragged = {
        number: len(own)
        for number, own in rows.items()
        if len(own) < width or "".join(own[width:]).strip()
    }
    return replace(numbered(pa.concat_tables([cells, extra]).take(order).columns), ragged=ragged)


def _check_quotes(grid: Table, dialect: Dialect) -> None:
    """A stray quote makes one cell of the rows after it, which would vanish without a word."""
    width, separator = grid.cells.num_columns, dialect.separator
    for position, column in enumerate(grid.cells.columns, start=1):
        is_broken = matches(column, r"[\r\n]")
        for row, cell in zip(
            grid.rows[is_broken], column.filter(is_broken).to_pylist(), strict=True
        ):
            first, second, *_ = re.split(r"[\r\n]+", cell)
            ends_own_row = first.count(separator) == width - position
            if ends_own_row and second.count(separator) in (position - 1, width - 1):
                raise InputError(
                    f"A quote opens in row {row}, column {position}, and takes in "
                    "the rows after it. Close or remove it."
                )
