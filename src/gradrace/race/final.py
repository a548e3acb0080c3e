"""A race's final runs, and their tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.core.arrays import Flags, Integers
from gradrace.core.loop import Trace
from gradrace.optimizers.optimizer import Optimizer
from gradrace.race.space import Setting
from gradrace.race.terms import arrival
from gradrace.results.store import DECIDING, METRICS, ON_ARRIVAL, runs_table, stack
from gradrace.runs import held_out, outcome, paths
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task


class Entrant(NamedTuple):
    """A racer at one setting, in one study."""

    racer: Optimizer
    setting: str  # tuned or default
    study: int
    values: Setting

    def columns(self) -> outcome.Columns:
        return {"optimizer": self.racer.name, "setting": self.setting, "study": self.study}


@dataclass(frozen=True)
class ArrivalTester(held_out.Tester):
    """Of all the checkpoints' weights, it scores those of the curve and of each run's arrival."""

    threshold: float

    @property
    def key(self) -> object:
        return super().key, self.threshold

    def __call__(self, job: Job, trace: Trace) -> Trace:
        """After the `METRICS`, each snapshot gets the run's losses on parts of the test rows."""
        tested, compared = super().__call__(job, trace), trace.w
        if not job.snapshots:
            return tested
        if len(job.snapshots) == len(job.checkpoints):
            arrivals = _is_arrival(job, trace, self.threshold).argmax(axis=1)
            compared = trace.path[np.arange(len(job)), arrivals]
        parts = self.task.test_in_parts(compared)[:, None].repeat(len(job.snapshots), axis=1)
        return tested._replace(path=np.concatenate([tested.path, parts], axis=2))

    def wanted(self, job: Job, trace: Trace) -> Flags:
        shown = np.isin(job.snapshots, held_out.spread_out(job, self.task.problem.size))
        return shown | _is_arrival(job, trace, self.threshold)


def run(
    runner: Runner, finals: Sequence[tuple[Entrant, Job]], targets: Mapping[str, float]
) -> dict[str, pd.DataFrame]:
    task, threshold = runner.task, targets[DECIDING]
    jobs = [_watched(task, job) if entrant.setting == "tuned" else job for entrant, job in finals]
    traces = runner.run(jobs, "Racing", sum(map(len, jobs)), ArrivalTester(task, threshold))
    runs, curves, tests, parts, arrivals, weights = [], [], [], [], [], []
    for i, ((entrant, _), job, trace) in enumerate(zip(finals, jobs, traces, strict=True)):
        ids, names = i * len(job) + np.arange(len(job)), entrant.columns()
        for target, loss in targets.items():
            work, updates = arrival(trace, job.checkpoints, loss)
            arrivals.append(
                {"run": ids, **names, "target": target, "work": work, "updates": updates}
            )
        runs.append(names | entrant.values | _runs(task, job, trace, threshold))
        curves.append(_curves(job, trace, ids))
        if job.snapshots:
            shown = held_out.spread_out(job, task.problem.size)
            tests.append(held_out.curves(job, trace, shown, ids, runs[-1]))
            parts.append(_parts(trace, ids))
        weights.append(trace.w)
    tables = {
        "runs": runs_table(runs),
        "curves": stack(curves, "run"),
        "weights": pd.DataFrame(np.concatenate(weights), columns=task.weight_names, copy=False),
        "arrivals": stack(arrivals, "run"),
    }
    if tests:
        tables |= {"test_curves": stack(tests, "run"), "test_parts": stack(parts, "run")}
    if task.problem.size == paths.WEIGHTS:
        tables |= paths.tables(runner, _typical(tables["runs"], [job for _, job in finals]))
    return tables


def _watched(task: Task, job: Job) -> Job:
    """A run may arrive at any checkpoint, so all are kept unless the model is too large."""
    size, every = task.problem.size, tuple(range(len(job.checkpoints)))
    if not task.has_test_rows:
        return job
    fits = len(every) <= held_out.most_snapshots(job, size)
    return replace(job, snapshots=every if fits else held_out.spread_out(job, size))


def _is_arrival(job: Job, trace: Trace, threshold: float) -> Flags:
    """For each run and snapshot."""
    work, _ = arrival(trace, job.checkpoints, threshold)
    return np.asarray(job.checkpoints[list(job.snapshots)] == work[:, None])


def _parts(tested: Trace, ids: Integers) -> outcome.Columns:
    losses = tested.path[:, 0, len(METRICS) :]
    run, part = np.indices(losses.shape).reshape(2, -1)
    return {"run": ids[run], "part": part, "test_loss": losses.ravel()}


def _typical(runs: pd.DataFrame, jobs: Sequence[Job]) -> Iterator[paths.Replay]:
    """For each racer and setting, the run of median cost."""
    ordered = runs.sort_values(["work_to_threshold", "loss"], kind="stable")
    for _, own in ordered.groupby(["optimizer", "setting"]):
        run = own.iloc[len(own) // 2]
        entrant, seed = divmod(int(run.run), len(jobs[0]))
        yield paths.Replay.of(run, jobs[entrant].only(seed))


def _runs(task: Task, job: Job, trace: Trace, threshold: float) -> outcome.Columns:
    work, updates = arrival(trace, job.checkpoints, threshold)
    when = outcome.When(np.isfinite(work), updates, work)
    columns = {"seed": job.runs.seeds} | outcome.describe(task, job, trace, threshold, when)
    if len(job.snapshots) == len(job.checkpoints):
        scores = np.full((len(job), len(ON_ARRIVAL)), np.nan)
        scores[when.reached] = trace.path[_is_arrival(job, trace, threshold), : len(METRICS)]
        columns |= dict(zip(ON_ARRIVAL, scores.T, strict=True))
    return columns


def _curves(job: Job, trace: Trace, ids: Integers) -> outcome.Columns:
    run, point = np.nonzero(np.arange(len(job.checkpoints)) < trace.points[:, None])
    updates, loss = trace.updates[run, point].astype(np.int64), trace.loss[run, point]
    return {"run": ids[run], "update": updates, "loss": loss, "work": job.checkpoints[point]}
