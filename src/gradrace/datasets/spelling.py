"""How people write numbers, gaps, dates and levels. Both `re` and Arrow take the patterns."""

import re
import unicodedata
from dataclasses import dataclass

from gradrace.datasets.options import folded

GAPS = ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]
# Among words these can be categories. Among numbers, in any letter case, they are gaps.
NUMERIC_GAPS = [*(gap.lower() for gap in GAPS), "none", "missing", "n.a.", "-", "--", "–", "—", "."]
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"  # between thousands, whatever the decimal mark


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{GROUPING}]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


WITH_DECIMAL = {".": _number(".", ","), ",": _number(",", ".")}
NUMBER = f"(?:{WITH_DECIMAL['.']}|{WITH_DECIMAL[',']})"
SYMBOL = "[$€£¥₹%ЂЈҐђјґ]"  # those letters are €, £ and ¥ in a file that was taken for Cyrillic

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[+-][\d:]+)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
DATE = rf"(?i)^(?:(?:{_DAY})(?:[ t]{_TIME})?|{_TIME})$"

_QUANTITY = re.compile(rf"(?i)[-−(]?{SYMBOL}? ?(?:{NUMBER}|[+-]?inf(?:inity)?) ?{SYMBOL}?[-)]?")


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers: the decimal mark, and a unit as in $5 or 5 kg."""

    decimal_mark: str = "."
    prefix: str = ""
    suffix: str = ""


def level_key(cell: str) -> str:
    """What categories are compared by. "Bern." is "Bern", and pandas turns the code 1 into 1.0."""
    return re.sub(r"^(-?\d+)\.0$|(?<=\w)\.$", r"\1", folded(cell))


def is_number(cell: str) -> bool:
    return bool(_QUANTITY.fullmatch(unicodedata.normalize("NFKC", cell)))


def is_gap(cell: str) -> bool:
    return cell.lower() in NUMERIC_GAPS
