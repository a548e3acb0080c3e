"""Read a column of text as numbers, or find that it holds categories, or say what is wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradrace.datasets.features import Column
from gradrace.datasets.matrix import Floats, Mask
from gradrace.datasets.phrases import shown
from gradrace.datasets.spelling import (
    GAPS,
    GROUPING,
    NUMBER,
    NUMERIC_GAPS,
    SYMBOL,
    WITH_DECIMAL,
    Notation,
)
from gradrace.datasets.table import Table, is_text, matches
from gradrace.datasets.tally import comparable
from gradrace.errors import InputError

LARGEST = 1e150  # its square still fits a float
FEW_VALUES = 12  # the most values that a scale such as 0, 1, 2, 3+ is taken to have
QUANTITY = rf"^-?(?P<prefix>{SYMBOL}?) ?{NUMBER} ?(?P<suffix>{SYMBOL}|[\pL°][\pL/]*|)$"
CODE = r"^[A-Z].*\d{3}|\d{3}[-/]?[A-Z]$"  # such as QX 4100 or 70037B


def detect_numbers(table: Table, name: str, mark: str | None, gaps: Sequence[str]) -> Column | None:
    """None for categories. `mark` is the decimal mark that the table proves, if it proves one."""
    cells = table.cells[name]
    # 1.500 is plain only where the table is known to use decimal points.
    in_doubt = is_text(cells) and mark != "." and pc.any(pc.match_substring(cells, ".")).as_py()
    if not in_doubt and (values := plain_numbers(cells)) is not None:
        return _column(table, name, values, gaps, Notation(mark or "."))
    if not is_text(cells):
        return None
    text = NumericText(table, name, gaps)
    if (notation := text.notation(mark)) is None:
        return None
    return _column(table, name, text.numbers(notation), gaps, notation)


def read_numbers(table: Table, name: str, gaps: Sequence[str], notation: Notation) -> Column:
    """A column that is known to hold numbers in this notation."""
    if table.cells[name].type == pa.float64():
        return _column(table, name, np.asarray(table.cells[name]), gaps, notation)
    return _column(table, name, NumericText(table, name, gaps).numbers(notation), gaps, notation)


def _column(
    table: Table, name: str, values: Floats, gaps: Sequence[str], notation: Notation
) -> Column:
    """With the user's gaps emptied, however they are written: -9 is -9.0 too."""
    if codes := [code for code in map(comparable, gaps) if isinstance(code, float)]:
        values = np.where(np.isin(values, codes), np.nan, values)
    if (too_large := np.abs(values) > LARGEST).any():
        index = int(too_large.argmax())
        raise InputError(
            f"Column {name!r} has {shown(table.cells[name][index].as_py())} in row "
            f"{table.rows[index]}, which is too large to scale. Change it, or empty it."
        )
    return Column(name, values, notation=notation)


def plain_numbers(cells: pa.ChunkedArray) -> Floats | None:
    """The fast way, for numbers as programs write them. Gaps become NaN."""
    if cells.type == pa.float64():
        return np.asarray(cells)
    if not is_text(cells):
        return None
    # Looking for gaps takes as long as the cast, so it waits until a cast has failed.
    values = _cast(cells)
    if values is None and _cast(with_nulls(cells[:100], GAPS)) is not None:
        return _cast(with_nulls(cells, GAPS))
    return values


def _cast(text: pa.ChunkedArray) -> Floats | None:
    try:
        text[:100].cast(pa.float64())  # a cast that fails is slow, so the first rows try it
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def decimal_mark(table: Table) -> str | None:
    """The mark that the table's first rows prove it to use: 1,5 proves one, and 1,500 none."""
    texts = [c[:1000].cast(pa.large_string()) for c in table.cells.columns if is_text(c)]
    cells = pa.chunked_array([part for text in texts for part in text.chunks], pa.large_string())
    marks = list(_proofs(_are_numbers(cells, "."), _are_numbers(cells, ",")))
    return marks[0] if len(marks) == 1 else None


def _proofs(point: Mask, comma: Mask) -> dict[str, Mask]:
    """Each decimal mark that is proved, with the cells that are numbers only under it."""
    only = {".": point & ~comma, ",": comma & ~point}
    return {mark: cells for mark, cells in only.items() if cells.any()}


