"""Pieces of messages that stay short whatever the size of the data."""

from collections.abc import Iterable


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], limit: int = 6) -> str:
    everything = list(items)
    rest = f" and {len(everything) - limit:,} more" if len(everything) > limit else ""
    return ", ".join(map(str, everything[:limit])) + rest


def either(items: Iterable[str], conjunction: str = "or") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def rows_listed(rows: Iterable[int]) -> str:
    numbers = list(rows)
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed(numbers)}"


def shown(value: object) -> str:
    """A cell as a message gives it: text is quoted, cut short, and its control codes escaped."""
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else value[:37] + "...")
    return plain(value)


def plain(value: object) -> str:
    """A cell as text, with 1.0 as 1."""
    return value if isinstance(value, str) else str(value).removesuffix(".0")
