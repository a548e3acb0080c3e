"""A study's trials, and how they are run: to the cap alone, at a glance, or in a long watch."""

import math
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Flags, Integers, Matrix, Vector
from gradrace.core.loop import Runs
from gradrace.core.problem import Problem
from gradrace.race.scoring import Goal, Scores
from gradrace.race.space import SearchSpace
from gradrace.race.terms import SCORING, Terms
from gradrace.runs.job import Job

CAP = 1.15  # times the score to beat
WATCH = 1 / 30  # of the study's work, for each new leader
BURST = 0.15  # in log score: how much worse a watch must find a trial
EARLIEST = 1 / 4  # of the cap: where scoring starts
FULL_BATCH = 0.5  # what its work costs the machine, beside that of gathering mini-batches


@dataclass(eq=False)
class Trial:
    values: Vector
    logs: list[float] = field(default_factory=list)  # the log score on each seed
    score: float = math.inf
    work: float = math.inf  # to arrive, on its latest seed
    arrived: int = 0  # on how many seeds
    watched: int = 0  # on how many seeds
    cap: float = 0.0
    finalist: bool = False  # whether it has run on every seed
    burst: bool = False  # whether a watch showed that a glance misleads on the full batch

    def record(self, logs: list[float]) -> None:
        """The score is a geometric mean, so that one seed in eight that goes wrong still shows."""
        self.logs = logs
        self.score = math.exp(sum(logs) / len(logs))


class Trials(NamedTuple):
    """A study's result. It has a row for each trial, in the order tried."""

    values: Matrix
    score: Vector
    seeds: Integers  # how many it ran on
    arrived: Integers  # on how many of them, before it was cut off
    best: Flags  # true for the one that the study keeps

    @classmethod
    def of(cls, trials: list[Trial], best: Trial) -> "Trials":
        rows = ((t.values, t.score, len(t.logs), t.arrived, t is best) for t in trials)
        return cls(*map(np.array, zip(*rows, strict=True)))

    @property
    def kept(self) -> Vector:
        values: Vector = self.values[self.best.argmax()]
        return values


@dataclass
class TrialRunner:
    """Scoring a short run at every checkpoint costs more than training it, so this skips some."""

    job: Job  # the racer's default setting
    terms: Terms
    goal: Goal
    problem: Problem
    halt: Integers
    spent: float = 0.0  # work so far, scoring included

    def screen(self, values: Matrix, seed: int, cap: float) -> Scores:
        """At the cap alone. The scores hold only for the runs that are not below `at_once`."""
        checkpoints = np.array([cap, self.terms.budget])
        return self._score(values, np.full(len(values), seed), checkpoints, cap, patience=1)

    def run(self, values: Matrix, seeds: Integers, cap: float, patience: float) -> Scores:
        """Each row of values on its seed, with a cap and a patience as in `Job`."""
        grid, start = self.terms.checkpoints[1:], EARLIEST * cap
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
            self.job,
            runs=runs,
            checkpoints=checkpoints,
            stop_below=self.goal.threshold,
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
        return self.goal.score(job, trace, rows)


@dataclass(frozen=True)
class Evaluator:
    """Has trials run, and enters their scores in them. It chooses none."""

    space: SearchSpace
    terms: Terms
    runner: TrialRunner
    patience: float  # of a glance: how many times its arrival a run goes on for

    def cap_for(self, score: float) -> float:
        return min(CAP * score, self.terms.budget)

    def screen(self, trials: list[Trial], seed: int, cap: float) -> list[Trial]:
        """Score those that are above the threshold at the cap, and return the rest."""
        scores = self.runner.screen(np.array([trial.values for trial in trials]), seed, cap)
        for trial, score, is_below in zip(trials, scores.score, scores.at_once, strict=True):
            if not is_below:
                trial.cap = cap
                trial.record([math.log(score)])
        return [trial for trial in trials if not trial.logs]

    def glance(self, trials: list[Trial], seeds: Integers, cap: float) -> None:
        """Add a score on each of the seeds."""
        if not (repeated := [trial for trial in trials for _ in seeds]):
            return
        scores = self._run(trials, seeds, cap, self.patience)
        for trial, score, work in zip(repeated, scores.score, scores.work, strict=True):
            trial.cap, trial.work = cap, work
            trial.record([*trial.logs, math.log(score)])
            trial.arrived += int(work < math.inf)

    def watch(self, trials: list[Trial], seeds: Integers) -> None:
        """Run again for longer than a glance. Some rules settle, then burst out much later."""
        trials = [trial for trial in trials if trial.watched < len(seeds)]
        for trial in trials:
            trial.watched = len(seeds)
        if not (trials := [trial for trial in trials if trial.arrived]):
            return
        work, is_full = WATCH * self.terms.allowance, self.space.is_full_batch(trials[0].values)
        if is_full and self.space.batch_axis is not None:  # rules made for noise burst latest
            work = max(work, self.terms.budget)
        if (patience := work / min(trial.score for trial in trials)) <= self.patience:
            return
        cap = self.cap_for(max(math.exp(max(trial.logs)) for trial in trials))
        scores = self._run(trials, seeds, cap, patience).score
        for trial, logs in zip(trials, np.log(scores).reshape(len(trials), -1), strict=True):
            worse = max(0.0, logs.mean() - np.mean(trial.logs[: len(seeds)]))
            trial.record([log + worse for log in trial.logs])
            trial.burst |= worse > BURST and self.space.is_full_batch(trial.values)

    def _run(self, trials: list[Trial], seeds: Integers, cap: float, patience: float) -> Scores:
        values = np.repeat([trial.values for trial in trials], len(seeds), axis=0)
        return self.runner.run(values, np.tile(seeds, len(trials)), cap, patience)