class NumericText:
    """A column of text that may be numbers as people write them. Each distinct cell stands once."""

    def __init__(self, table: Table, name: str, gaps: Sequence[str]) -> None:
        self.table, self.name = table, name
        self.cells, self.codes = table.factorized(name)
        self.counts = np.bincount(self.codes, minlength=len(self.cells))
        self.tidy = with_nulls(_tidied(self.cells), [*NUMERIC_GAPS, *gaps])

    def notation(self, table_mark: str | None) -> Notation | None:
        """How the numbers are written, or None for a column of categories."""
        unit = self._unit()
        bare = _without_unit(self.tidy, unit)
        point, comma = _are_numbers(bare, "."), _are_numbers(bare, ",")
        if not self._is_meant_as_numbers(point | comma):
            return None
        proofs = _proofs(point, comma)
        if len(proofs) == 2:
            rarer = min(proofs.values(), key=lambda mask: self.counts[mask].sum())
            raise self._error(rarer, "mixes decimal points and commas", "Use one throughout.")
        mark = next(iter(proofs), table_mark)
        if mark is None and (doubtful := _doubtful(bare) & (point | comma)).any():
            problem = "has a mark that could be for decimals or thousands"
            remedy = "Save it without thousands separators, or with other than three decimals."
            raise self._error(doubtful, problem, remedy)
        return replace(unit, decimal_mark=mark or ".")

    def numbers(self, notation: Notation) -> Floats:
        bare = _without_unit(self.tidy, notation)
        words = ~_are_numbers(bare, notation.decimal_mark) & np.asarray(bare.is_valid())
        if words.any():
            remedy = (
                f"Make it a number or empty it (such cells: {self.counts[words].sum():,}), "
                f"or leave the column out with {self.table.drop_key(self.name)}."
            )
            raise self._error(words, "holds numbers, but not throughout", remedy)
        thousands = "." if notation.decimal_mark == "," else ","
        digits = pc.replace_substring_regex(bare, f"[{thousands}{GROUPING}]", "")
        values = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        return np.asarray(values.take(self.codes))

    def _unit(self) -> Notation:
        """The unit that most cells share, if they have one."""
        units: Counter[Notation] = Counter()
        quantities = pc.extract_regex(self.tidy[:200], QUANTITY).to_pylist()
        for parts, count in zip(quantities, self.counts[:200], strict=True):
            if parts:
                units[Notation(**parts)] += count
        unit = max(units, key=units.__getitem__, default=Notation())
        # A few values such as 1st, 2nd and 3rd are categories.
        is_word = unit.suffix.isalpha() and unit.suffix not in SYMBOL
        return Notation() if is_word and len(self.cells) <= FEW_VALUES else unit

    def _is_meant_as_numbers(self, is_number: Mask) -> bool:
        is_word = ~is_number & np.asarray(self.tidy.is_valid())
        numbers, words = self.counts[is_number], self.counts[is_word]
        if not len(numbers) or not len(words):
            return bool(len(numbers))
        is_short = len(numbers) + len(words) <= FEW_VALUES
        if is_short and words.min() >= max(5, self.counts.sum() / 20):
            return False  # a scale such as 0, 1, 2, 3+
        codes = np.count_nonzero(matches(self.cells, CODE) & is_word)
        if codes > max(1, len(words) / 2) and matches(self.tidy, r"^\d+$")[is_number].all():
            return False  # codes, some of which happen to be all digits
        return bool(numbers.sum() >= words.sum() or len(numbers) > max(len(words), FEW_VALUES / 2))

    def _error(self, faulty: Mask, problem: str, remedy: str) -> InputError:
        index = int(faulty[self.codes].argmax())
        row, cell = self.table.rows[index], self.cells[self.codes[index]].as_py()
        return InputError(f"Column {self.name!r} {problem}: row {row} has {shown(cell)}. {remedy}")


def with_nulls(text: pa.ChunkedArray, gaps: list[str]) -> pa.ChunkedArray:
    is_gap = pc.is_in(text, pa.array(gaps, text.type))
    return pc.if_else(is_gap, None, text) if pc.any(is_gap).as_py() else text


def _tidied(cells: pa.Array) -> pa.Array:
    """With ordinary digits, spaces and minus signs, in lower case."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    # Accountants write -5 as (5) or 5-.
    if pc.any(pc.or_(pc.ends_with(cells, ")"), pc.ends_with(cells, "-"))).as_py():
        amount = rf"{SYMBOL}?{NUMBER}{SYMBOL}?"
        cells = pc.replace_substring_regex(cells, rf"^\(({amount})\)$|^({amount})-$", r"-\1\2")
    return pc.utf8_lower(pc.replace_substring(cells, "−", "-"))


def _are_numbers(cells: pa.Array, mark: str) -> Mask:
    """Which cells are numbers if this is the decimal mark."""
    return matches(cells, f"^{WITH_DECIMAL[mark]}$")


def _doubtful(cells: pa.Array) -> Mask:
    """Cells such as 1,500 or 1.500 beside 900, in a table that proves no decimal mark.

    If every cell has the mark, the two readings differ by a factor that scaling removes.
    """
    commas = matches(cells, ",") & matches(cells, "^[^,]+$").any()
    points = matches(cells, r"\.") & matches(cells, r"^-?\d{3}$").any()
    return commas | points


def _without_unit(cells: pa.Array, unit: Notation) -> pa.Array:
    """A number that lacks the column's unit may be in another, so it becomes a word."""
    if not unit.prefix and not unit.suffix:
        return cells
    pattern = rf"^(-?)\Q{unit.prefix}\E ?({NUMBER}) ?\Q{unit.suffix}\E$"
    bare = pc.replace_substring_regex(cells, pattern, r"\1\2")
    words = pc.utf8_replace_slice(cells, 0, 0, "?")
    return pc.if_else(pc.match_substring_regex(cells, pattern), bare, words)
