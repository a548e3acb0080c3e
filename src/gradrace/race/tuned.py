"""What a racer's studies found, for the final runs and for the record."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradrace.optimizers.optimizer import Optimizer
from gradrace.race.space import SearchSpace
from gradrace.race.terms import Terms
from gradrace.race.trials import Trials
from gradrace.results.manifest import Racer, Setting
from gradrace.results.stats import median
from gradrace.results.summary import cost
from gradrace.runs.outcome import Columns

ENOUGH_TRIALS = 64  # for each key that is tuned
MOST_SLACK = 4.0  # how many times better the trials that were not affordable may be taken to do


@dataclass(frozen=True)
class Tuned:
    racer: Optimizer
    untuned: Setting
    space: SearchSpace
    studies: list[Trials]

    @property
    def best(self) -> list[Setting]:
        return [self.space.setting(trials.kept) for trials in self.studies]

    def columns(self) -> list[Columns]:
        """Each study's part of the table of trials."""
        parts = []
        for study, trials in enumerate(self.studies):
            numbers = np.arange(len(trials.score))
            work = np.where(2 * trials.arrived > trials.seeds, trials.score, np.inf)
            parts.append(
                {"optimizer": self.racer.name, "study": study, "trial": numbers}
                | {"best": trials.best, "work": work, "seeds": trials.seeds}
                | self.space.columns(trials.values)
            )
        return parts

    def describe(self, runs: pd.DataFrame, terms: Terms) -> Racer:
        """The manifest's entry. The setting to show is that of the median study."""
        own = runs[(runs.optimizer == self.racer.name) & (runs.setting == "tuned")]
        costs = median(cost(own).reshape(terms.studies, -1))
        middle = np.argsort(costs, kind="stable")[terms.studies // 2]
        edges = Counter(key for t in self.studies for key in self.space.edges(t.kept))
        made = int(median([len(trials.score) for trials in self.studies]))
        wanted = min(terms.trials, ENOUGH_TRIALS * len(self.space.ranges))
        return {
            "tuned": self.best[middle],
            "studies": self.best,
            "default": self.untuned,
            "ranges": dict(self.racer.tune),
            "rule": self.racer.rule.__name__,
            "conditions": dict(self.racer.conditions),
            "at_edge": [key for key, count in edges.items() if 2 * count > terms.studies],
            "trials": made,
            "slack": float(np.clip((wanted / made) ** 0.5, 1, MOST_SLACK)),
            "compiled": self.racer.compiled,
            "uncounted": self.racer.uncounted,
        }
