"""The one error that users are meant to see, and checks that raise it."""

import difflib
from collections.abc import Iterable

from gradrace import memory


class InputError(ValueError):
    """Something that the user can mend. The message names the cause and the remedy."""


def unknown(what: str, given: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among the choices."""
    names = list(choices)
    close = difflib.get_close_matches(str(given), names)
    close.sort(key=lambda name: name[0] != str(given)[0])  # a slip is rarely in the first letter
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(f'"{name}"' if "," in name else name for name in names)
    return InputError(f"Unknown {what} {given!r}.{hint} Choose from: {listed}.")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse, before allocating, `size` bytes that are over half of what this process may use."""
    limit = memory.limit()
    if size > limit.size / 2:
        raise InputError(
            f"{what} would need {size / 1e9:,.1f} GB, and the limit is half of {limit.source} "
            f"({limit.size / 2e9:,.1f} GB). {remedy}"
        )
