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
from gradrace.optimizers.optimizer import Optimizer
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import Results, runs_table
from gradrace.runs import outcome
from gradrace.runs.grid import Grid, Group, expand
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task

LISTED = 64  # values of one key that a manifest lists; runs.csv has them all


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

    def _traces(self, runner: Runner) -> Iterator[tuple[Group, Job, Trace]]:
        planned, submitted = tee((group, job) for group in self.groups for job in self.jobs(group))
        traces = runner.run((job for _, job in submitted), "Training", len(self))
        for trace, (group, job) in zip(traces, planned, strict=True):
            yield group, job, trace

    def run(self, runner: Runner) -> Results:
        # Filled in place, so that the curves are never held twice.
        room = sum(len(group) * group.points for group in self.groups)
        kinds = {"run": np.int32, "update": np.int64, "loss": np.float64}
        curves: dict[str, Any] = {name: np.empty(room, kind) for name, kind in kinds.items()}
        weights = np.empty((len(self), self.task.problem.size))
        parts, runs, points = [], 0, 0
        for group, job, trace in self._traces(runner):
            parts.append(self._rows(group, job, trace))
            weights[runs : runs + len(trace.w)] = trace.w
            scored = np.arange(len(job.checkpoints)) < trace.points[:, None]
            span = slice(points, points + int(trace.points.sum()))
            curves["run"][span] = np.repeat(runs + np.arange(len(trace.w)), trace.points)
            curves["update"][span], curves["loss"][span] = trace.updates[scored], trace.loss[scored]
            runs, points = runs + len(trace.w), span.stop
        tables = {
            "runs": runs_table(parts),
            "curves": pd.DataFrame({k: v[:points] for k, v in curves.items()}, copy=False),
            "weights": pd.DataFrame(weights, columns=self.task.weight_names, copy=False),
        }
        return Results(self.describe(), tables)

    def _rows(self, group: Group, job: Job, trace: Trace) -> outcome.Columns:
        threshold = self.threshold(group)
        when = outcome.first_crossing(trace, threshold)
        return (
            {"optimizer": group.optimizer.name, "seed": job.runs.seeds}
            | outcome.describe(self.task, job, trace, threshold, when)
            | dict(zip(job.step.settings, job.runs.settings.T, strict=True))
            | group.shared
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
            "notes": [note for note in notes if note],
            **self.task.describe(self.groups[0].training.l2),
        }
