"""Rows that sum up other rows, which must never become samples."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from gradrace.datasets.matrix import Mask
from gradrace.datasets.numeric import plain_numbers
from gradrace.datasets.spelling import is_number
from gradrace.datasets.table import Table, at_end, is_text, matches
from gradrace.datasets.tally import FEW_CLASSES

SURE_TOTAL = "(?i)^(grand |sub-?)totals?:?$"
TOTAL = "(?i)^(totals?( .*)?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計):?$"
# Most of these can be categories too, as in poor, average and good.
SUMMARY = f"{SURE_TOTAL}|{TOTAL}|^(mean|average|avg|median|min|max|count|std|all|overall):?$"


def without_totals(table: Table, label: str) -> Table:
    table = table.without(_called_totals(table, label), "totals or other summaries")
    if sum(islice(_sums_in_last_row(table), 5)) < 2:
        return table
    return table.without(table.rows == table.rows[-1], "the sum of the rows above")


def _called_totals(table: Table, label: str) -> Mask:
    """Rows with a word such as Total at their start, where more than the word says so."""
    found = np.zeros(len(table.rows), dtype=bool)
    for name in table.cells.column_names[:2]:
        column = table.cells[name]
        if not is_text(column) or not (called := matches(column, SUMMARY)).any():
            continue
        others = column.filter(~called)[:20].drop_null().to_pylist()
        if 2 * sum(map(is_number, others)) > len(others):
            found |= matches(column, TOTAL) | at_end(called)
        if name != label:
            # A summary is a rare row whose label no sample has. A measured label is new in every
            # row, so it tells only about words that stand nowhere but below the table.
            labels = table.cells[label]
            is_new = ~np.asarray(pc.is_in(labels, pc.unique(labels.filter(~called))))
            tells = len(pc.unique(labels)) <= FEW_CLASSES or (called == at_end(called)).all()
            found |= called & is_new & tells & (called.sum() <= max(1, len(called) // 10))
            found[-1] |= called.sum() == 1 and matches(column, TOTAL)[-1]
        found |= matches(column, SURE_TOTAL)
    return found


def _sums_in_last_row(table: Table) -> Iterator[bool]:
    """For each column of numbers whose sum would stand out, whether it ends in that sum."""
    for values in map(plain_numbers, table.cells.columns):
        if values is not None and len(values) >= 6 and np.isfinite(values[-1]):
            above = values[:-1][np.isfinite(values[:-1])]
            if abs(above.sum()) > np.abs(above).max(initial=0):
                yield math.isclose(values[-1], above.sum(), rel_tol=1e-3)
