"""Read a column of text as numbers, or find that it holds categories, or say what is wrong."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gradrace.datasets.phrases import shown
from gradrace.datasets.spelling import GAPS, GROUPING, NUMBER, NUMERIC_GAPS, SYMBOL, WITH_DECIMAL
from gradrace.datasets.table import Table
from gradrace.errors import InputError

FEW = 12  # the most values that a scale such as 0, 1, 2, 3+ is taken to have
QUANTITY = rf"^-?(?P<before>{SYMBOL}?) ?{NUMBER} ?(?P<after>{SYMBOL}|[\pL°][\pL/]*|)$"


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def matches(text: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def with_nulls(text: pa.ChunkedArray, gaps: list[str] = GAPS) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(gaps, text.type)), None, text)


def plain_numbers(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The fast way, for numbers as programs write them. Gaps become NaN."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    if any(is_kind(column.type) for is_kind in kinds):
        return np.asarray(column.cast(pa.float64(), safe=False))
    if not is_text(column):
        return None
    try:
        # A cast that fails is slow, so the first rows try it for the rest.
        with_nulls(column[:100]).cast(pa.float64())
        return np.asarray(with_nulls(column).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def decimal_mark(table: Table) -> str | None:
    """The mark that the table's first rows prove it to use: 1,5 proves one, and 1,500 none."""
    texts = [c[:1000].cast(pa.large_string()) for c in table.cells.columns if is_text(c)]
    cells = pa.chunked_array([part for text in texts for part in text.chunks], pa.large_string())
    point, comma = _fits(cells)
    proven = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return proven[0] if len(proven) == 1 else None


def written_numbers(
    text: pa.ChunkedArray, name: str, rows: NDArray[np.int64], mark: str | None
) -> NDArray[np.float64] | None:
    """Numbers as people write them, or None for a column of categories."""
    encoded = text.fill_null("").combine_chunks().dictionary_encode()
    codes, cells = np.asarray(encoded.indices), encoded.dictionary
    counts = np.bincount(codes, minlength=len(cells))
    values = _without_unit(_tidied(cells), counts)
    gap = np.asarray(values.is_null())
    point, comma = _fits(values)
    if not _are_numbers(point | comma, gap, counts):
        return None

    def refuse(mask: NDArray[np.bool_], problem: str, remedy: str) -> InputError:
        index = int(mask[codes].argmax())
        cell = shown(cells[codes[index]].as_py())
        return InputError(f"Column {name!r} {problem}: row {rows[index]} has {cell}. {remedy}")

    if (words := ~(point | comma | gap)).any():
        more = f", or leave the column out with drop={name!r}"
        remedy = f"Make it a number or empty it (such cells: {counts[words].sum():,}){more}."
        raise refuse(words, "holds numbers, but not throughout", remedy)
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        rarer = min(only_point, only_comma, key=lambda mask: counts[mask].sum())
        raise refuse(rarer, "mixes decimal points and commas", "Use one of them throughout.")
    mark = "." if only_point.any() else "," if only_comma.any() else mark
    if mark is None and (doubtful := _doubtful(values)).any():
        remedy = "Save it without thousands separators, or with other than three decimals."
        raise refuse(doubtful, "has a mark that could be for decimals or thousands", remedy)
    digits = pc.replace_substring_regex(values, f"[{'.' if mark == ',' else ','}{GROUPING}]", "")
    return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()).take(codes))


def _doubtful(values: pa.Array) -> NDArray[np.bool_]:
    """Cells such as 1,500 or 1.500 beside 900, in a table that proves no decimal mark.

    If every cell has the mark, the two readings differ by a factor that scaling removes.
    """
    commas = matches(values, ",") & matches(values, "^[^,]+$").any()
    return commas | (matches(values, r"\.") & matches(values, r"^-?\d{3}$").any())


def _tidied(cells: pa.Array) -> pa.Array:
    """Ordinary digits, spaces and minus signs, and nulls for gaps."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    # Accountants write -5 as (5) or 5-.
    if pc.any(pc.or_(pc.ends_with(cells, ")"), pc.ends_with(cells, "-"))).as_py():
        amount = rf"{SYMBOL}?{NUMBER}{SYMBOL}?"
        cells = pc.replace_substring_regex(cells, rf"^\(({amount})\)$|^({amount})-$", r"-\1\2")
    return with_nulls(pc.utf8_lower(pc.replace_substring(cells, "−", "-")), NUMERIC_GAPS)


def _fits(cells: pa.Array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which cells are numbers with a decimal point, and which with a decimal comma."""
    return matches(cells, f"^{WITH_DECIMAL['.']}$"), matches(cells, f"^{WITH_DECIMAL[',']}$")


def _without_unit(cells: pa.Array, counts: NDArray[np.int64]) -> pa.Array:
    """Remove a unit that most cells share. A number that lacks it then counts as a word."""
    units: Counter[tuple[str, str]] = Counter()
    for parts, count in zip(
        pc.extract_regex(cells[:200], QUANTITY).to_pylist(), counts[:200], strict=True
    ):
        if parts:
            units[parts["before"], parts["after"]] += count
    before, after = max(units, key=units.__getitem__, default=("", ""))
    # A few values such as 1st, 2nd and 3rd are categories.
    if not before + after or (after.isalpha() and len(cells) <= FEW):
        return cells
    pattern = rf"^(-?)\Q{before}\E ?({NUMBER}) ?\Q{after}\E$"
    bare = pc.replace_substring_regex(cells, pattern, r"\1\2")
    return pc.if_else(
        pc.match_substring_regex(cells, pattern), bare, pc.utf8_replace_slice(cells, 0, 0, "?")
    )


def _are_numbers(
    number: NDArray[np.bool_], gap: NDArray[np.bool_], counts: NDArray[np.int64]
) -> bool:
    """Whether the column is meant as numbers, given its distinct values and their counts."""
    numbers, words = counts[number], counts[~number & ~gap]
    if not len(numbers) or not len(words):
        return bool(len(numbers))
    if len(numbers) + len(words) <= FEW and words.min() >= max(5, counts.sum() / 20):
        return False
    return bool(numbers.sum() >= words.sum() or len(numbers) > max(len(words), FEW / 2))
