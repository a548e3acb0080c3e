"""Decide what each column is: numbers, categories, or nothing to learn from."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from gradrace.datasets.labels import comparable
from gradrace.datasets.matrix import Floats
from gradrace.datasets.numeric import Written, plain_numbers, with_nulls
from gradrace.datasets.options import Options, folded, is_none
from gradrace.datasets.phrases import listed, shown
from gradrace.datasets.preparation import Notation
from gradrace.datasets.spelling import DATE, GAPS, is_number
from gradrace.datasets.table import Mask, Table, is_text, matches
from gradrace.errors import InputError

IDENTIFIER = re.compile(
    r"(?i:id|index|row[ _.]?(names?)?|no\.?|#|unnamed: \d+|.*[ _.]id|id[ _.].*)|.*[a-z]I[Dd]"
)
REGIONS = {"EU", "EMEA", "APAC", "LATAM"}  # beside these, NA may be North America
LARGEST = 1e150  # its square still fits a float

Gaps = tuple[str, ...]  # the cells that mean "missing" besides the usual ones


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels`. A gap is NaN."""

    name: str
    values: Floats
    levels: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    left_out: str = ""  # the reason, if it is no feature
    note: str = ""

    def at(self, rows: Mask) -> "Column":
        return self if rows.all() else replace(self, values=self.values[rows])

    def distinct(self) -> Floats:
        return np.unique(self.values[~np.isnan(self.values)])


def left_out(name: str, reason: str) -> Column:
    return Column(name, np.empty(0), left_out=reason)


def read_label(table: Table, name: str, mark: str | None, gaps: Gaps) -> Column:
    """Any two values make a label, even a number and a word."""
    cells = table.cells[name]
    is_pair = is_text(cells) and len(pc.unique(cells)) <= 2
    if is_pair and plain_numbers(cells) is None:
        return read_categories(table, name, gaps)
    column = _detect_numbers(table, name, "." if is_pair else mark, gaps)
    return column or read_categories(table, name, gaps, _is_among_codes(table, name))


def read_feature(table: Table, name: str, mark: str | None, options: Options) -> Column:
    if column := _detect_numbers(table, name, mark, options.gap_values):
        return _judge_numbers(table, column, keeps_counter=is_none(options.drop))
    text = table.text(name)
    present = with_nulls(text, GAPS).drop_null()
    if len(present) and matches(present[:1000], DATE).mean() > 0.5:
        return left_out(name, "dates or times")
    distinct = len(pc.unique(present))
    if distinct == len(present) > 2 or distinct > max(20, len(present) / 2):
        return left_out(name, "an identifier or free text")
    column = read_categories(table, name, options.gap_values, _is_among_codes(table, name))
    return column if column.levels else left_out(name, "empty")


def read_numbers(table: Table, name: str, gaps: Gaps, notation: Notation) -> Column:
    """A column that is known to hold numbers in this notation."""
    cells = table.cells[name]
    values = None if is_text(cells) else plain_numbers(cells)
    if values is None:
        values = Written.of(table, name, gaps).numbers(notation)
    return _checked_numbers(table, Column(name, values, notation=notation), gaps)


def read_categories(table: Table, name: str, gaps: Gaps, na_is_level: bool = False) -> Column:
    """Spellings that differ only in case or spacing are one category, under the commonest."""
    encoded = table.text(name).fill_null("").combine_chunks().dictionary_encode()
    cells, codes = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
    usual_gaps = set(GAPS) - {"NA"} if na_is_level else set(GAPS)
    further_gaps = set(map(level_key, gaps))
    keys = {cell: level_key(cell) for cell in cells if cell not in usual_gaps}
    keys = {cell: key for cell, key in keys.items() if key not in further_gaps}
    spelling: dict[str, str] = {}
    for i in np.argsort(-np.bincount(codes), stable=True):
        if cells[i] in keys:
            spelling.setdefault(keys[cells[i]], unicodedata.normalize("NFC", cells[i]))
    position = {key: i for i, key in enumerate(sorted(spelling))}
    levels = tuple(spelling[key] for key in position)
    by_cell = [position[keys[cell]] if cell in keys else np.nan for cell in cells]
    notes = []
    if len(levels) < len(keys):
        changed = [(cell, spelling[key]) for cell, key in keys.items() if cell != spelling[key]]
        merged = (f"{shown(cell)} as {shown(level)}" for cell, level in changed)
        notes.append(f"In {name}, read {listed(merged, 3)}.")
    if 0 < sum(map(is_number, levels)) < len(levels):
        examples = listed(map(shown, levels))
        notes.append(f"{name} has numbers and words, read as categories: {examples}.")
    return Column(name, np.array(by_cell, dtype=np.float64)[codes], levels, note=" ".join(notes))


