"""One study's search for a racer's best setting. A trial is cut off as soon as it cannot win."""

import math
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Integers, Vector
from gradrace.race.scoring import SETTLED
from gradrace.race.search import Search
from gradrace.race.space import SearchSpace
from gradrace.race.terms import Terms
from gradrace.race.trials import CAP, Evaluator, Trial, TrialRunner, Trials

ROUND = 16  # trials that are proposed together
SCOUTING = 0.4  # of a study
GLANCE = 4.0  # times its arrival: how long a trial runs, unless it takes the lead
GLANCE_CHECKPOINTS = 8  # the least that a glance sees of a run that has settled
BURST_SEEDS = 4  # a burst's height is a matter of chance
GAIN = 0.004  # in log score: the least that is worth a contest
RUNGS = ((slice(1, 3), 4), (slice(3, None), 2))  # further seeds, and how many trials run on them
FULL_SHARE = 0.4  # of the trials, where the batch size is tuned
FEWEST_UPDATES = 3  # a cap below this leaves the full batch no chance
# In a short study:
RIDGE_TRIALS = 4
SHORT_LEAST = 4.0  # its first cap, since it cannot afford to find that too low
OVERDRAFT = 2.0  # times its allowance: from here on, it starts no new trial
SHORT_CAP = 2.5  # times the leader's work, whose score may be many times that


class Lead(NamedTuple):
    """What a trial has to beat. Before there is a leader, there is only a cap."""

    cap: float
    score: float = math.inf
    deviation: float = 0.0  # of the leader's log score, between seeds


def tune(
    space: SearchSpace, terms: Terms, seeds: Integers, runner: TrialRunner, least: float
) -> Trials:
    """`least` is the work below which a run of this racer shows nothing."""
    if terms.allowance < terms.trials:
        tuner: Tuner = ShortTuner(Evaluator(space, terms, runner, GLANCE), seeds)
        least = max(least, SHORT_LEAST)
    else:
        patience = max(GLANCE, SETTLED * terms.grid_ratio**GLANCE_CHECKPOINTS)
        tuner = Tuner(Evaluator(space, terms, runner, patience), seeds)
    affordable = min(terms.allowance / terms.trials / 2, terms.budget / 8)
    tuner.run(cap=min(max(least, affordable), terms.budget))
    return Trials.of(tuner.trials, tuner.kept())


