"""Words and table cells, the same in the terminal and in the report."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gradrace.study.results import Results
from gradrace.study.summary import by_setting, varying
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
    return {
        "#": cells(tuned["rank"], str),
        "Optimizer": cells(tuned.optimizer, str),
        "Work [95%]": with_interval(tuned, "work", significant),
        "Updates": cells(tuned.updates, significant),
        "Time": cells(tuned.seconds, in_seconds),
        "Arrived": cells(tuned.arrived, "{:.0%}".format),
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
    for (reason, remedy), rows in table.groupby(["reason", "advice"], sort=False):
        who = ", ".join(
            f"{name} ({kind}, {1 - share:.0%} of seeds)"
            for name, kind, share in zip(rows.optimizer, rows.setting, rows.arrived, strict=True)
        )
        lines.append(f"Missed, {reason}: {who}. To try: {remedy}.")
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
    return [
        (MISSED if mid == np.inf else f"{show(mid)} [{show(low)}, {_shown(high, show)}]", mid)
        for mid, low, high in rows
    ]


def _losses(table: pd.DataFrame) -> Table:
    return {
        "Final loss": cells(table.loss.replace(np.inf, np.nan), _loss),
        "Test accuracy": cells(table.test_accuracy, "{:.1%}".format),
    }


def _loss(value: float) -> str:
    return f"{value:.6g}"


def _shown(value: Any, show: Callable[[Any], str]) -> str:
    return "–" if pd.isna(value) else MISSED if value == np.inf else show(value)
