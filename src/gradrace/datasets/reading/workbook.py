"""A workbook's sheet as a grid of text cells."""

import io

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from gradrace.datasets.matrix import check_cells
from gradrace.datasets.options import as_typed, folded
from gradrace.datasets.phrases import either, plain, shown
from gradrace.datasets.reading.typed import readable
from gradrace.datasets.table import Table, numbered
from gradrace.errors import InputError, unknown


def read_workbook(raw: bytes, wanted: object) -> Table:
    with readable("xlsx"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        name = _only_table(book) if wanted is None else _named(book, wanted)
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
    columns = [[plain(cell) for cell in column] for column in zip(*rows, strict=True)]
    grid = numbered([pa.chunked_array([column]) for column in columns])
    return grid.noting(f"Read the sheet {shown(name)}.") if len(book.sheet_names) > 1 else grid


def _named(book: CalamineWorkbook, wanted: object) -> str:
    for name in book.sheet_names:
        if folded(name) == folded(wanted):
            return name
    raise unknown("sheet", wanted, book.sheet_names)


def _only_table(book: CalamineWorkbook) -> str:
    """The one visible sheet that holds a table. A cover or a column of notes is none."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    tables, visible = [], []
    for about in book.sheets_metadata:
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.width >= 2 and sheet.height >= 3:
            tables.append(about.name)
            if about.visible == SheetVisibleEnum.Visible:
                visible.append(about.name)
    if len(visible) == 1:
        return visible[0]
    if not tables:
        raise InputError("No sheet holds a table of two or more columns.")
    cause = "Several sheets hold a table" if visible else "Only hidden sheets hold a table"
    keys = either(as_typed("sheet", name) for name in visible or tables)
    raise InputError(f"{cause}. Say which to read: {keys}.")
