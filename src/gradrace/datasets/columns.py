"""Decide what each column is: numbers, categories, or nothing to learn from."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from gradrace.datasets.features import Column
from gradrace.datasets.matrix import Floats
from gradrace.datasets.numeric import detect_numbers, plain_numbers, with_nulls
from gradrace.datasets.options import Options, is_none
from gradrace.datasets.phrases import listed, shown
from gradrace.datasets.spelling import DATE, GAPS, is_number, level_key
from gradrace.datasets.table import Table, is_text, matches

IDENTIFIER = re.compile(
    r"(?i:id|index|row[ _.]?(names?)?|no\.?|#|unnamed: \d+|.*[ _.]id|id[ _.].*)|.*[a-z]I[Dd]"
)
REGIONS = {"EU", "EMEA", "APAC", "LATAM"}  # beside these, NA may be North America


def left_out(name: str, reason: str) -> Column:
    return Column(name, np.empty(0), left_out=reason)


def read_label(table: Table, name: str, mark: str | None, gaps: Sequence[str]) -> Column:
    """Any two values make a label, even a number and a word."""
    cells = table.cells[name]
    is_pair = is_text(cells) and len(pc.unique(cells)) <= 2
    if is_pair and plain_numbers(cells) is None:
        return read_categories(table, name, gaps, na_is_level=False)
    column = detect_numbers(table, name, "." if is_pair else mark, gaps)
    return column or read_categories(table, name, gaps, _is_among_codes(table, name))


def read_feature(table: Table, name: str, mark: str | None, options: Options) -> Column:
    if column := detect_numbers(table, name, mark, options.gap_values):
        return _judge_numbers(table, column, keeps_counter=is_none(options.drop))
    present = with_nulls(table.text(name), GAPS).drop_null()
    if len(present) and matches(present[:1000], DATE).mean() > 0.5:
        return left_out(name, "dates or times")
    distinct = len(pc.unique(present))
    if distinct == len(present) > 2 or distinct > max(20, len(present) / 2):
        return left_out(name, "an identifier or free text")
    column = read_categories(table, name, options.gap_values, _is_among_codes(table, name))
    return column if column.levels else left_out(name, "empty")


def read_categories(table: Table, name: str, gaps: Sequence[str], na_is_level: bool) -> Column:
    """Spellings that differ only in case or spacing are one category, under the commonest."""
    distinct, codes = table.factorized(name)
    cells = distinct.to_pylist()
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


def _is_among_codes(table: Table, name: str) -> bool:
    """Whether the column's values are codes like NA, as those of countries and regions are."""
    others = set(pc.unique(table.text(name)).drop_null().to_pylist()) - set(GAPS)
    are_pairs = all(re.fullmatch("[A-Z]{2}", cell) for cell in others)
    return bool(others) and (are_pairs or bool(others & REGIONS))


def _judge_numbers(table: Table, column: Column, keeps_counter: bool) -> Column:
    name, values = column.name, column.values
    if column.is_gap.all():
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
