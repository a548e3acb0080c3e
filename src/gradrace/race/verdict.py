"""Who wins, who ties, and the words that say so."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradrace.race.intervals import FEWEST_STUDIES, Estimate, level
from gradrace.results.store import Results
from gradrace.units import in_seconds, significant

QUICKEST = 3  # how many racers the sentence on seconds names
DETAILED = 3  # how many ties are given with their ratios
WIDENED = 1.2  # the slack from which the verdict speaks of it


class Ratio(NamedTuple):
    """A racer's work over the leader's."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Standings:
    """The racers that are ranked on work, the cheapest first."""

    work: dict[str, Estimate]
    studies: int
    doubt: str | None = None  # why this race can name no winner, whatever its numbers
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, race: Results, work: Mapping[str, Estimate]) -> "Standings":
        racers, studies = race.manifest["optimizers"], race.manifest["settings"]["studies"]
        ranked = [name for name in work if not racers[name]["uncounted"]]
        ranked.sort(key=lambda name: work[name].median)
        return cls({name: work[name] for name in ranked}, studies, _doubt(race), _remarks(race))

    @property
    def leader(self) -> str | None:
        return next((name for name, work in self.work.items() if work.median < np.inf), None)

    @property
    def ratios(self) -> dict[str, Ratio]:
        if self.leader is None:
            return {}
        least = self.work[self.leader]
        ratios = {
            name: Ratio(_quotient(work.median, least.median), *work.ratio_interval(least))
            for name, work in self.work.items()
        }
        return ratios | {self.leader: Ratio(1.0, 1.0, 1.0)}

    @property
    def tied(self) -> list[str]:
        """The racers that cannot be told from the leader."""
        return [name for name, ratio in self.ratios.items() if ratio.low <= 1][1:]

    @property
    def winner(self) -> str | None:
        return None if self.doubt or self.tied or len(self.work) < 2 else self.leader

    def describe(self) -> str:
        return " ".join([f"On work, {self._outcome()}", *self.remarks])

    def _outcome(self) -> str:
        if self.leader is None:
            return "no clear winner: no ranked optimizer arrived in most studies within the budget."
        leader, *rivals = self.work
        lead = f"{leader} ({_amount(self.work[leader])})"
        if not rivals:
            return f"{lead} arrived, and had no ranked rival."
        if self.doubt:
            return f"no clear winner: {lead} leads, but {self.doubt}"
        if self.tied:
            ties = "; ".join(map(self._against_leader, self.tied[:DETAILED]))
            if others := self.tied[DETAILED:]:
                ties += f"; and {', '.join(others)}"
            return f"no clear winner: {lead} leads, but ties with {ties}."
        if self.work[rivals[0]].median == np.inf:
            return f"{lead} wins: no ranked rival arrived in most studies within the budget."
        return f"{lead} wins. Next is {self._against_leader(rivals[0])}."

    def _against_leader(self, name: str) -> str:
        work, ratio = self.work[name], self.ratios[name]
        if work.median == np.inf:
            return f"{name} (did not arrive in most studies, but is not ruled out)"
        ends = f"{ratio.low:.2f} to {ratio.high:.2f}"
        if ratio.high == np.inf:
            ends = f"{ratio.low:.2f} or more"
        return (
            f"{name} ({_amount(work)}), which needs {ratio.value:.2f} times as much "
            f"({level(self.studies)} interval of the ratio: {ends})"
        )


def on_seconds(race: Results, seconds: Mapping[str, Estimate]) -> str:
    racers = race.manifest["optimizers"]
    uncompiled = [name for name in seconds if not racers[name]["compiled"]]
    timed = [name for name in seconds if name not in uncompiled and seconds[name].median < np.inf]
    timed.sort(key=lambda name: seconds[name].median)
    words = "On seconds, no winner is named: the settings were chosen for work, not for time."
    if timed:
        times = (f"{name} {in_seconds(seconds[name].median)}" for name in timed[:QUICKEST])
        words += f" The quickest of them here: {', '.join(times)}."
    if uncompiled:
        words += f" Not ranked, because it ran uncompiled: {', '.join(uncompiled)}."
    return words


def _doubt(race: Results) -> str | None:
    if race.manifest["threshold_in_doubt"]:
        return (
            "the threshold rests on an optimum that could not be confirmed. "
            "Give a threshold of your own, or set l2=0.001."
        )
    if race.manifest["settings"]["studies"] < FEWEST_STUDIES:
        return f"on too few studies to tell. Set studies={FEWEST_STUDIES + 1} or more."
    return None


def _remarks(race: Results) -> tuple[str, ...]:
    racers, remarks = race.manifest["optimizers"], []
    if short := [name for name, racer in racers.items() if racer["slack"] >= WIDENED]:
        made = ", ".join(f"{name} ({racers[name]['trials']})" for name in short)
        remarks.append(
            f"Few trials were affordable for {made}, so more tuning may do better, and the "
            f"intervals are wider for it. Set trials={race.manifest['settings']['trials']} to "
            "make them all, however long that takes."
        )
    for name, racer in racers.items():
        if racer["uncounted"]:
            remarks.append(f"{name} is not ranked on work, because {racer['uncounted']}.")
    return tuple(remarks)


def _amount(work: Estimate) -> str:
    bound = "at most " if work.interval()[0] == 0 < work.median else ""
    return f"{bound}{significant(work.median)} work"


def _quotient(cost: float, least: float) -> float:
    return 1.0 if cost == least else cost / least if least else np.inf
