"""A grid of runs, of one run or of millions, as one table of runs and one of curves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import tee
from typing import Any

import numpy as np
import pandas as pd

from gradrace.compile.cache import ENGINE, digest
from gradrace.core.loop import Trace
from gradrace.optimizers.optimizer import Optimizer, by_stem
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import Results, runs_table, stack
from gradrace.results.summary import lowest_settings
from gradrace.runs import held_out, outcome, paths
from gradrace.runs.grid import Grid, Group, expand
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task

LISTED = 64  # values of one key that a manifest lists; runs.csv has them all
WATCHED = 64  # runs up to which each has a test curve
REPEATED_SEEDS = 8


@dataclass(frozen=True)
class Sweep:
    task: Task
    groups: list[Group]

    @classmethod
    def plan(cls, task: Task, grids: Sequence[Grid], drawn: bool = False) -> "Sweep":
        admitted: dict[str, Optimizer] = {}  # once each, since the user's own is tried out
        for grid in grids:
            if repr(grid.optimizer) not in admitted:
                admitted[repr(grid.optimizer)] = task.admit(grid.optimizer)
        grids = [replace(grid, optimizer=admitted[repr(grid.optimizer)]) for grid in grids]
        return cls(task, expand(task.problem, grids, drawn))

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    def threshold(self, group: Group) -> float:
        return self.task.threshold(group.training.threshold, group.training.l2)

    def request(self) -> Request:
        optimizers = {group.optimizer.name: group.optimizer for group in self.groups}
        return {
            "kind": "sweep",
            "data": self.task.identity,
            "code": digest(ENGINE, [o.step.fingerprint for o in optimizers.values()]),
            "settings": digest([(g.optimizer.name, g.shared, g.varied) for g in self.groups]),
        }

    def jobs(self, group: Group) -> Iterator[Job]:
        stop_below = self.threshold(group) if group.training.stop else -math.inf
        return group.jobs(self.task.problem, stop_below)

    def run(self, runner: Runner, detailed: bool = False) -> Results:
        """`detailed` adds the test curves and the paths, where the task has any."""
        has_tests = detailed and self.task.has_test_rows
        results = Results(self.describe(), self._tables(runner, has_tests and len(self) <= WATCHED))
        if has_tests and len(self) > WATCHED:
            results.tables["test_curves"] = self._test_again(runner, results)
        if detailed and self.task.problem.size == paths.WEIGHTS:
            firsts = [own.iloc[0] for own in lowest_settings(results)]
            replays = [paths.Replay.of(run, *self._jobs_from(run.run)) for run in firsts]
            results.tables.update(paths.tables(runner, replays))
        return results

    def _traces(self, runner: Runner, watched: bool) -> Iterator[tuple[Group, Job, Trace]]:
        def jobs(group: Group) -> Iterator[Job]:
            plain = self.jobs(group)
            return held_out.watching(list(plain), self.task.problem.size) if watched else plain

        planned, submitted = tee((group, job) for group in self.groups for job in jobs(group))
        tester = held_out.Tester(self.task) if watched else None
        traces = runner.run((job for _, job in submitted), "Training", len(self), tester)
        for trace, (group, job) in zip(traces, planned, strict=True):
            yield group, job, trace

    def _tables(self, runner: Runner, watched: bool) -> dict[str, pd.DataFrame]:
        # Filled in place, so that the curves are never held twice.
        room = sum(len(group) * group.points for group in self.groups)
        kinds = {"run": np.int32, "update": np.int64, "loss": np.float64}
        curves: dict[str, Any] = {name: np.empty(room, kind) for name, kind in kinds.items()}
        weights = np.empty((len(self), self.task.problem.size))
        parts, tests, runs, points = [], [], 0, 0
        for group, job, trace in self._traces(runner, watched):
            ids = runs + np.arange(len(job))
            parts.append(self._rows(group, job, trace))
            if watched:
                tests.append(held_out.curves(job, trace, job.snapshots, ids, parts[-1]))
            weights[ids] = trace.w
            scored = np.arange(len(job.checkpoints)) < trace.points[:, None]
            span = slice(points, points + int(trace.points.sum()))
            curves["run"][span] = np.repeat(ids, trace.points)
            curves["update"][span], curves["loss"][span] = trace.updates[scored], trace.loss[scored]
            runs, points = runs + len(job), span.stop
        return {
            "runs": runs_table(parts),
            "curves": pd.DataFrame({k: v[:points] for k, v in curves.items()}, copy=False),
            "weights": pd.DataFrame(weights, columns=self.task.weight_names, copy=False),
        } | ({"test_curves": stack(tests, "run")} if watched else {})

    def _test_again(self, runner: Runner, results: Results) -> pd.DataFrame:
        """A large sweep repeats the first seeds of the settings that are drawn: a tenth at most."""
        settings = lowest_settings(results)
        seeds = min(REPEATED_SEEDS, len(self) // (10 * len(settings)))
        jobs, ids = [], []
        for run in sorted(own.run.iloc[0] for own in settings):
            for job in held_out.watching(self._jobs_from(run, seeds), self.task.problem.size):
                jobs.append(job)
                ids.append(run + np.arange(len(job)))
                run += len(job)
        traces = runner.run(jobs, "Testing", sum(map(len, jobs)), held_out.Tester(self.task))
        parts = [
            held_out.curves(job, trace, job.snapshots, runs, self.task.test(trace.w))
            for runs, job, trace in zip(ids, jobs, traces, strict=True)
        ]
        return stack(parts, "run")

    def _jobs_from(self, run: int, seeds: int = 1) -> list[Job]:
        """Those of one run and the next seeds of its setting, which follow it in the table."""
        for group in self.groups:
            if run < len(group):
                break
            run -= len(group)
        place = np.unravel_index(run, [len(values) for values in group.varied.values()])
        varied = {
            key: values[at : at + (seeds if key == "seed" else 1)]
            for (key, values), at in zip(group.varied.items(), map(int, place), strict=True)
        }
        return list(self.jobs(replace(group, varied=varied)))

    def _rows(self, group: Group, job: Job, trace: Trace) -> outcome.Columns:
        threshold = self.threshold(group)
        when = outcome.first_crossing(self.task.problem, trace, threshold)
        return (
            {"optimizer": group.optimizer.name, "seed": job.runs.seeds}
            | outcome.describe(self.task, job, trace, threshold, when)
            | dict(zip(job.step.settings, job.runs.settings.T, strict=True))
            | {key: math.nan if value is None else value for key, value in group.shared.items()}
            | {"threshold": threshold, "init": job.init if isinstance(job.init, str) else "given"}
        )

    def settings(self) -> dict[str, dict[str, Any]]:
        """For each optimizer, the values that each key really takes."""
        settings: dict[str, dict[str, Any]] = {}
        for group in self.groups:
            used = settings.setdefault(group.optimizer.name, {"compiled": group.optimizer.compiled})
            shared = group.shared | {"threshold": self.threshold(group)}
            for key, values in ({k: [v] for k, v in shared.items()} | group.varied).items():
                used[key] = list(dict.fromkeys([*used.get(key, []), *values[:LISTED]]))[:LISTED]
        return settings

    def describe(self) -> Manifest:
        """The manifest."""
        problems = [(self.threshold(group), group.training.l2) for group in self.groups]
        notes = dict.fromkeys(self.task.unreachable(*problem) for problem in problems)
        return {
            "kind": "sweep",
            "request": self.request(),
            "settings": self.settings(),
            "stems": by_stem([group.optimizer for group in self.groups]),
            "notes": [note for note in notes if note],
            **self.task.describe(self.groups[0].training.l2),
        }
