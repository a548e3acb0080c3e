"""The tables of a race's final runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gradrace.core.job import Job
from gradrace.core.loop import Trace
from gradrace.study import outcome
from gradrace.study.race.terms import arrival
from gradrace.study.race.tuning import Setting
from gradrace.study.results import DECIDING, runs_table, stack
from gradrace.study.task import Task

# The columns `optimizer` and `setting`, the setting's values, and its runs on every seed.
Heat = tuple[dict[str, str], Setting, Job, Trace]


def tables(task: Task, heats: Iterable[Heat], targets: Mapping[str, float]) -> dict[str, Any]:
    runs, curves, arrivals, weights = [], [], [], []
    for i, (names, setting, job, trace) in enumerate(heats):
        ids = i * len(trace.w) + np.arange(len(trace.w))
        for target, loss in targets.items():
            work, updates = arrival(trace, job.marks, loss)
            arrivals.append(
                {"run": ids, **names, "target": target, "work": work, "updates": updates}
            )
        runs.append(names | setting | _runs(task, job, trace, targets[DECIDING]))
        curves.append(_curves(job, trace, ids))
        weights.append(trace.w)
    return {
        "runs": runs_table(runs),
        "curves": stack(curves, "run"),
        "weights": pd.DataFrame(np.concatenate(weights), columns=task.weight_names),
        "arrivals": stack(arrivals, "run"),
    }


def _runs(task: Task, job: Job, trace: Trace, threshold: float) -> outcome.Columns:
    work, updates = arrival(trace, job.marks, threshold)
    when = np.isfinite(work), updates, work
    return {"seed": job.runs.seeds} | outcome.describe(task, job, trace, threshold, when)


def _curves(job: Job, trace: Trace, ids: Any) -> outcome.Columns:
    run, point = np.nonzero(np.arange(len(job.marks)) < trace.points[:, None])
    updates, loss = trace.updates[run, point].astype(np.int64), trace.loss[run, point]
    return {"run": ids[run], "update": updates, "loss": loss, "work": job.marks[point]}
