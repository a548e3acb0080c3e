"""A race's final runs, what it is to arrive, and their tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.core.arrays import Flags, Integers, Vector
from gradrace.core.loop import Trace
from gradrace.core.problem import Problem
from gradrace.errors import InputError
from gradrace.results.manifest import Setting
from gradrace.results.stats import DEADLINE
from gradrace.results.store import DECIDING, METRICS, ON_ARRIVAL, runs_table, stack
from gradrace.runs import held_out, outcome, paths
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task
from gradrace.runs.tryout import run_plainly


class Entrant(NamedTuple):
    """A racer at one setting, in one study."""

    optimizer: str
    setting: str  # tuned or default
    study: int
    values: Setting
    job: Job  # on the study's fresh seeds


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


def arrival(trace: Trace, checkpoints: Vector, threshold: float) -> tuple[Vector, Vector]:
    """The work and the updates from which each run stays at or below the threshold."""
    stays = np.logical_and.accumulate(trace.loss[:, ::-1] <= threshold, axis=1)[:, ::-1]
    first = stays.argmax(axis=1)
    arrived = stays[:, -1] & (checkpoints[first] <= DEADLINE * checkpoints[-1])
    updates = trace.updates[np.arange(len(first)), first]
    return np.where(arrived, checkpoints[first], np.inf), np.where(arrived, updates, np.inf)


def run(
    runner: Runner, entrants: Sequence[Entrant], targets: Mapping[str, float]
) -> dict[str, pd.DataFrame]:
    task, threshold = runner.task, targets[DECIDING]
    jobs = [_watched(task, each.job) if each.setting == "tuned" else each.job for each in entrants]
    traces = runner.run(jobs, "Racing", sum(map(len, jobs)), ArrivalTester(task, threshold))
    runs, curves, tests, parts, arrivals, weights = [], [], [], [], [], []
    for i, (entrant, job, trace) in enumerate(zip(entrants, jobs, traces, strict=True)):
        ids = i * len(job) + np.arange(len(job))
        names = {"optimizer": entrant.optimizer, "setting": entrant.setting, "study": entrant.study}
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
        tables |= paths.tables(runner, _typical(tables["runs"], entrants))
    return tables


def errors(problem: Problem, entrants: Sequence[Entrant], runs: pd.DataFrame) -> Iterator[str]:
    """For each racer that raised an error in a final run, where and why."""
    for name, failed in runs[runs.status == "failed"].groupby("optimizer", sort=False):
        note = f"{name} raised an error in {len(failed)} of its final runs, which count as misses"
        try:
            run_plainly(problem, replace(_job_of(failed.run.iloc[0], entrants), forgiving=False))
        except InputError as error:
            note += f": {error}"
        yield note.rstrip(".") + "."


def _job_of(run: int, entrants: Sequence[Entrant]) -> Job:
    """That of one row in the table of runs."""
    entrant, seed = divmod(int(run), len(entrants[0].job))
    return entrants[entrant].job.only(seed)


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


def _typical(runs: pd.DataFrame, entrants: Sequence[Entrant]) -> Iterator[paths.Replay]:
    """For each racer and setting, the run of median cost."""
    ordered = runs.sort_values(["work_to_threshold", "loss"], kind="stable")
    for _, own in ordered.groupby(["optimizer", "setting"]):
        run = own.iloc[len(own) // 2]
        yield paths.Replay.of(run, _job_of(run.run, entrants))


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
