"""Refusing a file or a table that would not fit in memory."""

from gradrace.errors import require_memory

SMALLER = "Use a sample of the rows, or fewer columns."


def check_bytes(size: int) -> None:
    """Reading holds up to four copies of a file's text."""
    require_memory(4 * size, f"Reading {size / 1e6:,.0f} MB", SMALLER)


def check_cells(rows: int, columns: int) -> None:
    """A cell is held as text, as a number and in the matrix, and copied once on the way."""
    require_memory(32 * rows * columns, f"{rows:,} rows × {columns:,} columns", SMALLER)
