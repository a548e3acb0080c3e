"""Tables as people read them, the same in the terminal, the report, LaTeX and notebooks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.race import generalization
from gradrace.results.store import ON_ARRIVAL, Results
from gradrace.results.summary import applies, by_setting, varying
from gradrace.units import in_seconds, significant
from gradrace.views import method, text
from gradrace.views.text import NOT_ARRIVED, NOT_REACHED

Show = Callable[[float], str]
BLANK = "–"
METRICS: dict[str, tuple[str, Show]] = {  # shown where the results have them
    "loss": ("Final loss", "{:.6g}".format),
    "test_loss": ("Test loss", "{:.6g}".format),
    "test_accuracy": ("Test accuracy", "{:.1%}".format),
}


class Cell(NamedTuple):
    shown: str
    key: float | str | None  # what it sorts by. None comes last, in either direction.


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    columns: dict[str, list[Cell]]  # by heading
    source: pd.DataFrame  # with every digit

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*self.columns.values(), strict=True))


def tuned_and_default(race: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranking's rows for each setting, both in the order of the tuned."""
    both = race.tables["ranking"]
    tuned = both[both.setting == "tuned"]
    return tuned, both[both.setting == "default"].set_index("optimizer").loc[tuned.optimizer]


def ranking(race: Results) -> Table:
    """A row for each optimizer: its tuned setting, and what its defaults cost."""
    tuned, default = tuned_and_default(race)
    flagged = tuned["values"] + tuned.at_edge.notna().map({True: " *", False: ""})
    columns = {
        "#": numbers(tuned["rank"], "{:.0f}".format),
        "Optimizer": words(tuned.optimizer),
        f"Work [{method.interval_name(race)}]": with_interval(tuned, "work", significant),
        "Slowest tenth": numbers(tuned.work_tail, significant),
        "Arrived": numbers(tuned.arrived, "{:.0%}".format),
        "Updates": medians(tuned, "updates", significant),
        "Time": medians(tuned, "seconds", in_seconds),
        "Untuned work": medians(default, "work", significant),
        "Tuned setting": words(flagged),
    }
    return Table("ranking", columns, race.tables["ranking"])


def protocol(race: Results) -> Table:
    """What was fixed for each racer, and what was tuned."""
    rows = []
    for name, racer in race.manifest["optimizers"].items():
        tuned = {key: ends for key, ends in racer["ranges"].items() if applies(key, race)}
        ranges = {key: " to ".join(map(text.value, ends)) for key, ends in tuned.items()}
        used = {**racer["default"], **racer["tuned"]}  # which follow the problem's scale
        fixed = {k: v for k, v in used.items() if k not in ranges and applies(k, race)}
        own = dict(racer.get("conditions", {}))
        schedule = own.pop("schedule", race.manifest["settings"]["schedule"])
        rows.append(
            {
                "Optimizer": name,
                "Rule": racer.get("rule", name),
                "Tuned over": text.settings(ranges) or BLANK,
                "Fixed": text.settings(fixed | own) or BLANK,
                "Schedule": schedule if "alpha" in racer["default"] else BLANK,
            }
        )
    table = pd.DataFrame(rows)
    return Table("protocol", {heading: words(table[heading]) for heading in rows[0]}, table)


def costs(race: Results) -> Table:
    table = race.tables["costs"]
    thresholds = zip(table.target, table.threshold, strict=True)
    columns = {
        "Optimizer": words(table.optimizer),
        "Setting": words(table.setting),
        "Target": [Cell(target, -loss) for target, loss in thresholds],
        "Loss": numbers(table.threshold, "{:.6g}".format),
        "Arrived": with_interval(table, "arrived", "{:.0%}".format),
        "Work": with_interval(table, "work", significant),
        "Updates": with_interval(table, "updates", significant),
        "Time": with_interval(table, "seconds", in_seconds),
    }
    return Table("costs", columns, table)


