"""The user's choices about a table, from the command line, YAML or Python."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gradrace.settings.keys import Table

# A member of a list: in double quotes (which double to escape), in single quotes, or bare.
MEMBER = re.compile(r"""\s*(?:"((?:[^"]|"")*)"|'([^']*)'|([^,]*?))\s*(?:,|$)""")


@dataclass(frozen=True)
class Options(Table):
    """The data keys, and what follows from them."""

    @property
    def gap_values(self) -> tuple[str, ...]:
        """The cells that mean "missing" besides the usual ones."""
        return () if is_none(self.gaps) else tuple(map(folded, items(self.gaps)))

    @property
    def changed(self) -> list[str]:
        """The options that make another problem of the same data. The scaler's rows do not."""
        differs = {
            "label": self.label is not None,
            "positive": self.positive is not None,
            "drop": bool(items(self.drop)) and not is_none(self.drop),
            "missing": self.missing == "impute",
            "gaps": bool(self.gap_values),
            "test_size": self.test_size != Options.test_size,
        }
        return [name for name, flag in differs.items() if flag]


def is_none(value: object) -> bool:
    """Whether the user said `none`, which is an answer, unlike a key that is not set."""
    return isinstance(value, str) and folded(value) == "none"


def items(value: object) -> list[object]:
    """The members of a list or of text such as `[a,"b, c"]`. Anything else is one member."""
    if isinstance(value, str):
        text = " ".join(value.split())
        if not (text.startswith("[") and text.endswith("]")):
            return [value] if text else []
        found = MEMBER.findall(text[1:-1])
        members = [double.replace('""', '"') or single or bare for double, single, bare in found]
        return [member for member in members if member]
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return list(value)
    return [] if value is None else [value]


def as_typed(key: str, *values: str) -> str:
    """A key with one value or a list, to paste into a shell. `items` reads the list back."""
    if len(values) == 1:
        # The command line reads null as "not set", and names ignore letter case.
        value = "NULL" if values[0] == "null" else values[0]
        return shlex.quote(f"{key}={value}")
    members = [_quoted(value) if re.search("[,\"']", value) else value for value in values]
    return shlex.quote(f"{key}=[{','.join(members)}]")


def _quoted(member: str) -> str:
    return '"' + member.replace('"', '""') + '"'


def folded(value: object) -> str:
    """Text without the differences that people do not see: case, spacing, form of accents."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
