"""Find the table in a grid of text: pass over titles and notes, and take the header's names."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradrace.datasets.matrix import Mask
from gradrace.datasets.phrases import counted, shown
from gradrace.datasets.reading.header import is_header, weigh
from gradrace.datasets.spelling import is_number
from gradrace.datasets.table import Table, at_end, matches, named
from gradrace.errors import InputError

SAMPLE = 200  # rows that decide what a column usually holds
NO_ROWS = "The file has no rows. Save or export the table again."
COMMENT = "^#( |$)"
FOOTNOTE = r"^\pL+:( |$)"  # as in Source: a survey, 2020


def find_table(grid: Table, label: object) -> Table:
    table = _without_blanks(grid)
    if table.ragged:
        table = table.without(_is_ragged(table) & matches(table.cells[0], COMMENT), "comments")
    top = _rows(table.cells[:SAMPLE])
    if not top:
        raise InputError(NO_ROWS)
    header, start = _find_header(table, top, label)
    position = np.arange(len(table.rows))
    if header is None:
        _check_title(table, top, start)
        table = table.without(position < start, "text above the table")
        table = table.noting("No header: the columns are x1, x2 and so on.")
    else:
        names = _header_names(table, top, header)
        table = table.without((position < start) & (position != header), "text around the header")
        table = table.without(np.arange(len(table.rows)) == 0)
        table = table.without(_copies(table, top[header]), "the header again")
        table = named(table, names)
    table = table.without(_notes(table), "text that is no sample")
    if (is_ragged := _is_ragged(table)).any():
        raise _ragged(table, table.rows[is_ragged.argmax()])
    return table


def _rows(cells: pa.Table) -> list[list[str]]:
    return [list(row) for row in zip(*(c.to_pylist() for c in cells.columns), strict=True)]


def _is_ragged(table: Table) -> Mask:
    return np.isin(table.rows, list(table.ragged))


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
        raise InputError(NO_ROWS)
    # A row that lacks only separators at its end is whole.
    full = range(width, grid.cells.num_columns)
    ragged = {row: count for row, count in grid.ragged.items() if count not in full}
    return replace(grid, cells=pa.table(columns), ragged=ragged).without(~in_use)


def _is_title(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return not row[-1] and len(filled) <= 2 and not is_number(filled[0])


def _find_header(table: Table, top: list[list[str]], label: object) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first sample."""
    # A last column that is mostly empty, such as remarks, says nothing about titles.
    usual = [2 * sum(map(bool, column)) >= len(top) for column in zip(*top, strict=True)]
    width = max((j + 1 for j, flag in enumerate(usual) if flag), default=len(usual))
    full = [i for i, row in enumerate(top) if any(row[:width]) and not _is_title(row[:width])]
    bottom = _rows(table.cells[SAMPLE:][-SAMPLE:])  # a sorted table has its other class here
    candidates: list[int] = []
    for i, row in enumerate(top):
        has_names = any(table.rows[k] not in table.ragged for k in candidates)
        if not has_names and i not in full:
            continue
        evidence = weigh(row, [top[k] for k in full if k > i] + bottom)
        is_short = 2 * table.ragged.get(table.rows[i], len(row)) <= len(row)
        if not has_names and is_short and evidence.words and evidence.numbers:
            full.remove(i)  # facts about the table, such as its size and its classes
            continue
        if has_names and not evidence.names_only:
            break
        if not has_names and not is_header(row, evidence, table.rows[i], label):
            break
        candidates.append(i)
    if not candidates:
        return None, full[0] if full else 0

    # Group names above the header and units below it have more blanks and repeats than it has.
    def likeness(i: int) -> tuple[bool, int, int]:
        rank = i if top[i][0].startswith("# ") else len(top)  # of comments, the last is the header
        return table.rows[i] not in table.ragged, len(set(top[i]) - {""}), rank

    return max(candidates, key=likeness), candidates[-1] + 1


def _header_names(table: Table, top: list[list[str]], header: int) -> list[str]:
    names = [top[header][0].removeprefix("# "), *top[header][1:]]  # as np.savetxt writes it
    number = table.rows[header]
    if number not in table.ragged:
        return names
    first = [row[0] for row in top[header + 1 :]]
    is_count = first in ([str(start + i) for i in range(len(first))] for start in (0, 1))
    has_row_names = is_count or (len(set(first)) == len(first) and not any(map(is_number, first)))
    if table.ragged[number] == len(names) - 1 and has_row_names:  # as R writes them
        return ["", *names[:-1]]
    raise _ragged(table, number)


def _check_title(table: Table, top: list[list[str]], start: int) -> None:
    """Two names right above three numbers are a header that does not fit, not a title."""
    above = table.rows[start - 1]
    is_adjacent = above + 1 == table.rows[start]
    names = top[start - 1]
    if is_adjacent and above in table.ragged and any(names[1:]) and not is_number(names[0]):
        raise _ragged(table, above)


def _copies(table: Table, header: list[str]) -> Mask:
    """Rows that repeat the header, as joining files leaves them."""
    same = np.ones(len(table.rows), dtype=bool)
    for column, name in zip(table.cells.columns, header, strict=True):
        same &= np.asarray(pc.equal(column, name))
        if not same.any():
            break
    return same


def _notes(table: Table) -> Mask:
    """Footnotes, and rows without a number that have one cell or trail the table."""
    filled = sum(_filled(column).astype(np.int32) for column in table.cells.columns)
    trailing = at_end(_is_ragged(table))
    notes: Mask = (filled == 1) | (trailing & (2 * filled <= table.cells.num_columns + 1))
    if notes.any():
        notes[notes] = [not any(map(is_number, row)) for row in _rows(table.cells.filter(notes))]
    if trailing.any():
        notes |= trailing & matches(table.cells[0], FOOTNOTE)
    return notes


def _ragged(table: Table, number: int) -> InputError:
    first = table.cells[0][int(np.searchsorted(table.rows, number))].as_py()
    return InputError(
        f"Row {number}, which starts with {shown(first)}, has "
        f"{counted(table.ragged[number], 'cell')}, and most rows have {table.cells.num_columns}. "
        "Complete or delete it, or put quotes around cells that hold the separator."
    )
