"""A table as it was read: named columns of cells, not yet interpreted."""

import difflib
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradrace.datasets.matrix import Mask, Rows
from gradrace.datasets.names import DefaultNames
from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import listed, rows_listed
from gradrace.errors import InputError


@dataclass(frozen=True)
class Table:
    cells: pa.Table
    rows: Rows  # each row's number in the source, counted from 1
    ragged: Rows  # the cell count of each row that does not fit, and 0 for the others
    notes: tuple[str, ...] = ()  # what the reader decided, for the audit
    unnamed: frozenset[str] = frozenset()  # columns whose header cell was blank
    dropped: tuple[str, ...] = ()  # the columns that the user leaves out
    frame: pd.DataFrame | None = None  # the source, if it is a DataFrame

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def without(self, mask: Mask, what: str = "") -> "Table":
        """The other rows. If `what` says what the masked rows are, the audit will list them."""
        if not mask.any():
            return self
        kept = np.flatnonzero(~mask)
        # A header or a total lies at an end, where a slice saves copying the table.
        is_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1
        cells = self.cells.slice(kept[0], len(kept)) if is_run else self.cells.filter(~mask)
        rest = replace(self, cells=cells, rows=self.rows[kept], ragged=self.ragged[kept])
        return rest.noting(f"Skipped {rows_listed(self.rows[mask])}: {what}.") if what else rest

    def text(self, name: str) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(self.cells[name].cast(pa.large_string()))

    def factorized(self, name: str) -> tuple[pa.Array, Rows]:
        """The column's distinct cells as text, and each row's position among them."""
        encoded = self.text(name).fill_null("").combine_chunks().dictionary_encode()
        return encoded.dictionary, np.asarray(encoded.indices)

    def raw(self, name: str, positions: Rows) -> list[object]:
        """Some of a column's cells, as the user has them."""
        if self.frame is not None:
            column = self.frame.iloc[:, self.cells.column_names.index(name)]
            return list(column.iloc[self.rows[positions] - 1].tolist())
        cells = self.cells[name].take(positions).to_pylist()
        # A file has no types, so its cells are numbers or Booleans if they print the same as such.
        for convert in (int, float, {"True": True, "False": False}.get):
            with suppress(TypeError, ValueError, OverflowError):
                converted: list[object] = [convert(cell) for cell in cells]
                if list(map(repr, converted)) == cells:
                    return converted
        return list(cells)

    def drop_key(self, *names: str) -> str:
        """The key that leaves out these columns as well."""
        return as_typed("drop", *self.dropped, *names)

    def find(self, given: object) -> str | None:
        """The column that the user means, if there is one."""
        if isinstance(given, str) and self.cells.schema.get_field_index(printable(given)) >= 0:
            return printable(given)
        names: list[str] = self.cells.column_names
        known = {folded(name): name for name in reversed(names)}  # of two, the first wins
        if names == [str(j) for j in range(len(names))]:  # pandas' header, which is as good as none
            known |= zip(DefaultNames(len(names)), names, strict=True)
        return known.get(folded(given))

    def require(self, given: object, key: str) -> str:
        if found := self.find(given):
            return found
        names = self.cells.column_names
        close = difflib.get_close_matches(str(given), names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        guess = [note for note in self.notes if "encoding=" in note]
        choices = " ".join([f"Choose from: {listed(names, 30)}.", *guess])
        raise InputError(f"{key} names {given!r}, which is no column.{hint} {choices}")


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
    cells = pa.table(columns, names=list(DefaultNames(len(columns))))
    return Table(cells, np.arange(1, len(cells) + 1), np.zeros(len(cells), np.int64))


def distinct(names: list[str]) -> list[str]:
    """The names, with a suffix on each that is already taken: age, age_2."""
    taken, copies, result = set(names), dict[str, int](), []
    for name in names:
        copies[name] = copies.get(name, 0) + 1
        while copies[name] > 1 and f"{name}_{copies[name]}" in taken:
            copies[name] += 1
        result.append(name if copies[name] == 1 else f"{name}_{copies[name]}")
    return result


def printable(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)
    return " ".join("".join(c if c.isprintable() else " " for c in composed).split())


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def matches(text: pa.ChunkedArray, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def at_end(mask: Mask) -> Mask:
    """The part of the mask that runs without a break to the last row."""
    return np.logical_and.accumulate(mask[::-1])[::-1]
