"""The tables of a race's final runs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.core.arrays import Integers
from gradrace.core.loop import Trace
from gradrace.optimizers.optimizer import Optimizer
from gradrace.race.space import Setting
from gradrace.race.terms import arrival
from gradrace.results.store import DECIDING, runs_table, stack
from gradrace.runs import outcome
from gradrace.runs.job import Job
from gradrace.runs.task import Task


class Entrant(NamedTuple):
    """A racer at one setting, in one study."""

    racer: Optimizer
    setting: str  # tuned or default
    study: int
    values: Setting

    def columns(self) -> outcome.Columns:
        return {"optimizer": self.racer.name, "setting": self.setting, "study": self.study}


def tables(
    task: Task, finals: Iterable[tuple[Entrant, Job, Trace]], targets: Mapping[str, float]
) -> dict[str, pd.DataFrame]:
    runs, curves, arrivals, weights = [], [], [], []
    for i, (entrant, job, trace) in enumerate(finals):
        ids, names = i * len(trace.w) + np.arange(len(trace.w)), entrant.columns()
        for target, loss in targets.items():
            work, updates = arrival(trace, job.checkpoints, loss)
            arrivals.append(
                {"run": ids, **names, "target": target, "work": work, "updates": updates}
            )
        runs.append(names | entrant.values | _runs(task, job, trace, targets[DECIDING]))
        curves.append(_curves(job, trace, ids))
        weights.append(trace.w)
    return {
        "runs": runs_table(runs),
        "curves": stack(curves, "run"),
        "weights": pd.DataFrame(np.concatenate(weights), columns=task.weight_names),
        "arrivals": stack(arrivals, "run"),
    }


def _runs(task: Task, job: Job, trace: Trace, threshold: float) -> outcome.Columns:
    work, updates = arrival(trace, job.checkpoints, threshold)
    when = outcome.When(np.isfinite(work), updates, work)
    return {"seed": job.runs.seeds} | outcome.describe(task, job, trace, threshold, when)


def _curves(job: Job, trace: Trace, ids: Integers) -> outcome.Columns:
    run, point = np.nonzero(np.arange(len(job.checkpoints)) < trace.points[:, None])
    updates, loss = trace.updates[run, point].astype(np.int64), trace.loss[run, point]
    return {"run": ids[run], "update": updates, "loss": loss, "work": job.checkpoints[point]}
