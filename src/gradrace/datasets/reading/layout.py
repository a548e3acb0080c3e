"""Find the table in a grid of text: pass over titles and notes, and take the header's names."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradrace.datasets.matrix import Mask
from gradrace.datasets.phrases import counted, shown
from gradrace.datasets.reading.header import has_names_only, is_header
from gradrace.datasets.spelling import is_number
from gradrace.datasets.table import Table, at_end, matches, named
from gradrace.errors import InputError

WINDOW = 200  # rows that decide what a column usually holds
COMMENT = "^#( |$)"
FOOTNOTE = r"^\pL+:( |$)"  # as in Source: a survey, 2020


def find_table(grid: Table, label: object) -> Table:
    table = _without_blanks(grid)
    table = table.without((table.ragged > 0) & matches(table.cells[0], COMMENT), "comments")
    header, start = _find_header(table, label)
    position = np.arange(len(table.rows))
    table = table.without((position < start) & (position != header), "text above the samples")
    if header is None:
        table = table.noting("No header: the columns are x1, x2 and so on.")
    else:
        table = _under_header(table)
    table = table.without(_notes(table), "text that is no sample")
    if table.ragged.any():
        i = np.flatnonzero(table.ragged)[0]
        raise InputError(
            f"Row {table.rows[i]}, which starts with {shown(table.cells[0][i].as_py())}, has "
            f"{counted(table.ragged[i], 'cell')}, and most rows have {table.cells.num_columns}. "
            "Complete or delete it, or put quotes around cells that hold the separator."
        )
    return table


def _rows(cells: pa.Table) -> list[list[str]]:
    return [list(row) for row in zip(*cells.to_pydict().values(), strict=True)]


def _filled(column: pa.ChunkedArray) -> Mask:
    return np.asarray(pc.binary_length(column)) > 0


def _without_blanks(grid: Table) -> Table:
    """Trim every cell, and leave out the rows and columns that hold nothing."""
    columns, in_use, width = {}, np.zeros(len(grid.rows), dtype=bool), 0
    for position, name in enumerate(grid.cells.column_names, start=1):
        column = pc.utf8_trim(grid.cells[name], " \t\r\n\0\xa0\ufeff")
        if (filled := _filled(column)).any():
            columns[name], width = column, position
            in_use |= filled
    if not columns:
        raise InputError("The file has no rows. Save or export the table again.")
    # A row that lacks only separators at its end is whole.
    ragged = np.where(np.isin(grid.ragged, range(width, grid.cells.num_columns)), 0, grid.ragged)
    return replace(grid, cells=pa.table(columns), ragged=ragged).without(~in_use)


def _is_title(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return not filled or (not row[-1] and len(filled) <= 2 and not is_number(filled[0]))


def _find_header(table: Table, label: object) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first sample."""
    top, is_ragged = _rows(table.cells[:WINDOW]), table.ragged > 0
    # A last column that is mostly empty, such as remarks, says nothing about titles.
    usual = [2 * sum(map(bool, column)) >= len(top) for column in zip(*top, strict=True)]
    width = max((j + 1 for j, flag in enumerate(usual) if flag), default=len(usual))
    full = [i for i, row in enumerate(top) if not _is_title(row[:width])]
    if (first := next((i for i in full if not is_ragged[i]), None)) is None:
        return None, 0
    bottom = _rows(table.cells[WINDOW:][-WINDOW:])  # a sorted table has its other class here

    def below(i: int) -> list[list[str]]:
        return [top[k] for k in full if k > i] + bottom

    if is_header(top[first], below(first), table.rows[first], label):
        start = first + 1
        while start < len(top) and has_names_only(top[start], below(start)):
            start += 1
        # Group names above the header and units below it have more blanks and repeats than it has.
        whole = [i for i in range(first, start) if not is_ragged[i]]
        if top[whole[-1]][0].startswith("# "):  # of comments, the last is the header
            whole.reverse()
        return max(whole, key=lambda i: len(set(top[i]) - {""})), start
    # Two names right above three numbers are a header that does not fit, not a title.
    is_adjacent = first and table.rows[first - 1] + 1 == table.rows[first]
    if is_adjacent and is_ragged[first - 1] and any(top[first - 1][1:]):
        return first - 1, first
    return None, full[0]


def _under_header(table: Table) -> Table:
    """The other rows under the first one's names, less the copies that joining files leaves."""
    header, *below = _rows(table.cells[:WINDOW])
    names = [header[0].removeprefix("# "), *header[1:]]  # as np.savetxt writes it
    if count := table.ragged[0]:  # R leaves out the name of its row names
        first = [row[0] for row in below]
        is_count = first in ([str(start + i) for i in range(len(first))] for start in (0, 1))
        are_names = is_count or (len(set(first)) == len(first) and not any(map(is_number, first)))
        names = ["", *names[:-1]]
        if count != len(names) - 1 or not are_names or any(map(is_number, names)):
            return table  # to be refused like any row that does not fit
    table = table.without(table.rows == table.rows[0])
    is_copy = np.array(pc.equal(table.cells[0], header[0]), dtype=bool)
    is_copy[is_copy] = [row == header for row in _rows(table.cells.filter(is_copy))]
    return named(table.without(is_copy, "the header again"), names)


def _notes(table: Table) -> Mask:
    """Footnotes, and rows without a number that have one cell or trail the table."""
    filled = sum(_filled(column).astype(np.int32) for column in table.cells.columns)
    trailing = at_end(table.ragged > 0)
    notes: Mask = (filled == 1) | (trailing & (2 * filled <= table.cells.num_columns + 1))
    notes[notes] = [not any(map(is_number, row)) for row in _rows(table.cells.filter(notes))]
    return notes | (trailing & matches(table.cells[0], FOOTNOTE))
