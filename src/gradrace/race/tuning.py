"""One study's search for a racer's best setting. A trial is cut off as soon as it cannot win."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from gradrace.core.arrays import Flags, Integers, Matrix, Vector
from gradrace.race.scoring import SETTLED, Scores
from gradrace.race.search import Search
from gradrace.race.space import SearchSpace
from gradrace.race.terms import Terms

ROUND = 16  # trials that are proposed together
SCOUTING = 0.4  # of a study
CAP = 1.15  # times the leader's score
GLANCE = 4.0  # times its arrival: how long a trial is watched, unless it takes the lead
GLANCE_CHECKPOINTS = 8  # the least that a glance sees of a run that has settled
WATCH = 1 / 30  # of the study's work, for each new leader
BURST_SEEDS = 4  # a burst's height is a matter of chance
BURST = 0.15  # in log score: how much worse a longer watch must find a trial
GAIN = 0.004  # in log score: the least that is worth a contest
HEATS = ((slice(1, 3), 4), (slice(3, None), 2))  # further seeds, and how many trials run on them
RETRIES = 4  # in one contest
FULL_SHARE = 0.4  # of the trials, where the batch size is tuned
FEWEST_UPDATES = 3  # a cap below this leaves the full batch no chance
# In a short study, which cannot afford one work for each trial:
RIDGE_TRIALS = 4
SHORT_LEAST = 4.0  # its first cap, since it cannot afford to find that too low
OVERDRAFT = 2.0  # times its allowance: from here on, it starts no new trial
SHORT_CAP = 2.5  # times the leader's work, whose score may be many times that


class TrialRunner(Protocol):
    spent: float  # work so far, scoring included

    def screen(self, values: Matrix, seed: int, cap: float) -> Scores:
        """A cheaper `run`, whose scores hold only for the runs that are not below `at_once`."""

    def run(self, values: Matrix, seeds: Integers, cap: float, patience: float) -> Scores:
        """Each row of values on its seed, with a cap and a patience as in `Job`."""


class Trials(NamedTuple):
    """A row for each trial, in the order tried."""

    values: Matrix
    score: Vector
    seeds: Integers  # how many it ran on
    arrived: Integers  # on how many of them, before it was cut off
    best: Flags  # true for the one that the study keeps

    @property
    def kept(self) -> Vector:
        values: Vector = self.values[self.best.argmax()]
        return values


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

    def record(self, logs: list[float]) -> None:
        """The score is a geometric mean, so that one seed in eight that goes wrong still shows."""
        self.logs = logs
        self.score = math.exp(sum(logs) / len(logs))


class Tuner:
    """Scouts cheaply on one seed, then lets the promising trials contest the lead on all seeds."""

    def __init__(
        self, space: SearchSpace, terms: Terms, seeds: Integers, runner: TrialRunner, least: float
    ) -> None:
        """`least` is the work below which a run of this racer shows nothing."""
        self.space, self.terms, self.seeds, self.runner = space, terms, seeds, runner
        self.search = Search(len(space.ranges), space.batch_axis, np.random.default_rng(seeds[0]))
        self.allowance = terms.tuning_work or math.inf
        self.is_short = self.allowance < terms.trials  # as on large data
        self.glance = max(GLANCE, SETTLED * terms.grid_ratio**GLANCE_CHECKPOINTS)
        if self.is_short:
            self.glance, least = GLANCE, max(least, SHORT_LEAST)
        affordable = min(self.allowance / terms.trials / 2, terms.budget / 8)
        self.cap = min(max(least, affordable), terms.budget)
        self.trials: list[Trial] = []
        self.best = math.inf  # the leader's score
        self.luck = 0.0  # how far the leader's log score varies between seeds
        self.bursts = False  # whether a glance has been seen to mislead on the full batch

    def run(self) -> Trials:
        while self._progress() < SCOUTING:
            scores = [trial.score for trial in self._next_round() if trial.arrived]
            self.cap = min([self.cap, *(CAP * score for score in scores)])
        self._contest()
        while self._progress() < 1:
            self._next_round()
            self._contest()
        self._retry(self.trials[:1])  # the default, which tuning must never lose to
        self._contest()
        while self.best == math.inf:
            self._contest()
        while self.is_short and self._calm_leader():
            self._contest()
        return self._record()

    def _next_round(self) -> list[Trial]:
        affordable = self.allowance / 8 / (self.cap + 1)
        left = self.terms.trials - len(self.trials)
        count = max(1, int(min(ROUND, math.ceil(self.terms.trials / 4), left, affordable)))
        trials = [] if self.trials else [Trial(self.space.default)]
        if trials and self.is_short and self.space.batch_axis is not None:
            trials += self._across_the_ridge()
        tried = np.reshape([trial.values for trial in self.trials], (-1, len(self.space.keys)))
        # One lucky seed does not put a trial ahead of the leader.
        floor = 1.001 * self.best if self.best < math.inf else 0
        scores = [
            trial.score if trial.finalist else max(trial.score, floor) for trial in self.trials
        ]
        points = self.search.propose(
            max(0, count - len(trials)),
            self.space.points(tried),
            np.array(scores),
            self._full_share(),
        )
        trials += [Trial(values) for values in self.space.values(points)]
        self.trials += trials
        self._try(self._screen(trials), self.seeds[:1])
        return trials

    def _across_the_ridge(self) -> list[Trial]:
        """Good settings lie between too noisy and too slow. Falling steps on √n rows cross that."""
        default = self.space.default
        factors = 3.0 ** (self.search.random.random() - np.arange(RIDGE_TRIALS))
        larger = {"batch_size": self.space.rows**0.5 / default[-1]}
        settings = [self.space.times(default, larger | {"alpha": x}) for x in factors]
        return self._new(settings)[: self.terms.trials - 1]

    def _calm_leader(self) -> bool:
        """Try it on twice the batch, and say if that was new. Few trials favour noisy settings."""
        if len(self.trials) >= self.terms.trials or self._progress() >= OVERDRAFT:
            return False
        leader = min((trial for trial in self.trials if trial.finalist), key=lambda t: t.score)
        twins = self._new([self.space.times(leader.values, {"batch_size": 2})])
        self.trials += twins
        self._try(twins, self.seeds[:1])
        return bool(twins)

    def _new(self, settings: list[Vector]) -> list[Trial]:
        known = {tuple(self.space.default), *(tuple(trial.values) for trial in self.trials)}
        return [Trial(np.array(v)) for v in dict.fromkeys(map(tuple, settings)) if v not in known]

    def _full_share(self) -> float:
        """Once scouting is over, the full batch gets less unless it keeps up with the leader."""
        if self.cap < FEWEST_UPDATES:
            return 0.0
        full = (trial.score for trial in self.trials if self.space.is_full_batch(trial.values))
        return FULL_SHARE if min(full, default=0) <= CAP * self.best else FULL_SHARE / 3

    def _screen(self, trials: list[Trial]) -> list[Trial]:
        """Score those that are above the threshold at the cap, and return the rest."""
        values = np.array([trial.values for trial in trials])
        scores = self.runner.screen(values, int(self.seeds[0]), self.cap)
        for trial, score, is_below in zip(trials, scores.score, scores.at_once, strict=True):
            if not is_below:
                trial.cap = self.cap
                trial.record([math.log(score)])
        return [trial for trial in trials if not trial.logs]

    def _contest(self) -> None:
        trials = self._hopeful([trial for trial in self.trials if not trial.finalist])
        if self.best == math.inf:  # with no leader yet, the most promising trial sets the cap
            self.cap = min(CAP * trials[0].score, self.terms.budget)
        self._retry(trials[: 1 if self.is_short else RETRIES])
        trials = [trial for trial in trials if trial.arrived or trial.cap == self.terms.budget]
        if self.bursts:
            self._watch([trial for trial in trials if self.space.is_full_batch(trial.values)])
        for seeds, most in HEATS:
            trials = self._hopeful(trials)[:most]
            self._try([t for t in trials if len(t.logs) == seeds.start], self.seeds[seeds])
        for trial in trials:
            trial.finalist = True
        self._choose_leader()

    def _choose_leader(self) -> None:
        """The best finalist, once it has stayed the best through a longer watch."""
        finalists = [trial for trial in self.trials if trial.finalist]
        if not finalists:
            return
        while (leader := min(finalists, key=lambda t: t.score)).watched < len(self._watch_seeds()):
            self._watch([leader])
        self.best, self.luck = leader.score, float(np.std(leader.logs))
        self.cap = min(CAP * self.best, self.terms.budget)
        if self.is_short:
            self.cap = min(self.cap, SHORT_CAP * leader.work)

    def _watch_seeds(self) -> Integers:
        return self.seeds[: BURST_SEEDS if self.bursts else 1]

    def _retry(self, trials: list[Trial]) -> None:
        """Give a full hearing to those that a lower cap cut off."""
        trials = [trial for trial in trials if not trial.arrived and trial.cap < self.cap]
        for trial in trials:
            trial.logs.clear()
        self._try(trials, self.seeds[:1])

    def _watch(self, trials: list[Trial]) -> None:
        """Run again for longer than a glance. Some rules settle, then burst out much later."""
        seeds = self._watch_seeds()
        trials = [trial for trial in trials if trial.watched < len(seeds)]
        for trial in trials:
            trial.watched = len(seeds)
        if not (trials := [trial for trial in trials if trial.arrived]):
            return
        cap = min(CAP * max(math.exp(max(trial.logs)) for trial in trials), self.terms.budget)
        work, is_full = WATCH * self.allowance, self.space.is_full_batch(trials[0].values)
        if is_full and self.space.batch_axis is not None:  # rules made for noise burst latest
            work = max(work, self.terms.budget)
        if (patience := work / min(t.score for t in trials)) <= self.glance:
            return
        values = np.repeat([trial.values for trial in trials], len(seeds), axis=0)
        scores = self.runner.run(values, np.tile(seeds, len(trials)), cap, patience).score
        for trial, logs in zip(trials, np.log(scores).reshape(len(trials), -1), strict=True):
            worse = max(0.0, logs.mean() - np.mean(trial.logs[: len(seeds)]))
            trial.record([log + worse for log in trial.logs])
            self.bursts |= worse > BURST and self.space.is_full_batch(trial.values)

    def _try(self, trials: list[Trial], seeds: Integers) -> None:
        pairs = [(trial, seed) for trial in trials for seed in seeds]
        if not pairs:
            return
        values = np.array([trial.values for trial, _ in pairs])
        scores = self.runner.run(values, np.tile(seeds, len(trials)), self.cap, self.glance)
        for (trial, _), score, work in zip(pairs, scores.score, scores.work, strict=True):
            trial.cap, trial.work = self.cap, work
            trial.record([*trial.logs, math.log(score)])
            trial.arrived += int(work < math.inf)

    def _hopeful(self, trials: list[Trial]) -> list[Trial]:
        """Those that may yet beat the leader, the best first."""
        behind = math.log(self.best) - GAIN
        close = [t for t in trials if math.log(t.score) < behind + self.luck / len(t.logs) ** 0.5]
        return sorted(close, key=lambda trial: trial.score)

    def _progress(self) -> float:
        return max(len(self.trials) / self.terms.trials, self.runner.spent / self.allowance)

    def _record(self) -> Trials:
        scores = np.array([trial.score for trial in self.trials])
        best = np.where([trial.finalist for trial in self.trials], scores, np.inf).argmin()
        return Trials(
            values=np.array([trial.values for trial in self.trials]),
            score=scores,
            seeds=np.array([len(trial.logs) for trial in self.trials]),
            arrived=np.array([trial.arrived for trial in self.trials]),
            best=np.arange(len(scores)) == best,
        )
