"""A table as it was read: named columns of cells, not yet interpreted."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gradrace.datasets.options import folded, items
from gradrace.datasets.phrases import listed, rows_listed
from gradrace.errors import InputError, require_memory

SMALLER = "Use a sample of the rows, or fewer columns."


@dataclass(frozen=True)
class Table:
    cells: pa.Table
    rows: NDArray[np.int64]  # each row's number in the source, counted from 1
    notes: tuple[str, ...] = ()  # what the reader decided, for the audit
    unnamed: frozenset[str] = frozenset()  # columns whose header cell was blank
    ragged: dict[int, int] = field(default_factory=dict)  # the cell count of rows that do not fit

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def without(self, mask: NDArray[np.bool_], what: str = "") -> "Table":
        """The other rows. If `what` says what the masked rows are, the audit will list them."""
        if not mask.any():
            return self
        rest = replace(self, cells=self.cells.filter(~mask), rows=self.rows[~mask])
        return rest.noting(f"Skipped {rows_listed(self.rows[mask])}: {what}.") if what else rest

    def with_gaps(self, gaps: list[str]) -> "Table":
        """The table with these values emptied."""
        if not gaps:
            return self
        columns = []
        for column in self.cells.columns:
            text = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
            columns.append(pc.if_else(pc.is_in(text, pa.array(gaps)), None, column))
        return replace(self, cells=pa.table(columns, names=self.cells.column_names))

    def find(self, given: object, option: str) -> str:
        """The column that the user means."""
        names: list[str] = self.cells.column_names
        if matches := self._matches(given):
            return matches[0]
        close = difflib.get_close_matches(str(given), names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(
            f"{option} names {given!r}, which is no column.{hint} Choose from: {listed(names, 30)}."
        )

    def find_all(self, given: object, option: str) -> list[str]:
        """The columns in a name or a list. A name that itself looks like a list wins."""
        wanted = [given] if isinstance(given, str) and self._matches(given) else items(given)
        return [self.find(name, option) for name in wanted]

    def _matches(self, given: object) -> list[str]:
        names, key = self.cells.column_names, folded(given)
        return [str(given)] if given in names else [name for name in names if folded(name) == key]


def named(table: Table, header: Iterable[object]) -> Table:
    """The table under these names, made printable and distinct. Blank ones stay x1, x2, ..."""
    given = [printable(str(name)) for name in header]
    wanted = [name or old for name, old in zip(given, table.cells.column_names, strict=True)]
    names = distinct(wanted)
    blank = frozenset(new for new, name in zip(names, given, strict=True) if not name)
    table = replace(table, cells=table.cells.rename_columns(names), unnamed=blank)
    renamed = [new for new, name in zip(names, wanted, strict=True) if new != name]
    return table.noting(f"Repeated column names became {listed(renamed)}.") if renamed else table


def numbered(columns: list[pa.ChunkedArray]) -> Table:
    """A table whose columns are x1, x2, ... and whose rows are 1, 2, ..."""
    cells = pa.table(columns, names=[f"x{j + 1}" for j in range(len(columns))])
    return Table(cells, np.arange(1, len(cells) + 1))


def distinct(names: list[str]) -> list[str]:
    """The names, with a suffix on each that is already taken: age, age_2."""
    taken, copies, result = set(names), dict[str, int](), []
    for name in names:
        copies[name] = copies.get(name, 0) + 1
        while copies[name] > 1 and f"{name}_{copies[name]}" in taken:
            copies[name] += 1
        result.append(name if copies[name] == 1 else f"{name}_{copies[name]}")
    return result


def at_end(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The part of the mask that runs without a break to the last row."""
    return np.logical_and.accumulate(mask[::-1])[::-1]


def check_cells(rows: int, columns: int) -> None:
    """A cell is held as text, as a number and in the matrix, and copied once on the way."""
    require_memory(32 * rows * columns, f"{rows:,} rows × {columns:,} columns", SMALLER)


def printable(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)
    return " ".join("".join(c if c.isprintable() else " " for c in composed).split())
