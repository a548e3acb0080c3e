"""Words and table cells, the same in the terminal and in the report."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gradrace.race.intervals import level
from gradrace.results.store import Results
from gradrace.results.summary import by_setting, race_advice, varying
from gradrace.units import in_seconds, significant

MISSED = "not reached"
Cell = tuple[str, Any]  # what is shown, and what it sorts by
Table = dict[str, list[Cell]]  # by heading


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def setting(key: str, value: Any) -> str:
    return f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"


def ranking(race: Results) -> Table:
    """A row for each optimizer: its tuned setting, and what its defaults cost."""
    both = race.tables["ranking"]
    tuned = both[both.setting == "tuned"]
    default = both[both.setting == "default"].set_index("optimizer").loc[tuned.optimizer]
    flagged = tuned["values"] + tuned.at_edge.notna().map({True: " *", False: ""})
    ends = level(race.manifest["settings"]["studies"])
    return {
        "#": cells(tuned["rank"], str),
        "Optimizer": cells(tuned.optimizer, str),
        f"Work [{ends}]": with_interval(tuned, "work", significant),
        "Slowest tenth": cells(tuned.work_tail, significant),
        "Arrived": cells(tuned.arrived, "{:.0%}".format),
        "Updates": cells(tuned.updates, significant),
        "Time": cells(tuned.seconds, in_seconds),
        "Untuned work": cells(default.work, significant),
        "Tuned setting": cells(flagged, str),
    }


def advice(race: Results) -> list[str]:
    """Why runs missed, and which tuned values lie at an edge."""
    table = race.tables["ranking"]
    lines = [
        f"* {row.optimizer}: the best {str(row.at_edge).replace(' ', ' and ')} lies at the edge of "
        "its range. A wider range may do better."
        for row in table[table.at_edge.notna()].itertuples()
    ]
    for (setting, reason), rows in table.groupby(["setting", "reason"], sort=False):
        shares = zip(rows.optimizer, 1 - rows.arrived, strict=True)
        who = ", ".join(f"{name} ({share:.0%} of runs)" for name, share in shares)
        remedy = race_advice(str(reason), race) if setting == "tuned" else None
        line = f"Missed {'when tuned' if setting == 'tuned' else 'untuned'}, {reason}: {who}."
        lines.append(f"{line} To try: {remedy}" if remedy else line)
    return lines


def costs(race: Results) -> Table:
    table = race.tables["costs"]
    return {
        "Optimizer": cells(table.optimizer, str),
        "Setting": cells(table.setting, str),
        "Target": cells(table.target, str),
        "Loss": cells(table.threshold, "{:.6f}".format),
        "Arrived": with_interval(table, "arrived", "{:.0%}".format),
        "Work": with_interval(table, "work", significant),
        "Updates": with_interval(table, "updates", significant),
        "Time": with_interval(table, "seconds", in_seconds),
    }


def test_metrics(race: Results) -> Table:
    table = race.tables["ranking"]
    names = {"Optimizer": cells(table.optimizer, str), "Setting": cells(table.setting, str)}
    return names | _losses(table) | {"Test loss": cells(table.test_loss, _loss)}


def best_settings(sweep: Results, most: int) -> Table:
    keys = varying(sweep)
    table = by_setting(sweep.runs, keys).sort_values(["work_to_threshold", "loss"]).head(most)
    return (
        {key: cells(table[key], lambda v: setting("", v)[1:]) for key in keys}
        | {"Reached": cells(table.reached, "{:.0%}".format)}
        | {"Work to it": cells(table.work_to_threshold, significant)}
        | _losses(table)
    )


def cells(values: pd.Series, show: Callable[[Any], str]) -> list[Cell]:
    return [(_shown(value, show), np.inf if pd.isna(value) else value) for value in values]


def with_interval(table: pd.DataFrame, name: str, show: Callable[[Any], str]) -> list[Cell]:
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    return [(_with_ends(show, *row), row[0]) for row in rows]


def _with_ends(show: Callable[[Any], str], middle: float, low: float, high: float) -> str:
    if middle == np.inf:
        return MISSED
    if low == 0 < middle == high:
        return f"at most {show(middle)}"
    return f"{show(middle)} [{show(low)}, {_shown(high, show)}]"


def _losses(table: pd.DataFrame) -> Table:
    return {
        "Final loss": cells(table.loss.replace(np.inf, np.nan), _loss),
        "Test accuracy": cells(table.test_accuracy, "{:.1%}".format),
    }


def _loss(value: float) -> str:
    return f"{value:.6g}"


def _shown(value: Any, show: Callable[[Any], str]) -> str:
    return "–" if pd.isna(value) else MISSED if value == np.inf else show(value)