def level_key(cell: str) -> str:
    """What categories are compared by. pandas turns the code 1 into 1.0 beside a gap."""
    return folded(cell).removesuffix(".0")


def _is_among_codes(table: Table, name: str) -> bool:
    """Whether the column's values are codes like NA, as those of countries and regions are."""
    others = set(pc.unique(table.text(name)).drop_null().to_pylist()) - set(GAPS)
    are_pairs = all(re.fullmatch("[A-Z]{2}", cell) for cell in others)
    return bool(others) and (are_pairs or bool(others & REGIONS))


def _detect_numbers(table: Table, name: str, mark: str | None, gaps: Gaps) -> Column | None:
    """`mark` is the decimal mark that the table proves, if it proves one."""
    cells = table.cells[name]
    # 1.500 is plain only where the table is known to use decimal points.
    in_doubt = is_text(cells) and mark != "." and pc.any(pc.match_substring(cells, ".")).as_py()
    values = None if in_doubt else plain_numbers(cells)
    if values is not None:
        return _checked_numbers(table, Column(name, values, notation=Notation(mark or ".")), gaps)
    if not is_text(cells):
        return None
    written = Written.of(table, name, gaps)
    notation = written.notation(mark)
    if notation is None:
        return None
    return _checked_numbers(table, Column(name, written.numbers(notation), notation=notation), gaps)


def _checked_numbers(table: Table, column: Column, gaps: Gaps) -> Column:
    """With the user's gaps emptied, however they are written: -9 is -9.0 too."""
    values = column.values
    if codes := [code for code in map(comparable, gaps) if isinstance(code, float)]:
        values = np.where(np.isin(values, codes), np.nan, values)
    if (too_large := np.abs(values) > LARGEST).any():
        index = int(too_large.argmax())
        cell = table.cells[column.name][index].as_py()
        raise InputError(
            f"Column {column.name!r} has {shown(cell)} in row {table.rows[index]}, "
            "which is too large to scale. Make it an ordinary number, or empty it."
        )
    return replace(column, values=values)


def _judge_numbers(table: Table, column: Column, keeps_counter: bool) -> Column:
    name, values = column.name, column.values
    if np.isnan(values).all():
        return left_out(name, "empty")
    if not (values == values.round()).all():
        return column
    is_first = name == table.cells.field(0).name
    is_called_so = bool(IDENTIFIER.fullmatch(name)) or (is_first and name in table.unnamed)
    if is_called_so and len(np.unique(values)) == len(values):
        return left_out(name, "an index or identifier")
    # A table's only feature, such as the hours 1 to 10, is there to be learned from.
    if not keeps_counter and table.cells.num_columns > 2 and _counts_rows(values, is_first):
        return left_out(name, "it counts the rows; drop=none keeps it")
    if is_called_so or (is_first and len(np.unique(values)) > 0.9 * len(values) >= 45):
        remedy = f"To leave it out: {table.drop_key(name)}."
        return replace(column, note=f"{name} looks like an identifier, but was kept. {remedy}")
    return column


def _counts_rows(values: Floats, is_first: bool) -> bool:
    """Whether whole numbers run 1, 2, 3 or 0, 1, 2, up or down.

    A long first column may also start elsewhere, or have been shuffled.
    """
    if len(values) < 8 or np.ptp(values) != len(values) - 1:
        return False
    if is_first and len(values) >= 30:
        return len(np.unique(values)) == len(values)
    return bool(values.min() in (0, 1) and (np.abs(np.diff(values)) == 1).all())
