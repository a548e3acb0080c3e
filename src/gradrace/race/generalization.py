"""Whether the racer that is fastest on the training loss does worse on the test rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.race.intervals import FEWEST_STUDIES, Estimate, level
from gradrace.results.stats import median
from gradrace.results.store import METRICS, ON_ARRIVAL, Results

NEGLIGIBLE = 0.01  # of the gap, about as much as training losses on arrival differ by
ONE_SIDED = 0.995  # strict, since the leader is held against every rival


class Tested(NamedTuple):
    """A tuned racer on the test rows: medians over the studies, and the loss's interval."""

    loss: float
    low: float
    high: float
    accuracy: float

    def __str__(self) -> str:
        accuracy = f", accuracy {self.accuracy:.1%}" if self.accuracy > 0 else ""
        return f"{self.loss:.4g} [{self.low:.4g}, {self.high:.4g}]{accuracy}"


def is_on_arrival(race: Results) -> bool:
    """Otherwise the weights were too many to keep, and racers are compared where they end."""
    return ON_ARRIVAL[0] in race.runs


def moment(race: Results) -> str:
    return "on arrival" if is_on_arrival(race) else "at the end of the budget"


def tested(race: Results) -> dict[str, Tested]:
    """Of the racers that arrived in most studies. A run that missed counts as the worst."""
    loss, accuracy = ON_ARRIVAL if is_on_arrival(race) else METRICS
    racers = {}
    for name, runs in race.runs[race.runs.setting == "tuned"].groupby("optimizer", sort=False):
        losses = _by_study(runs, loss, worst=np.inf)
        estimate = Estimate.of_runs(losses, losses, losses)
        if np.isfinite(estimate.median):
            right = float(median(median(_by_study(runs, accuracy, worst=0.0))))
            racers[str(name)] = Tested(estimate.median, *estimate.interval(), right)
    return racers


def warning(race: Results, leader: str | None) -> str | None:
    """Only where two intervals lie apart, which chance seldom brings about even among sixteen."""
    studies, racers = race.manifest["settings"]["studies"], tested(race)
    if leader not in racers or studies < FEWEST_STUDIES:
        return None
    least = race.manifest["optimum"]
    clearly_below = racers[leader].low - NEGLIGIBLE * (least["start"] - least["loss"])
    better = [name for name, racer in racers.items() if racer.high < clearly_below]
    better = [name for name in better if _holds_across_rows(race, leader, name)]
    if not better:
        return None
    best, *others = sorted(better, key=lambda name: racers[name].loss)
    words = (
        f"On the test rows, {leader}, the fastest on the training loss, generalizes worse than "
        f"{best}: its test loss {moment(race)} is {racers[leader]}, against {racers[best]} "
        f"({level(studies)} intervals over studies)."
    )
    return f"{words} Also clearly lower: {', '.join(others)}." if others else words


def _holds_across_rows(race: Results, worse: str, better: str) -> bool:
    """A paired t-test over parts of the test rows, since other rows might tell another story."""
    if (parts := race.tables.get("test_parts")) is None:
        return False
    from scipy.special import stdtrit

    parts = parts[race.runs.reached.to_numpy()[parts.run]]
    names = race.runs.optimizer.to_numpy()[parts.run]
    losses = parts.test_loss.groupby([names, parts.part]).median()
    excess = losses.xs(worse) - losses.xs(better)
    return bool(excess.mean() > stdtrit(len(excess) - 1, ONE_SIDED) * excess.sem())


def _by_study(runs: pd.DataFrame, column: str, worst: float) -> np.ndarray:
    values = runs[column].where(runs.reached).fillna(worst)
    return values.to_numpy(float).reshape(runs.study.nunique(), -1)
