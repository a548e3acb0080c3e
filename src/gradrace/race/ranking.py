"""From a race's arrivals and its clock to costs with intervals, a ranking and the verdict."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.core.arrays import Vector
from gradrace.race import generalization, verdict
from gradrace.race.intervals import Estimate, share_interval
from gradrace.race.terms import FIRST_CHECKPOINT
from gradrace.results.stats import DEADLINE, median, tail
from gradrace.results.store import DECIDING, Results
from gradrace.results.summary import applies, commonest_reason, race_advice

CLOCK_BIAS = 0.1  # where code and data lie in memory moves a time this much, in every repeat alike


class Costs(NamedTuple):
    work: Estimate
    updates: Estimate
    seconds: Estimate


def judge(race: Results, clock: pd.DataFrame) -> Results:
    """Add the tables `clock`, `costs` and `ranking`, and the manifest's `verdict` and `winner`."""
    rows, tuned = [], dict[str, Costs]()
    for (name, setting, target), runs, costs in all_costs(race, clock):
        names = {"optimizer": name, "setting": setting, "target": target}
        rows.append(names | {"threshold": race.manifest["targets"][target]} | _row(runs, costs))
        if (setting, target) == ("tuned", DECIDING):
            tuned[name] = costs
    table = pd.DataFrame(rows)
    standings = verdict.Standings.of(race, {name: costs.work for name, costs in tuned.items()})
    words = {
        "work": standings.describe(),
        "seconds": verdict.on_seconds(race, {name: costs.seconds for name, costs in tuned.items()}),
    }
    if worse := generalization.warning(race, standings.leader):
        words["test"] = worse
    manifest = race.manifest | {"verdict": words, "winner": standings.winner}
    tables = {"ranking": _ranking(race, table, standings), "costs": table, "clock": clock}
    return Results(manifest, race.tables | tables)


def all_costs(
    race: Results, clock: pd.DataFrame
) -> Iterator[tuple[tuple[str, ...], pd.DataFrame, Costs]]:
    """For each optimizer, setting and target: those names, the arrivals, and the costs."""
    paces = clock.groupby(["optimizer", "setting", "study"]).seconds_per_work.median()
    groups = race.tables["arrivals"].groupby(["optimizer", "setting", "target"], sort=False)
    for key, runs in groups:
        name, setting, _ = names = tuple(map(str, key))
        slack = race.manifest["optimizers"][name]["slack"] if setting == "tuned" else 1.0
        yield names, runs, _costs(race, runs, paces.xs((name, setting)).to_numpy(), slack)


def _costs(race: Results, runs: pd.DataFrame, paces: Vector, slack: float) -> Costs:
    """A cost is known to a step of the grid, and `slack` times more where tuning was cut short."""
    studies, budget = len(paces), race.manifest["settings"]["budget"]
    work, updates = (runs[cost].to_numpy().reshape(studies, -1) for cost in ("work", "updates"))
    doubt = race.manifest["grid_ratio"] * slack
    unresolved = work <= FIRST_CHECKPOINT * budget * (1 + 1e-9)  # it arrived before it was scored
    least_work = np.where(unresolved, 0, work.clip(max=DEADLINE * budget) / doubt)
    least_updates = np.where(unresolved, np.minimum(1, updates), np.ceil(updates / doubt))
    paces = np.where(np.isfinite(paces), paces, 1.0)[:, None]  # a run that raised has no time
    seconds = work * paces
    return Costs(
        Estimate.of_runs(least_work, work, work),
        Estimate.of_runs(least_updates, updates, updates),
        Estimate.of_runs(
            least_work * paces * (1 - CLOCK_BIAS), seconds, seconds * (1 + CLOCK_BIAS)
        ),
    )


def _row(runs: pd.DataFrame, costs: Costs) -> dict[str, float]:
    share = float(np.isfinite(runs.work).mean())
    figures = {"arrived": (share, *share_interval(share, len(costs.work.most)))}
    for cost, estimate in costs._asdict().items():
        never = np.isinf(estimate.most).all()
        figures[cost] = (estimate.median, *((np.inf, np.inf) if never else estimate.interval()))
    return _with_ends(figures) | {"work_tail": tail(runs.work)}


def _with_ends(figures: Mapping[str, tuple[float, ...]]) -> dict[str, float]:
    return {
        name + suffix: value
        for name, values in figures.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def _ranking(race: Results, costs: pd.DataFrame, standings: verdict.Standings) -> pd.DataFrame:
    deciding = costs[costs.target == DECIDING].set_index(["optimizer", "setting"])
    deciding = deciding.drop(columns=["target", "threshold"])
    rows = []
    for (name, setting), runs in race.runs.groupby(["optimizer", "setting"], sort=False):
        racer, is_tuned = race.manifest["optimizers"][str(name)], setting == "tuned"
        shown = racer["tuned"] if is_tuned else racer["default"]
        changed = (key for key in shown if shown[key] != racer["default"][key])
        keys = dict.fromkeys([*(racer["ranges"] or shown), *changed])
        values = " ".join(f"{key}={shown[key]}" for key in keys if applies(key, race))
        reason = commonest_reason(runs)
        ratio = standings.ratios.get(str(name)) if is_tuned else None
        rows.append(
            {"optimizer": name, "setting": setting, "values": values}
            | deciding.loc[[(name, setting)]].iloc[0].to_dict()
            | _with_ends({"ratio": ratio or (np.nan,) * 3})
            | {key: median(runs[key]) for key in ("loss", "test_loss", "test_accuracy")}
            | {
                "at_edge": " ".join(racer["at_edge"]) or None if is_tuned else None,
                "reason": reason,
                "advice": race_advice(reason, race) if is_tuned else None,
                "compiled": racer["compiled"],
                "counted": not racer["uncounted"],
            }
        )
    table = pd.DataFrame(rows).sort_values(
        ["setting", "counted", "work", "arrived", "loss"],
        ascending=[False, False, True, False, True],
    )
    ranked = table.work.where(np.isfinite(table.work) & table.counted)
    table.insert(0, "rank", ranked.groupby(table.setting).rank(method="min").astype("Int64"))
    return table.reset_index(drop=True)