class Tuner:
    """Scouts cheaply on one seed, then lets the promising trials contest the lead on all seeds."""

    retries = 4  # in one contest

    def __init__(self, evaluator: Evaluator, seeds: Integers) -> None:
        self.evaluator, self.seeds = evaluator, seeds
        self.space, self.terms = evaluator.space, evaluator.terms
        random = np.random.default_rng(seeds[0])
        self.search = Search(len(self.space.ranges), self.space.batch_axis, random)
        self.trials: list[Trial] = []

    def run(self, cap: float) -> Lead:
        while self._progress() < SCOUTING:
            scores = [trial.score for trial in self._next_round(Lead(cap)) if trial.arrived]
            cap = min([cap, *(CAP * score for score in scores)])
        lead = self._contest(Lead(cap))
        while self._progress() < 1:
            self._next_round(lead)
            lead = self._contest(lead)
        self._retry(self.trials[:1], lead.cap)  # the default, which tuning must never lose to
        return self._contest(lead)

    def leader(self) -> Trial:
        return min((trial for trial in self.trials if trial.finalist), key=lambda t: t.score)

    def kept(self) -> Trial:
        """A noisy arrival may score worse than a near miss, but only it got there."""
        leader, arrived = self.leader(), [trial for trial in self.trials if trial.arrived]
        return leader if leader.arrived else min(arrived, key=lambda t: t.score, default=leader)

    def _first_trials(self) -> list[Trial]:
        return [Trial(self.space.default)]

    def _next_round(self, lead: Lead) -> list[Trial]:
        affordable = self.terms.allowance / 8 / (lead.cap + 1)
        left = self.terms.trials - len(self.trials)
        count = max(1, int(min(ROUND, math.ceil(self.terms.trials / 4), left, affordable)))
        trials = [] if self.trials else self._first_trials()
        trials += self._propose(max(0, count - len(trials)), lead)
        self.trials += trials
        below = self.evaluator.screen(trials, int(self.seeds[0]), lead.cap)
        self.evaluator.glance(below, self.seeds[:1], lead.cap)
        return trials

    def _propose(self, count: int, lead: Lead) -> list[Trial]:
        tried = np.reshape([trial.values for trial in self.trials], (-1, len(self.space.keys)))
        # One lucky seed does not put a trial ahead of the leader.
        floor = 1.001 * lead.score if lead.score < math.inf else 0
        scores = np.array([t.score if t.finalist else max(t.score, floor) for t in self.trials])
        full_share = self._full_share(lead)
        points = self.search.propose(count, self.space.points(tried), scores, full_share)
        return [Trial(values) for values in self.space.values(points)]

    def _full_share(self, lead: Lead) -> float:
        """Once scouting is over, the full batch gets less unless it keeps up with the leader."""
        if lead.cap < FEWEST_UPDATES:
            return 0.0
        best = min((trial.score for trial in self._on_full_batch(self.trials)), default=0)
        return FULL_SHARE if best <= CAP * lead.score else FULL_SHARE / 3

    def _contest(self, lead: Lead) -> Lead:
        """Successive halving: ever fewer of the hopeful trials run on ever more seeds."""
        trials = _hopeful([trial for trial in self.trials if not trial.finalist], lead)
        if lead.score == math.inf:  # with no leader yet, the most promising trial sets the cap
            # If it missed, its score says too little of how long it needs.
            lead = Lead(self.evaluator.cap_for(trials[0].score if trials[0].arrived else math.inf))
        self._retry(trials[: self.retries], lead.cap)
        trials = [trial for trial in trials if trial.arrived or trial.cap == self.terms.budget]
        if any(trial.burst for trial in self.trials):
            self.evaluator.watch(self._on_full_batch(trials), self._watch_seeds())
        for seeds, most in RUNGS:
            trials = _hopeful(trials, lead)[:most]
            due = [trial for trial in trials if len(trial.logs) == seeds.start]
            self.evaluator.glance(due, self.seeds[seeds], lead.cap)
        for trial in trials:
            trial.finalist = True
        return self._new_lead()

    def _new_lead(self) -> Lead:
        """That of the best finalist, once it has stayed the best through a longer watch."""
        while (leader := self.leader()).watched < len(seeds := self._watch_seeds()):
            self.evaluator.watch([leader], seeds)
        return Lead(self._cap(leader), leader.score, float(np.std(leader.logs)))

    def _cap(self, leader: Trial) -> float:
        return self.evaluator.cap_for(leader.score)

    def _retry(self, trials: list[Trial], cap: float) -> None:
        """Give a full hearing to those that a lower cap cut off."""
        trials = [trial for trial in trials if not trial.arrived and trial.cap < cap]
        for trial in trials:
            trial.logs.clear()
        self.evaluator.glance(trials, self.seeds[:1], cap)

    def _watch_seeds(self) -> Integers:
        return self.seeds[: BURST_SEEDS if any(trial.burst for trial in self.trials) else 1]

    def _on_full_batch(self, trials: list[Trial]) -> list[Trial]:
        return [trial for trial in trials if self.space.is_full_batch(trial.values)]

    def _progress(self) -> float:
        spent = self.evaluator.runner.spent / self.terms.allowance
        return max(len(self.trials) / self.terms.trials, spent)


class ShortTuner(Tuner):
    """For a study that cannot afford one work for each trial, as on large data."""

    retries = 1

    def run(self, cap: float) -> Lead:
        """Few trials favour noisy settings, so each last leader is tried on twice the batch."""
        lead = super().run(cap)
        while len(self.trials) < self.terms.trials and self._progress() < OVERDRAFT:
            calmer = self._untried([self.space.times(self.leader().values, {"batch_size": 2})])
            if not calmer:
                break
            self.trials += calmer
            self.evaluator.glance(calmer, self.seeds[:1], lead.cap)
            lead = self._contest(lead)
        return lead

    def _first_trials(self) -> list[Trial]:
        """Good settings lie between too noisy and too slow. Falling steps on √n rows cross that."""
        default = self.space.default
        if self.space.batch_axis is None:
            return [Trial(default)]
        factors = 3.0 ** (self.search.random.random() - np.arange(RIDGE_TRIALS))
        larger = {"batch_size": self.space.rows**0.5 / default[-1]}
        settings = [self.space.times(default, larger | {"alpha": x}) for x in factors]
        return [Trial(default), *self._untried(settings)][: self.terms.trials]

    def _cap(self, leader: Trial) -> float:
        return min(super()._cap(leader), SHORT_CAP * leader.work)

    def _untried(self, settings: list[Vector]) -> list[Trial]:
        known = {tuple(self.space.default), *(tuple(trial.values) for trial in self.trials)}
        return [Trial(np.array(v)) for v in dict.fromkeys(map(tuple, settings)) if v not in known]


def _hopeful(trials: list[Trial], lead: Lead) -> list[Trial]:
    """Those that may yet beat the leader, the best first."""
    behind = math.log(lead.score) - GAIN
    close = [t for t in trials if math.log(t.score) < behind + lead.deviation / len(t.logs) ** 0.5]
    return sorted(close, key=lambda trial: trial.score)
