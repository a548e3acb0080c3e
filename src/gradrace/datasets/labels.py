"""Which of a label's values count as 1. Files and arrays share this rule."""

from collections.abc import Sequence

from gradrace.datasets.options import folded, items
from gradrace.datasets.phrases import listed, shown
from gradrace.errors import InputError

# These mean 0 even where they sort last, as in ja/nein or +/-.
NEGATIVE = {"-", "no", "nein", "nee", "nej", "não", "нет", "negative", "normal", "healthy"}
# YAML turns yes and no into booleans before they get here.
SPELLINGS = {True: ("true", "yes", "on", 1.0), False: ("false", "no", "off", 0.0)}


def positives(values: Sequence[object], positive: object, what: str, remedy: str) -> list[bool]:
    """For each distinct value, whether it is positive. `remedy` is for too many values."""
    keys = [_key(value) for value in values]
    found = f"{what} holds {listed(map(shown, values), 10)}"
    distinct = set(keys)
    if len(distinct) < 2:
        raise InputError(
            f"{found} and nothing else. Add rows of a second class, or take another label."
        )
    if positive is not None:
        chosen = _chosen(distinct, positive, found)
    elif len(distinct) == 2:
        chosen = {max(distinct, key=lambda key: (key not in NEGATIVE, isinstance(key, str), key))}
    else:
        raise InputError(f"{found}: {len(distinct):,} values, not two. {remedy}")
    return [key in chosen for key in keys]


def _key(value: object) -> float | str:
    """What values are compared by, so that 1 is 1.0 and 1,0, and "Yes " is "yes"."""
    text = folded(value)
    try:
        return float(text.replace(",", ".")) if any(map(str.isdigit, text)) else text
    except ValueError:
        return text


def _chosen(keys: set[float | str], positive: object, found: str) -> set[float | str]:
    wanted = [positive] if _key(positive) in keys else items(positive)
    chosen: set[float | str] = set()
    for item in wanted:
        matches = keys.intersection(SPELLINGS[item] if isinstance(item, bool) else [_key(item)])
        # A scale such as [1,2,3,4] may have grades that one file lacks. A word is a typo.
        if not matches and isinstance(_key(item), str):
            raise InputError(f"{found}, but no {shown(item)}. Give one of these as positive.")
        chosen |= matches
    if not chosen or chosen == keys:
        raise InputError(
            f"{found}, and positive={positive} matches {'all' if chosen else 'none'} of them. "
            "Name the values of one class, and leave those of the other."
        )
    return chosen
