"""A study's tuning as one piece of work, for a thread or a cluster."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gradrace.compile.cache import digest
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.loop import Runs
from gradrace.core.problem import Problem
from gradrace.race.scoring import Goal, Scores
from gradrace.race.space import SearchSpace
from gradrace.race.terms import NEWTON_UPDATES, SCORING, Terms, newton_update, state_work
from gradrace.race.tuning import Trials, Tuner
from gradrace.runs.job import Job

EARLIEST = 1 / 4  # of the cap: where scoring starts
FULL_BATCH = 0.5  # what its work costs the machine, beside that of gathering mini-batches
LEAST_WORK = 2.0  # for a trial on mini-batches
FEW_ROWS = 4096  # below this, more passes are needed, by the root of the shortfall


@dataclass(frozen=True, eq=False)
class Study:
    job: Job  # the racer's default setting, on the study's tuning seeds
    space: SearchSpace
    terms: Terms
    goal: Goal
    result: ClassVar = Trials

    def __len__(self) -> int:
        return self.terms.trials

    @property
    def key(self) -> str:
        return digest(self.job.key, self.space.ranges, self.terms, self.goal)

    def prepare(self, problem: Problem, halt: Integers) -> Callable[[], Trials]:
        self.job.prepare(problem, halt)  # compiles in the caller's thread
        least = LEAST_WORK * max(1, FEW_ROWS / len(problem.y)) ** 0.5
        if self.space.is_full_batch(self.space.default):
            least = NEWTON_UPDATES * (
                newton_update(problem) if "hessian" in self.job.step.needs else 1
            )
        least = max(least, NEWTON_UPDATES * state_work(problem))
        runner = TrialRunner(self, problem, halt)
        return Tuner(self.space, self.terms, self.job.runs.seeds, runner, least).run


@dataclass
class TrialRunner:
    """Scoring a short run at every checkpoint costs more than training it, so this skips some."""

    study: Study
    problem: Problem
    halt: Integers
    spent: float = 0.0

    def screen(self, values: Matrix, seed: int, cap: float) -> Scores:
        """At the cap alone, where most new trials are still above the threshold."""
        checkpoints = np.array([cap, self.study.terms.budget])
        return self._score(values, np.full(len(values), seed), checkpoints, cap, patience=1)

    def run(self, values: Matrix, seeds: Integers, cap: float, patience: float) -> Scores:
        grid, start = self.study.terms.checkpoints[1:], EARLIEST * cap
        scores = self._score(values, seeds, grid[grid >= start], cap, patience)
        while scores.at_once.any() and start > grid[0]:
            again, start = np.flatnonzero(scores.at_once), start * EARLIEST**2
            earlier = self._score(values[again], seeds[again], grid[grid >= start], cap, patience)
            for column, new in zip(scores, earlier, strict=True):
                column[again] = new
        return scores

    def _score(
        self, values: Matrix, seeds: Integers, checkpoints: Vector, cap: float, patience: float
    ) -> Scores:
        runs = Runs(seeds.copy(), values[:, -1].astype(np.int64), values[:, :-1].copy())
        job = replace(
            self.study.job,
            runs=runs,
            checkpoints=checkpoints,
            stop_below=self.study.goal.threshold,
            cap=cap,
            patience=patience,
        )
        trace = job.prepare(self.problem, self.halt)()
        if self.halt[0]:
            raise CancelledError
        rows = len(self.problem.y)
        work = checkpoints[trace.points - 1] * np.where(runs.batch_sizes < rows, 1, FULL_BATCH)
        scorings = len(work) + np.count_nonzero(np.diff(trace.updates) > 0)
        self.spent += float(work.sum() + SCORING * scorings)
        return self.study.goal.score(job, trace, rows)
