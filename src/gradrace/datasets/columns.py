"""Decide what each column is: numbers, categories, or nothing to learn from."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gradrace.datasets import numeric
from gradrace.datasets.options import folded
from gradrace.datasets.phrases import listed, shown
from gradrace.datasets.spelling import DATE, is_number
from gradrace.datasets.table import Table
from gradrace.errors import InputError

IDENTIFIER = re.compile(r"(?i:id|index|row|no\.?|#|unnamed: \d+|.*[ _.]id|id[ _.].*)|.*[a-z]I[Dd]")


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels`. A gap is NaN."""

    name: str
    values: NDArray[np.float64]
    levels: tuple[str, ...] = ()
    left_out: str = ""  # the reason, if it is no feature
    note: str = ""

    def at(self, rows: NDArray[np.bool_]) -> "Column":
        return self if rows.all() else replace(self, values=self.values[rows])


def read_label(table: Table, name: str, mark: str | None) -> Column:
    """Any two values make a label, even a number and a word."""
    cells = table.cells[name]
    is_pair = numeric.is_text(cells) and len(pc.unique(cells)) <= 2
    values = numeric.plain_numbers(cells) if is_pair else _numbers(table, name, mark)
    return _categories(name, _text(table, name)) if values is None else Column(name, values)


def read_feature(table: Table, name: str, mark: str | None) -> Column:
    values = _numbers(table, name, mark)
    if values is not None:
        return _judged_numbers(table, Column(name, values))
    text = _text(table, name)
    present = text.drop_null()
    if not len(present):
        return _left_out(name, "empty")
    if numeric.matches(present[:1000], DATE).mean() > 0.5:
        return _left_out(name, "dates or times")
    distinct = len(pc.unique(present))
    if distinct == len(present) > 2 or distinct > max(20, len(present) / 2):
        return _left_out(name, "an identifier or free text")
    return _categories(name, text)


def _left_out(name: str, reason: str) -> Column:
    return Column(name, np.empty(0), left_out=reason)


def _text(table: Table, name: str) -> pa.ChunkedArray:
    cells = table.cells[name]
    try:
        return numeric.with_nulls(pc.utf8_trim_whitespace(cells.cast(pa.large_string())))
    except pa.ArrowException as error:
        raise InputError(
            f"Column {name!r} holds {cells.type}, which is neither numbers nor text. "
            f"Leave it out with drop={name!r}."
        ) from error


def _numbers(table: Table, name: str, mark: str | None) -> NDArray[np.float64] | None:
    cells = table.cells[name]
    is_text = numeric.is_text(cells)
    # 1.500 is plain only where the table is known to use decimal points.
    in_doubt = is_text and mark != "." and pc.any(pc.match_substring(cells, ".")).as_py()
    values = None if in_doubt else numeric.plain_numbers(cells)
    if values is None and is_text:
        values = numeric.written_numbers(cells, name, table.rows, mark)
    if values is not None and (too_large := np.abs(values) > 1e150).any():
        index = int(too_large.argmax())
        raise InputError(
            f"Column {name!r} has {shown(cells[index].as_py())} in row {table.rows[index]}, "
            "which is too large to scale. Make it an ordinary number, or empty it."
        )
    return values


def _judged_numbers(table: Table, column: Column) -> Column:
    name, values = column.name, column.values
    if np.isnan(values).all():
        return _left_out(name, "empty")
    is_first = name == table.cells.field(0).name
    is_called_so = IDENTIFIER.fullmatch(name) or (is_first and name in table.unnamed)
    if not (is_first or is_called_so) or not (values == values.round()).all():
        return column
    distinct = len(np.unique(values)) / len(values)
    if is_called_so and distinct == 1:
        return _left_out(name, "an index or identifier")
    if is_called_so or (distinct > 0.9 and len(values) >= 50):
        note = f"{name} looks like an identifier, but was kept. To leave it out: drop={name!r}."
        return replace(column, note=note)
    return column


def _categories(name: str, text: pa.ChunkedArray) -> Column:
    """Spellings that differ only in case or spacing are one category, under the commonest."""
    encoded = text.combine_chunks().dictionary_encode()
    cells = encoded.dictionary.to_pylist()
    codes = np.asarray(encoded.indices.fill_null(len(cells)))
    keys = [folded(cell) for cell in cells]
    spelling: dict[str, str] = {}
    for i in np.argsort(-np.bincount(codes)[: len(cells)], stable=True):
        spelling.setdefault(keys[i], unicodedata.normalize("NFC", cells[i]))
    position = {key: i for i, key in enumerate(sorted(spelling))}
    levels = tuple(spelling[key] for key in position)
    values = np.array([*(position[key] for key in keys), np.nan])[codes]
    notes = []
    if len(levels) < len(cells):
        merged = [
            f"{shown(cell)} as {shown(spelling[key])}"
            for cell, key in zip(cells, keys, strict=True)
            if cell != spelling[key]
        ]
        notes.append(f"In {name}, read {listed(merged, 3)}.")
    if 0 < sum(map(is_number, levels)) < len(levels):
        notes.append(
            f"{name} has numbers and words, read as categories: {listed(map(shown, levels))}."
        )
    return Column(name, values, levels, note=" ".join(notes))
