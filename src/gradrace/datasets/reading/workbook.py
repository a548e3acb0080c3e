"""A workbook's sheet as a grid of text cells."""

import io

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from gradrace.datasets.limits import check_cells
from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import either, plain, shown
from gradrace.datasets.reading.typed import readable
from gradrace.datasets.table import Table, numbered
from gradrace.errors import InputError, unknown


def read_workbook(raw: bytes, wanted: object) -> Table:
    with readable("xlsx"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        name = _sheet_name(book, wanted)
        knows_merges = b"opendocument" not in raw[:100]
        sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
        check_cells(sheet.total_height + 1, sheet.total_width + 1)
        rows = sheet.to_python(skip_empty_area=False)
        merges = sheet.merged_cell_ranges if knows_merges else []
    # A merged cell's value stands at its top left. Text that spans columns is a heading, which
    # would look like a header if it were repeated.
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top]):
            value = rows[top][left]
            end = left + 1 if isinstance(value, str) else min(right + 1, len(rows[top]))
            for row in rows[top : bottom + 1]:
                row[left:end] = [value] * (end - left)
    grid = numbered([pa.array(map(plain, column)) for column in zip(*rows, strict=True)])
    return grid.noting(f"Read the sheet {shown(name)}.") if len(book.sheet_names) > 1 else grid


def _sheet_name(book: CalamineWorkbook, wanted: object) -> str:
    """Unless one is wanted, the one visible sheet that holds a table. A cover or a list is none."""
    if wanted is not None:
        if found := [name for name in book.sheet_names if folded(name) == folded(wanted)]:
            return found[0]
        raise unknown("sheet", wanted, book.sheet_names)
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if len(book.sheet_names) > 1:
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        names = [sheet.name for sheet in sheets if sheet.width >= 2 and sheet.height >= 3]
    if len(names) == 1:
        return names[0]
    cause = "Several sheets hold a table" if names else "No visible sheet holds a table"
    keys = either(as_typed("sheet", name) for name in names or book.sheet_names)
    raise InputError(f"{cause}. Say which to read: {keys}.")