def final_metrics(race: Results) -> Table:
    table = race.tables["ranking"]
    names = {"Optimizer": words(table.optimizer), "Setting": words(table.setting)}
    source, columns = table.filter(["optimizer", "setting", *METRICS]), names | _metrics(table)
    if generalization.is_on_arrival(race) and (tested := generalization.tested(race)):
        rows = pd.DataFrame(tested.values(), [("tuned", name) for name in tested])
        rows = rows.reindex(list(zip(table.setting, table.optimizer, strict=True)))
        name, ends = ON_ARRIVAL[0], {"": "loss", "_low": "low", "_high": "high"}
        source = source.assign(**{name + end: rows[own].to_numpy() for end, own in ends.items()})
        heading = f"Test loss on arrival [{method.interval_name(race)}]"
        columns[heading] = with_interval(source, name, "{:.4g}".format)
    return Table("final_metrics", columns, source)


def ordered_settings(sweep: Results) -> pd.DataFrame:
    """The cheapest first, and those that missed by their final loss."""
    table = by_setting(sweep.runs, varying(sweep))
    return table.sort_values(["work_to_threshold", "loss"], kind="stable")


def settings(sweep: Results, most: int) -> Table:
    table = ordered_settings(sweep).head(most)
    columns = {key: [_setting(value) for value in table[key]] for key in varying(sweep)}
    columns["Reached"] = numbers(table.reached, "{:.0%}".format)
    columns["Work to it"] = numbers(table.work_to_threshold, significant, NOT_REACHED)
    return Table("settings", columns | _metrics(table), table)


def one_run(**run: str | float | None) -> Table:
    """Its entries are named as in runs.csv."""
    table = pd.DataFrame([run])
    taken = table.updates_to_threshold.astype(float).fillna(np.inf)
    columns = {
        "Optimizer": words(table.optimizer),
        "Status": words(table.status),
        "Updates": numbers(table.updates, "{:,.0f}".format),
        **_metrics(table),
        "Threshold": numbers(table.threshold, "{:.6g}".format),
        "Updates to reach it": numbers(taken, "{:,.0f}".format, NOT_REACHED),
    }
    return Table("run", columns, table)


def words(values: pd.Series) -> list[Cell]:
    return [Cell(str(value), str(value)) for value in values]


def numbers(values: pd.Series, show: Show, infinite: str = NOT_ARRIVED) -> list[Cell]:
    return [_number(value, show, infinite) for value in values.to_numpy(float, na_value=np.nan)]


def medians(table: pd.DataFrame, name: str, show: Show) -> list[Cell]:
    """A cost that was paid before the first scored point is known only as a bound."""
    cells = numbers(table[name], show)
    return [
        Cell(f"at most {cell.shown}", cell.key) if cell.key and low == 0 else cell
        for cell, low in zip(cells, table[f"{name}_low"], strict=True)
    ]


def with_interval(table: pd.DataFrame, name: str, show: Show) -> list[Cell]:
    cells = []
    for middle, low, high in table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float):
        cell = _number(middle, show, NOT_ARRIVED)
        if cell.key is not None:
            ends = f"[{show(low)}, {'∞' if high == np.inf else show(high)}]"
            is_bound = low == 0 < middle == high and name != "arrived"
            cell = Cell(f"at most {cell.shown}" if is_bound else f"{cell.shown} {ends}", cell.key)
        cells.append(cell)
    return cells


def _metrics(table: pd.DataFrame) -> dict[str, list[Cell]]:
    return {
        heading: numbers(table[name], show, BLANK)
        for name, (heading, show) in METRICS.items()
        if name in table and table[name].notna().any()
    }


def _number(value: float, show: Show, infinite: str) -> Cell:
    if np.isfinite(value):
        return Cell(show(value), float(value))
    return Cell(infinite if value == np.inf else BLANK, None)


def _setting(value: float | str) -> Cell:
    if pd.isna(value):
        return Cell(BLANK, None)
    if value == "full":  # the largest batch of all
        return Cell("full", float(np.finfo(float).max))
    return Cell(text.value(value), value if isinstance(value, str) else float(value))
