"""Pieces of messages that stay short whatever the size of the data."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], limit: int = 6) -> str:
    everything = list(items)
    rest = f" and {len(everything) - limit:,} more" if len(everything) > limit else ""
    return ", ".join(map(str, everything[:limit])) + rest


def rows_listed(rows: Iterable[int]) -> str:
    numbers = list(rows)
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed(numbers)}"


def shown(value: object) -> str:
    """A cell as a message gives it: text is quoted, cut short, and its control codes escaped."""
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else value[:37] + "...")
    return str(value).removesuffix(".0")
