"""The user's choices about a table, from the command line, YAML or Python."""

import csv
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real

from gradrace.errors import InputError, unknown


@dataclass(frozen=True)
class Options:
    label: str | int | None = None
    positive: object = None
    drop: object = ()
    missing: str | None = None
    test_size: float = 0.2
    scale_on: str = "train"
    gaps: object = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.missing not in (None, "drop", "impute"):
            raise unknown("value of missing", self.missing, ("drop", "impute"))
        if self.scale_on not in ("train", "all"):
            raise unknown("value of scale_on", self.scale_on, ("train", "all"))
        if not isinstance(self.test_size, Real) or not 0 <= self.test_size < 1:
            raise InputError(
                f"test_size is the share of rows to hold out, not {self.test_size!r}. "
                "Give a number from 0 (train on every row) to below 1, such as 0.2."
            )
        if not isinstance(self.label, str | Real | None):
            raise InputError("label takes the name of one column, as in label=outcome.")

    @property
    def gap_values(self) -> list[str]:
        """The cells that mean "missing" besides the usual ones."""
        return [] if folded(self.gaps) == "none" else [str(item) for item in items(self.gaps)]

    @property
    def changed(self) -> list[str]:
        """The options that make another problem of the same data. The scaler's rows do not."""
        differs = {
            "label": self.label is not None,
            "positive": self.positive is not None,
            "drop": bool(items(self.drop)),
            "missing": self.missing == "impute",
            "gaps": bool(self.gap_values),
            "test_size": self.test_size != Options.test_size,
        }
        return [name for name, flag in differs.items() if flag]


def items(value: object) -> list[object]:
    """The members of a list or of text such as `[a,"b, c"]`. Anything else is one member."""
    if isinstance(value, str):
        text = " ".join(value.split())
        if not (text.startswith("[") and text.endswith("]")):
            return [value] if text else []
        inner = text[1:-1].strip()
        quote = "'" if inner.startswith("'") or inner.endswith("'") else '"'
        members = next(csv.reader([inner], quotechar=quote, skipinitialspace=True))
        return [member.strip() for member in members if member.strip()]
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return list(value)
    return [] if value is None else [value]


def folded(value: object) -> str:
    """Text without the differences that people do not see: case, spacing, form of accents."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
