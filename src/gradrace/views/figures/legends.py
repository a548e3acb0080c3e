"""How the settings of a sweep are named and told apart, alike in each of its figures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import pandas as pd

from gradrace.views import text
from gradrace.views.figures.marks import DASHES, Style, look

SETTING_COLORS = ("#0072B2", "#E69F00", "#009E73", "#000000", "#56B4E9", "#D55E00")


def of_settings(runs: pd.DataFrame, keys: Sequence[str]) -> list[tuple[str, Style]]:
    """For each combination of the keys, in the order of the runs. The optimizer is the first."""
    groups = list(runs.groupby(list(keys), sort=False, dropna=False))
    names = [str(values[0]) for values, _ in groups]
    taken = {look(name, names).color for name in names}
    free, legend = cycle(color for color in SETTING_COLORS if color not in taken), []
    for turn, (values, own) in enumerate(groups):
        style = replace(look(names[turn], names), dashes=DASHES[turn % len(DASHES)])
        if names[turn] in names[:turn]:
            style = replace(style, color=next(free))
        used = zip(keys[1:], values[1:], strict=True)
        words = [text.setting(key, value) for key, value in used if pd.notna(value)]
        if (own.status == "diverged").mean() >= 0.5:
            words.append("(diverged)")
        legend.append((text.label(" ".join([names[turn], *words]), 60), style))
    return legend
