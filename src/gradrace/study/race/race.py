"""Tune every racer alike, then run its best and its default settings on fresh seeds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gradrace.core.cache import ENGINE, digest
from gradrace.core.job import Job
from gradrace.core.loop import Trace
from gradrace.core.threads import cores
from gradrace.errors import InputError
from gradrace.study import outcome
from gradrace.study.grid import make_job
from gradrace.study.optimizers import Optimizer, resolve, resolve_all
from gradrace.study.race import tuning
from gradrace.study.race.terms import Terms, arrival, settle
from gradrace.study.race.tuning import Setting
from gradrace.study.results import DECIDING, Results, runs_table, stack
from gradrace.study.runner import Runner
from gradrace.study.stats import median
from gradrace.study.task import DEFAULT_SHARE, Task

Entry = tuple[Optimizer, Setting]

SHARES = (0.9, 0.99, 0.999, 0.9999)  # of the gap to the optimum
JOB_SECONDS = 0.05


@dataclass(frozen=True)
class Race:
    task: Task
    racers: list[Optimizer]
    terms: Terms
    shared: dict[str, Any]

    @classmethod
    def plan(cls, task: Task, choices: Sequence[object], keys: Mapping[str, Any]) -> "Race":
        terms, shared = settle(task.problem, keys)
        if (shared["threshold"] or 0) >= task.problem.baseline:
            raise InputError(
                f"Zero weights already have a loss of {task.problem.baseline:.4f}, so there is "
                "nothing to race for. Lower threshold."
            )
        return cls(task, _line_up(task, choices), terms, shared)

    def request(self) -> dict[str, Any]:
        racers = {
            o.name: digest(o.step.fingerprint, dict(o.defaults), dict(o.tune)) for o in self.racers
        }
        return {
            "kind": "race",
            "data": self.task.identity,
            "code": ENGINE,
            "settings": digest(self.terms, self.shared),
            "optimizers": racers,
        }

    def extends(self, earlier: dict[str, Any]) -> bool:
        """Whether this is the earlier race but for its racers."""
        return all(earlier.get(k) == v for k, v in self.request().items() if k != "optimizers")

    def estimate(self) -> float:
        """Rough seconds on this machine."""
        runs = len(self.racers) * self.terms.runs
        return runs * self.terms.seconds_a_run(self.task.problem) / cores()

    def targets(self) -> tuple[dict[str, float], list[str]]:
        """The losses to arrive at, and a note if the threshold had to give way."""
        l2 = self.shared["l2"]
        targets = {f"{100 * share:g}%": self.task.closing(share, l2) for share in SHARES}
        threshold = self.task.threshold(self.shared["threshold"], l2)
        if note := self.task.unreachable(threshold, l2):
            threshold = self.task.closing(DEFAULT_SHARE, l2)
            note += f" The race is decided at {threshold:.4f} instead, which closes 99% of the gap."
        return targets | {DECIDING: threshold}, [note] if note else []

    def run(self, runner: Runner) -> Results:
        """All that needs no clock."""
        targets, notes = self.targets()
        trials, best = self._tune(runner, targets[DECIDING])
        tables = self._final(runner, best, targets) | {"trials": trials}
        rows = len(self.task.problem.y)
        racers = {
            o.name: {
                "tuned": best[o.name],
                "default": dict(o.defaults),
                "ranges": dict(o.tune),
                "at_edge": tuning.edges(o, rows, best[o.name]),
                "compiled": o.compiled,
            }
            for o in self.racers
        }
        manifest = {
            "kind": "race",
            "request": self.request(),
            "settings": asdict(self.terms) | self.shared | {"threshold": targets[DECIDING]},
            "terms": self.terms.describe(),
            "grid_ratio": self.terms.grid_ratio,
            "targets": targets,
            "optimizers": racers,
            "notes": notes,
        }
        return Results(manifest | self.task.describe(self.shared["l2"]), tables)

    def job(self, entry: Entry, seeds: Any) -> Job:
        # Races with different seeds share no run.
        seeds = (self.shared["seed"] * (self.terms.tuning_seeds + self.terms.seeds) + seeds) % 2**32
        job = make_job(entry[0], self.shared | entry[1], self.terms.marks(), seeds)
        return replace(job, by_work=True)

    def _heats(
        self, runner: Runner, entries: list[Entry], seeds: range, label: str
    ) -> Iterator[tuple[Job, Trace]]:
        """Each entry on all the seeds. Long runs are a job each, so that the cores share them."""
        size = max(1, int(JOB_SECONDS / self.terms.seconds_a_run(self.task.problem)))
        parts = np.array_split(np.array(seeds), math.ceil(len(seeds) / size))
        jobs = (self.job(entry, part) for entry in entries for part in parts)
        traces: list[Trace] = []
        for i, (_, trace) in enumerate(runner.run(jobs, label, len(entries) * len(seeds))):
            traces.append(trace)
            if len(traces) == len(parts):
                whole = Trace(*map(np.concatenate, zip(*traces, strict=True)))
                yield self.job(entries[i // len(parts)], np.array(seeds)), whole
                traces = []

    def _tune(self, runner: Runner, threshold: float) -> tuple[pd.DataFrame, dict[str, Setting]]:
        rows, second = len(self.task.problem.y), self.terms.trials // 2
        tried: dict[str, list[tuple[float, float, Setting]]] = {o.name: [] for o in self.racers}

        def attempt(entries: list[Entry], label: str) -> dict[str, Setting]:
            heats = self._heats(runner, entries, range(self.terms.tuning_seeds), label)
            for (job, trace), (racer, setting) in zip(heats, entries, strict=True):
                work = median(arrival(trace, job.marks, threshold)[0])
                loss = median(np.nan_to_num(trace.loss[:, -1], nan=np.inf, posinf=np.inf))
                tried[racer.name].append((float(work), float(loss), setting))
            # The final loss breaks ties, and guides the search while no trial has arrived.
            return {n: min(t, key=lambda x: (x[0], round(x[1], 12)))[2] for n, t in tried.items()}

        first, seed = self.terms.trials - second, self.shared["seed"]
        best = attempt(
            [(o, s) for o in self.racers for s in tuning.wide(o, rows, first, seed)], "Tuning"
        )
        for turn in range(len(tuning.RADII)):
            close = {o: tuning.near(o, rows, second, turn, best[o.name]) for o in self.racers}
            best = attempt([(o, s) for o in close for s in close[o]], f"Refining {turn + 1}")
        parts = [
            {"optimizer": name, "trial": [i], "best": s is best[name], "work": work, "loss": loss}
            | s
            for name, trials in tried.items()
            for i, (work, loss, s) in enumerate(trials)
        ]
        return stack(parts, "trial"), best

    def _final(
        self, runner: Runner, best: dict[str, Setting], targets: dict[str, float]
    ) -> dict[str, pd.DataFrame]:
        rows, count, first = len(self.task.problem.y), self.terms.seeds, self.terms.tuning_seeds
        entries = [(o, s) for o in self.racers for s in (best[o.name], dict(o.defaults))]
        runs, curves, arrivals, weights = [], [], [], []
        heats = self._heats(runner, entries, range(first, first + count), "Racing")
        for i, (job, trace) in enumerate(heats):
            (racer, setting), ids = entries[i], np.arange(i * count, (i + 1) * count)
            names = {"optimizer": racer.name, "setting": ("tuned", "default")[i % 2]}
            for target, loss in targets.items():
                work, updates = arrival(trace, job.marks, loss)
                arrivals.append({"run": ids, **names, "target": target})
                arrivals[-1] |= {"work": work, "updates": updates}
            runs.append(names | setting | _outcome(job, trace, rows, targets[DECIDING]))
            runs[-1] |= self.task.test(trace.w)
            curves.append(_curves(job, trace, ids))
            weights.append(trace.w)
        return {
            "runs": runs_table(runs),
            "curves": pd.concat(curves, ignore_index=True),
            "weights": pd.DataFrame(np.concatenate(weights), columns=self.task.weight_names),
            "arrivals": stack(arrivals, "run"),
        }


def _outcome(job: Job, trace: Trace, rows: int, threshold: float) -> outcome.Columns:
    work, updates = arrival(trace, job.marks, threshold)
    arrived = np.isfinite(work)
    return {
        "seed": job.runs.seeds,
        **outcome.ending(job, trace, rows),
        "threshold": threshold,
        "reached": arrived,
        "updates_to_threshold": np.where(arrived, updates, np.nan),
        "work_to_threshold": np.where(arrived, work, np.nan),
        "reason": np.where(arrived, None, outcome.why_missed(job, trace, rows, threshold)),
    }


def _curves(job: Job, trace: Trace, ids: Any) -> pd.DataFrame:
    run, point = np.nonzero(np.arange(len(job.marks)) < trace.points[:, None])
    updates, loss = trace.updates[run, point].astype(np.int64), trace.loss[run, point]
    return pd.DataFrame(
        {"run": ids[run], "update": updates, "loss": loss, "work": job.marks[point]}
    )


def _line_up(task: Task, choices: Sequence[object]) -> list[Optimizer]:
    """`all` leaves out what does not suit the task. A lone own optimizer races them all."""
    named = [choice if choice == "all" else resolve(choice) for choice in choices]
    if len(named) == 1 and isinstance(named[0], Optimizer) and named[0].own:
        named.insert(0, "all")
    everyone = [o for o in resolve_all(["all"]) if not task.obstacle(o)]
    racers = resolve_all(o for choice in named for o in (everyone if choice == "all" else [choice]))
    return [task.admit(racer) for racer in racers]
