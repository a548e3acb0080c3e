"""Rows that sum up other rows, which must never become samples."""

import math

import numpy as np
import pyarrow.compute as pc

from gradrace.datasets.matrix import Mask
from gradrace.datasets.numeric import plain_numbers
from gradrace.datasets.spelling import is_number
from gradrace.datasets.table import Table, at_end, is_text, matches
from gradrace.datasets.tally import FEW_CLASSES

_SUM = "totals?( .*)?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計"
_CERTAIN = "(grand |sub-?)totals?"
CERTAIN = f"(?i)^({_CERTAIN}):?$"
TOTAL = f"(?i)^({_SUM}):?$"
# Most of these can be categories too, as in poor, average and good.
SUMMARY = f"(?i)^({_CERTAIN}|{_SUM}|mean|average|avg|median|min|max|count|std|all|overall):?$"


def without_totals(table: Table, label: str) -> Table:
    table = table.without(_called_totals(table, label), "totals or other summaries")
    last = np.arange(len(table.rows)) == len(table.rows) - 1
    return table.without(last, "the sum of the rows above") if _ends_in_sums(table) else table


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
            labels = table.cells[label]
            known = pc.is_in(labels, pc.unique(labels.filter(~called)))
            # A class may go with one category only, but a summary is a rare row.
            rare = called.sum() <= max(1, len(called) // 10)
            # A measured label is new in every row, so only rows below the table are judged by it.
            is_measured = len(pc.unique(labels)) > FEW_CLASSES
            if not is_measured or (called == at_end(called)).all():
                found |= called & ~np.asarray(known) & rare
            found[-1] |= called.sum() == 1 and matches(column, TOTAL)[-1]
        found |= matches(column, CERTAIN)
    return found


def _ends_in_sums(table: Table) -> bool:
    """Whether the last row holds the sums of two columns, whatever it is called."""
    sums = others = 0
    for column in table.cells.columns:
        values = plain_numbers(column)
        if values is None or len(values) < 6 or not np.isfinite(values[-1]):
            continue
        above = values[:-1][np.isfinite(values[:-1])]
        if abs(above.sum()) <= np.abs(above).max(initial=0):
            continue
        if math.isclose(values[-1], above.sum(), rel_tol=1e-3):
            sums += 1
        else:
            others += 1
        if sums == 2 or others == 4:
            break
    return sums == 2
