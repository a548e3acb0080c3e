"""From arrivals and the clock to costs with intervals, a ranking, and the verdict in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gradrace.study import stats
from gradrace.study.results import DECIDING, Results
from gradrace.study.stats import Vector
from gradrace.study.summary import ADVICE, commonest_reason
from gradrace.units import in_seconds, significant

FEWEST_SEEDS = 5  # with fewer, even the seeds' whole range covers the median under 90% of the time
CLOCK_BIAS = 0.1  # where code and data lie in memory moves a time this much, in every repeat alike


class Estimate(NamedTuple):
    """A median, and its resamples at either end of what the grid of work leaves open."""

    median: float
    least: Vector
    most: Vector

    def above(self, other: "Estimate") -> tuple[float, float]:
        """The interval of the difference."""
        ends = stats.difference(self.least, other.most), stats.difference(self.most, other.least)
        return stats.interval(*ends)


def judge(race: Results, clock: pd.DataFrame) -> Results:
    """Add the tables `clock`, `costs` and `ranking`, and the manifest's `verdict`."""
    costs, deciding = [], dict[str, dict[str, Estimate]]({"work": {}, "seconds": {}})
    rates = clock.groupby(["optimizer", "setting"]).seconds_per_work
    groups = race.tables["arrivals"].groupby(["optimizer", "setting", "target"], sort=False)
    for i, ((name, setting, target), runs) in enumerate(groups):
        paces = rates.get_group((name, setting)).to_numpy()
        estimates = _estimates(runs, paces, race.manifest["grid_ratio"], seed=i)
        names = {"optimizer": name, "setting": setting, "target": target}
        costs.append(
            names | {"threshold": race.manifest["targets"][target]} | _row(runs, estimates)
        )
        if (setting, target) == ("tuned", DECIDING):
            deciding["work"][str(name)] = estimates["work"]
            if race.manifest["optimizers"][name]["compiled"]:
                deciding["seconds"][str(name)] = estimates["seconds"]
    table, seeds = pd.DataFrame(costs), race.manifest["settings"]["seeds"]
    verdict = {cost: _verdict(cost, racers, seeds) for cost, racers in deciding.items()}
    if slow := [name for name in deciding["work"] if name not in deciding["seconds"]]:
        verdict["seconds"] += f" Not ranked, because it ran uncompiled: {', '.join(slow)}."
    tables = {"ranking": _ranking(race, table), "costs": table, "clock": clock}
    return Results(race.manifest | {"verdict": verdict}, race.tables | tables)


def _estimates(runs: pd.DataFrame, rates: Vector, ratio: float, seed: int) -> dict[str, Estimate]:
    random, count = np.random.default_rng(seed), stats.RESAMPLES
    paces = random.choice(rates, count) * random.uniform(1 - CLOCK_BIAS, 1 + CLOCK_BIAS, count)
    work, updates = runs.work.to_numpy(), runs.updates.to_numpy()
    works, counts = stats.resampled_medians(work), stats.resampled_medians(updates)
    seconds = stats.median(work) * np.median(rates)
    return {
        "work": Estimate(stats.median(work), works / ratio, works),
        "updates": Estimate(stats.median(updates), np.ceil(counts / ratio), counts),
        "seconds": Estimate(seconds, works * paces / ratio, works * paces),
    }


def _row(runs: pd.DataFrame, estimates: Mapping[str, Estimate]) -> dict[str, float]:
    share = float(np.isfinite(runs.work).mean())
    figures = {"arrived": (share, *stats.wilson(share, len(runs)))}
    figures |= {cost: (e.median, *stats.interval(e.least, e.most)) for cost, e in estimates.items()}
    return {
        name + suffix: value
        for name, values in figures.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def _verdict(cost: str, racers: Mapping[str, Estimate], seeds: int) -> str:
    order = sorted(racers, key=lambda name: racers[name].median)
    if not order or racers[order[0]].median == np.inf:
        return f"On {cost}, no clear winner: no optimizer arrived on most seeds within the budget."
    first, *others = order
    took = {name: f"{name} ({_amount(racers[name].median, cost)})" for name in order}
    if not others:
        return f"On {cost}, {took[first]} arrived, and had no rival."
    if seeds < FEWEST_SEEDS:
        return f"On {cost}, no clear winner: {took[first]} leads, but on too few seeds to tell."
    lead = {name: racers[name].above(racers[first]) for name in others}
    if level := [name for name in others if lead[name][0] <= 0]:
        return (
            f"On {cost}, no clear winner: {took[first]} cannot be told from "
            f"{', '.join(took[name] for name in level)}. The 95% interval of the difference "
            "includes zero."
        )
    second = others[0]
    if racers[second].median == np.inf:
        return f"On {cost}, {took[first]} wins: it alone arrived on most seeds within the budget."
    low, high = (_amount(end, cost, "beyond the budget") for end in lead[second])
    ratio = racers[second].median / racers[first].median if racers[first].median else np.inf
    return (
        f"On {cost}, {took[first]} wins. Next is {took[second]}, which needs "
        f"{ratio:.2f} times as much "
        f"(95% interval of the difference: {low} to {high})."
    )


def _amount(value: float, cost: str, missed: str = "not reached") -> str:
    if value == np.inf:
        return missed
    return in_seconds(value) if cost == "seconds" else f"{significant(value)} work"


def _ranking(race: Results, costs: pd.DataFrame) -> pd.DataFrame:
    deciding = costs[costs.target == DECIDING].set_index(["optimizer", "setting"])
    rows = []
    for key, runs in race.runs.groupby(["optimizer", "setting"], sort=False):
        racer, setting = race.manifest["optimizers"][key[0]], key[1]
        reason: Any = commonest_reason(runs)
        values = " ".join(f"{k}={racer[setting][k]}" for k in racer["ranges"] or ["alpha"])
        rows.append(
            {"optimizer": key[0], "setting": setting, "values": values}
            | deciding.loc[[key]].iloc[0].drop(["target", "threshold"]).to_dict()
            | {k: stats.median(runs[k]) for k in ("loss", "test_loss", "test_accuracy")}
            | {"at_edge": " ".join(racer["at_edge"]) or None if setting == "tuned" else None}
            | {"reason": reason, "advice": ADVICE.get(reason), "compiled": racer["compiled"]}
        )
    table = pd.DataFrame(rows).sort_values(
        ["setting", "work", "arrived", "loss"], ascending=[False, True, False, True]
    )
    places = table.work.replace(np.inf, np.nan).groupby(table.setting).rank(method="min")
    table.insert(0, "rank", places.astype("Int64"))
    return table.reset_index(drop=True)
