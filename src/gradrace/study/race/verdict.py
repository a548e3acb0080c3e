"""From arrivals and the clock to costs with intervals, a ranking, and the verdict in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gradrace.study import stats
from gradrace.study.results import DECIDING, Results
from gradrace.study.stats import Vector
from gradrace.study.summary import ADVICE, commonest_reason
from gradrace.units import in_seconds, significant

Estimate = tuple[float, Vector]  # a median, and its resamples

FEWEST_SEEDS = 5  # with fewer, even the seeds' whole range covers the median under 90% of the time
CLOCK_BIAS = 0.1  # where code and data lie in memory moves a time this much, in every repeat alike


def judge(race: Results, clock: pd.DataFrame) -> Results:
    """Add the tables `clock`, `costs` and `ranking`, and the manifest's `verdict`."""
    costs, deciding = [], dict[str, dict[str, Estimate]]({"work": {}, "seconds": {}})
    rates = clock.groupby(["optimizer", "setting"]).seconds_per_work
    groups = race.tables["arrivals"].groupby(["optimizer", "setting", "target"], sort=False)
    for i, ((name, setting, target), runs) in enumerate(groups):
        estimates = _estimates(runs, rates.get_group((name, setting)).to_numpy(), seed=i)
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


def _estimates(runs: pd.DataFrame, rates: Vector, seed: int) -> dict[str, Estimate]:
    work, updates = (
        (float(stats.median(costs)), stats.resampled_medians(costs))
        for costs in (runs.work.to_numpy(), runs.updates.to_numpy())
    )
    random, count = np.random.default_rng(seed), stats.RESAMPLES
    drawn = random.choice(rates, count) * random.uniform(1 - CLOCK_BIAS, 1 + CLOCK_BIAS, count)
    seconds = work[0] * float(np.median(rates)), work[1] * drawn
    return {"work": work, "updates": updates, "seconds": seconds}


def _row(runs: pd.DataFrame, estimates: Mapping[str, Estimate]) -> dict[str, float]:
    share = float(np.isfinite(runs.work).mean())
    figures = {"arrived": (share, *stats.wilson(share, len(runs)))}
    figures |= {cost: (mid, *stats.interval(draws)) for cost, (mid, draws) in estimates.items()}
    return {
        name + suffix: value
        for name, values in figures.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def _verdict(cost: str, racers: Mapping[str, Estimate], seeds: int) -> str:
    order = sorted(racers, key=lambda name: racers[name][0])
    if not order or racers[order[0]][0] == np.inf:
        return f"On {cost}, no clear winner: no optimizer arrived on most seeds within the budget."
    first, *others = order
    took = {name: f"{name} ({_amount(racers[name][0], cost)})" for name in order}
    if not others:
        return f"On {cost}, {took[first]} arrived, and had no rival."
    if seeds < FEWEST_SEEDS:
        return f"On {cost}, no clear winner: {took[first]} leads, but on too few seeds to tell."
    lead = {n: stats.interval(stats.difference(racers[n][1], racers[first][1])) for n in others}
    if level := [name for name in others if lead[name][0] <= 0]:
        return (
            f"On {cost}, no clear winner: {took[first]} cannot be told from "
            f"{', '.join(took[name] for name in level)}. The 95% interval of the difference "
            "includes zero."
        )
    second = others[0]
    if racers[second][0] == np.inf:
        return f"On {cost}, {took[first]} wins: it alone arrived on most seeds within the budget."
    low, high = (_amount(end, cost, "beyond the budget") for end in lead[second])
    span = f"{low} at both ends" if low == high else f"{low} to {high}"
    return (
        f"On {cost}, {took[first]} wins. Next is {took[second]}, which needs "
        f"{racers[second][0] / racers[first][0]:.2f} times as much "
        f"(95% interval of the difference: {span})."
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
