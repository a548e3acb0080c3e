"""Stored runs and curves, summed up over seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from gradrace.results.stats import median
from gradrace.results.store import Results

BAND = (0.1, 0.9)  # the quantiles that a band spans
MOST_CURVES = 6  # settings of a sweep that are drawn
MOST_POINTS = 6000  # of a curve that is drawn
ADVICE = {
    "diverged": "lower alpha",
    "stuck on gradient noise": "lower alpha, raise batch_size, or set schedule=inverse_sqrt",
    "still descending": "raise alpha or steps",
    "stalled": "lower alpha or beta if the loss oscillates, else another seed or optimizer",
    "out of budget": "raise steps",
}


def race_advice(reason: str | None, race: Results) -> str | None:
    """A key that `compare` takes, which may help a tuned racer that missed for this reason."""
    terms = race.manifest["settings"]
    if reason in ("out of budget", "still descending"):
        return f"budget={4 * terms['budget']:.0f}"
    if reason == "stuck on gradient noise" and terms["schedule"] == "constant":
        return "schedule=inverse_sqrt"
    if reason in (None, "raised an error"):
        return None
    return f"trials={min(2 * terms['trials'], 10_000)}"


def has_data(results: Results) -> bool:
    return results.manifest["data"].get("columns") != 0


def applies(key: str, results: Results) -> bool:
    """With no data, there are no batches to speak of."""
    return key != "batch_size" or has_data(results)


def varying(results: Results) -> list[str]:
    """The optimizer, and the keys that were swept for at least one optimizer."""
    swept = (
        key
        for used in results.manifest["settings"].values()
        for key, values in used.items()
        if isinstance(values, list) and len(values) > 1 and key != "seed"
    )
    return ["optimizer", *dict.fromkeys(swept)]


def cost(runs: pd.DataFrame, column: str = "work_to_threshold") -> np.ndarray:
    return runs[column].to_numpy(float, na_value=np.inf)


def spread(values: np.ndarray) -> dict[str, np.ndarray]:
    """The median and the band along the last axis. NaN, from a diverged run, counts as highest."""
    ordered = np.sort(np.where(np.isnan(values), np.inf, values))
    low, high = (ordered.take(round(q * (ordered.shape[-1] - 1)), axis=-1) for q in BAND)
    return {"median": median(ordered), "low": low, "high": high}


def by_setting(runs: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A row for each combination of the keys, with medians over its runs."""
    costs = ["loss", "work_to_threshold", "updates_to_threshold"]
    filled = runs.astype(dict.fromkeys(costs, float)).fillna(dict.fromkeys(costs, np.inf))
    groups = filled.groupby(list(keys), sort=False, dropna=False)
    table = groups[[*costs, "test_loss", "test_accuracy"]].quantile(0.5, interpolation="higher")
    for end, quantile in zip(("work_low", "work_high"), BAND, strict=True):
        table[end] = groups.work_to_threshold.quantile(quantile, interpolation="nearest")
    diverged = (filled.status == "diverged").groupby(groups.ngroup()).sum().to_numpy()
    table = table.assign(seeds=groups.size(), reached=groups.reached.mean(), diverged=diverged)
    return table.reset_index()


def lowest_settings(sweep: Results, among: ArrayLike | None = None) -> list[pd.DataFrame]:
    """The runs of each of the few settings that ended lowest, the lowest first."""
    runs = sweep.runs if among is None else sweep.runs.iloc[np.asarray(among)]
    settings = runs.groupby(varying(sweep), sort=False, dropna=False).ngroup()
    losses = runs.loss.fillna(np.inf).groupby(settings).quantile(0.5, interpolation="higher")
    return [
        runs[settings == each] for each in losses.sort_values(kind="stable").index[:MOST_CURVES]
    ]


def bands(
    results: Results, runs: pd.DataFrame, keys: Sequence[str], x: str, y: str = "loss"
) -> pd.DataFrame:
    """For each combination of the keys among `runs`: the median and band of `y` against `x`.

    The runs of a combination are scored at the same points. One that ended early stays there.
    """
    curves = results.tables["curves" if y == "loss" else "test_curves"]
    owner, along, updates, losses = (curves[name].to_numpy() for name in ("run", x, "update", y))
    if y == "test_accuracy":  # a run that diverged predicts nothing
        losses = np.nan_to_num(losses)
    starts = np.searchsorted(owner, np.arange(len(results.runs) + 1))
    parts = []
    for names, group in runs.groupby(list(keys), sort=False, dropna=False):
        first, last = starts[group.run], starts[group.run + 1] - 1
        longest = np.argmax(last - first)
        points = np.minimum(first + _thinned(last[longest] - first[longest] + 1)[:, None], last)
        part = {x: along[points[:, longest]]} | spread(losses[points])
        if x != "update":
            part["update"] = median(updates[points])
        parts.append(pd.DataFrame(dict(zip(keys, names, strict=True)) | part))
    return pd.concat(parts, ignore_index=True)


def _thinned(count: int) -> NDArray[np.int64]:
    """Which points of a curve to keep: of a long one, enough for a linear or a log axis."""
    if count <= MOST_POINTS:
        return np.arange(count)
    spreads = [space(1, count, MOST_POINTS // 2) for space in (np.linspace, np.geomspace)]
    return np.unique(np.round(spreads).astype(np.int64)) - 1


def racers(race: Results) -> list[str]:
    """In the order of the ranking."""
    return list(race.tables["ranking"].optimizer.unique())


def commonest_reason(runs: pd.DataFrame) -> str | None:
    reasons = runs.reason.dropna()
    return str(reasons.mode().iloc[0]) if len(reasons) else None
