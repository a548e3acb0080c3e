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
from gradrace.study.grid import make_job
from gradrace.study.optimizers import Optimizer, resolve, resolve_all
from gradrace.study.race import final, tuning
from gradrace.study.race.terms import Terms, arrival, settle
from gradrace.study.race.tuning import Entrant, Setting
from gradrace.study.results import DECIDING, Results
from gradrace.study.runner import Runner
from gradrace.study.stats import median
from gradrace.study.task import DEFAULT_SHARE, Task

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
        tables = final.tables(self.task, self._finals(runner, best), targets) | {"trials": trials}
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

    def job(self, entrant: Entrant, seeds: Any) -> Job:
        # Races with different seeds share no run.
        seeds = (self.shared["seed"] * (self.terms.tuning_seeds + self.terms.seeds) + seeds) % 2**32
        job = make_job(entrant[0], self.shared | entrant[1], self.terms.marks(), seeds)
        return replace(job, by_work=True)

    def _heats(
        self, runner: Runner, entrants: list[Entrant], seeds: range, label: str
    ) -> Iterator[tuple[Job, Trace]]:
        """Each entrant on all the seeds. Long runs are a job each, so that the cores share them."""
        size = max(1, int(JOB_SECONDS / self.terms.seconds_a_run(self.task.problem)))
        parts = np.array_split(np.array(seeds), math.ceil(len(seeds) / size))
        jobs = (self.job(entrant, part) for entrant in entrants for part in parts)
        traces: list[Trace] = []
        for i, (_, trace) in enumerate(runner.run(jobs, label, len(entrants) * len(seeds))):
            traces.append(trace)
            if len(traces) == len(parts):
                whole = Trace(*map(np.concatenate, zip(*traces, strict=True)))
                yield self.job(entrants[i // len(parts)], np.array(seeds)), whole
                traces = []

    def _tune(self, runner: Runner, threshold: float) -> tuple[pd.DataFrame, dict[str, Setting]]:
        def score(entrants: list[Entrant], label: str) -> Iterator[tuple[float, float]]:
            for job, trace in self._heats(runner, entrants, range(self.terms.tuning_seeds), label):
                loss = np.where(np.isnan(trace.loss[:, -1]), np.inf, trace.loss[:, -1])
                yield float(median(arrival(trace, job.marks, threshold)[0])), float(median(loss))

        rows = len(self.task.problem.y)
        return tuning.tune(self.racers, rows, self.terms.trials, self.shared["seed"], score)

    def _finals(self, runner: Runner, best: dict[str, Setting]) -> Iterator[final.Heat]:
        entrants = [(o, s) for o in self.racers for s in (best[o.name], dict(o.defaults))]
        fresh = range(self.terms.tuning_seeds, self.terms.tuning_seeds + self.terms.seeds)
        for i, (job, trace) in enumerate(self._heats(runner, entrants, fresh, "Racing")):
            racer, setting = entrants[i]
            yield (
                {"optimizer": racer.name, "setting": ("tuned", "default")[i % 2]},
                setting,
                job,
                trace,
            )


def _line_up(task: Task, choices: Sequence[object]) -> list[Optimizer]:
    """`all` leaves out what does not suit the task. A lone own optimizer races them all."""
    named = [choice if choice == "all" else resolve(choice) for choice in choices]
    if len(named) == 1 and isinstance(named[0], Optimizer) and named[0].own:
        named.insert(0, "all")
    everyone = [o for o in resolve_all(["all"]) if not task.obstacle(o)]
    racers = resolve_all(o for choice in named for o in (everyone if choice == "all" else [choice]))
    return [task.admit(racer) for racer in racers]
