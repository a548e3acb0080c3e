"""The stored runs of the posts' experiments, which the claims and the figures look up."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from gradrace.results.stats import median
from gradrace.results.store import Results
from gradrace.results.summary import bands, cost


@dataclass(frozen=True)
class Evidence:
    studies: Mapping[str, Results]  # by their names in conf/experiment/
    times: pd.DataFrame

    def runs(self, study: str, **where: object) -> pd.DataFrame:
        runs = self.studies[study].runs
        return runs[(runs[list(where)] == pd.Series(where, dtype=object)).all(axis=1)]

    def losses(self, study: str, **where: object) -> pd.DataFrame:
        """A row for each update, and a column for each run."""
        curves = self.studies[study].curves
        chosen = curves[curves.run.isin(self.runs(study, **where).run)]
        return chosen.pivot(index="update", columns="run", values="loss")

    def bands(self, study: str, *keys: str, **where: object) -> pd.DataFrame:
        """The loss at each update, over the seeds of each optimizer and each value of the keys."""
        return bands(self.studies[study], self.runs(study, **where), ["optimizer", *keys], "update")

    def optimum(self, study: str) -> float:
        return self.studies[study].manifest["optimum"]["loss"]

    def rows(self, study: str) -> int:
        return self.studies[study].manifest["data"]["rows"]

    def updates(self, study: str, **where: object) -> float:
        return float(median(cost(self.runs(study, **where), "updates_to_threshold")))

    def reached(self, study: str, **where: object) -> str:
        runs = self.runs(study, **where)
        return f"{runs.reached.sum()} of {len(runs)} seeds"
