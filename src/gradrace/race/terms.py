"""The terms of a race, which are the same for every racer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradrace.core.arrays import Integers, Vector
from gradrace.core.problem import Problem
from gradrace.core.work import solve_cost
from gradrace.datasets.phrases import counted
from gradrace.errors import InputError, require_memory
from gradrace.optimizers.optimizer import Optimizer
from gradrace.results.stats import DEADLINE
from gradrace.runs.grid import MOST_UPDATES, check_start
from gradrace.runs.pilot import work_to_arrive
from gradrace.runs.speed import work_within
from gradrace.runs.task import Task
from gradrace.settings.keys import Conditions, Racing

FIRST_CHECKPOINT = 1 / 5000  # of the budget
SCORING = 1 / 3  # the work that scoring a run once is taken to cost the machine
NEWTON_UPDATES, UPDATES = 5, 20  # that a budget has room for
TO_SPARE = 1.1  # times the work that L-BFGS was seen to need
LBFGS_STATE = 100  # operations for each weight, in an update of L-BFGS
FEWEST_RUNS = 3  # of those many updates, that a study has room for
POINT_BYTES, WEIGHT_BYTES = 90.0, 24.0  # of a final run, with the copies made for its tables
PYTHON_FINALS, PYTHON_TUNING = 30, 40  # seconds, for the uncompiled part of the whole field


@dataclass(frozen=True)
class Terms:
    budget: float  # work, for each run
    studies: int
    trials: int  # in each study, as are the seeds
    tuning_seeds: int
    seeds: int
    points: int  # in the grid of work
    tuning_work: float | None = None  # for each study, scoring included. None is no limit.

    @property
    def allowance(self) -> float:
        return self.tuning_work or math.inf

    @cached_property
    def checkpoints(self) -> Vector:
        """The grid of work: 0, equal ratios up to the deadline, then equal steps."""
        deadline = DEADLINE * self.budget
        early = np.geomspace(FIRST_CHECKPOINT * self.budget, deadline, self.points)
        return np.concatenate([[0], early, np.linspace(deadline, self.budget, 17)[1:]])

    @property
    def grid_ratio(self) -> float:
        """Between neighbours, a shade high. A run arrived at most this much earlier."""
        return float(self.checkpoints[2] / self.checkpoints[1] * (1 + 1e-9))

    @property
    def run_work(self) -> float:
        """What a run through the whole budget costs the machine."""
        return self.budget + SCORING * len(self.checkpoints)

    @property
    def final_work(self) -> float:
        """For each racer: its tuned and its default setting, in every study."""
        return 2 * self.studies * self.seeds * self.run_work

    def study_seeds(self, seed: int, study: int) -> tuple[Integers, Integers]:
        """A study's tuning seeds and its fresh ones. No other study or race shares any."""
        count = self.tuning_seeds + self.seeds
        seeds = ((seed * self.studies + study) * count + np.arange(count)) % 2**32
        return seeds[: self.tuning_seeds], seeds[self.tuning_seeds :]

    def describe(self) -> str:
        studies = counted(self.studies, "independent study", "independent studies")
        limit = f" or {self.tuning_work:,.0f} work" if self.tuning_work else ""
        return (
            f"Each optimizer is tuned in {studies} "
            f"of up to {self.trials} trials{limit}, on {counted(self.tuning_seeds, 'seed')}. Each "
            f"study's best setting then runs on {counted(self.seeds, 'fresh seed')}, with a "
            f"budget of {self.budget:g} work."
        )


class Rung(NamedTuple):
    """Terms, and the estimated seconds of one core that each racer may take under them."""

    terms: Terms
    final_seconds: float
    tuning_seconds: float


LADDER = (
    Rung(Terms(500, studies=12, trials=320, tuning_seeds=8, seeds=5, points=300), 7, 11),
    Rung(Terms(200, studies=9, trials=320, tuning_seeds=6, seeds=5, points=160), 7, 18),
    Rung(Terms(100, studies=9, trials=320, tuning_seeds=4, seeds=3, points=96), 7, 11),
    Rung(Terms(50, studies=9, trials=320, tuning_seeds=4, seeds=3, points=96), 7, 8.5),
    Rung(Terms(50, studies=6, trials=320, tuning_seeds=2, seeds=1, points=64), 4.6, 4.6),
    Rung(Terms(30, studies=5, trials=320, tuning_seeds=1, seeds=1, points=48), 3.8, 2.8),
)
# A problem of one row, such as Rosenbrock's, has no noise to average, but a far deeper threshold.
NO_NOISE = Rung(Terms(5000, studies=12, trials=320, tuning_seeds=1, seeds=1, points=300), 1, 4)


def newton_update(problem: Problem) -> float:
    """Its work."""
    extra = len(problem.y) * problem.costs.hessian + solve_cost(problem.size)
    return 1 + extra / problem.gradient_cost


def state_work(problem: Problem) -> float:
    """Of an L-BFGS update, beside its gradient. It matters where weights outnumber entries."""
    return LBFGS_STATE * problem.size / problem.gradient_cost


def _room(work: float) -> int:
    """A round budget whose deadline comes after this work."""
    return 10 * math.ceil(work / DEADLINE / 10)


def least_budget(task: Task, conditions: Conditions) -> int:
    """Room for some updates of L-BFGS. Where Newton's are dear, for as many as it needs."""
    problem, l2 = task.problem, conditions.l2
    work = UPDATES * (1 + state_work(problem))
    if (problem.lacks("hessian") or newton_update(problem) > UPDATES) and task.optimum(
        l2
    ).confirmed:
        needed = work_to_arrive(problem, l2, task.threshold(conditions.threshold, l2))
        work = max(work, TO_SPARE * (needed or 0))
    return _room(work)


def choose_terms(
    problem: Problem, racers: Sequence[Optimizer], racing: Racing, least: int
) -> Terms:
    """The fullest terms that there is time for, but for those that are given."""
    check_start(problem, racing.init)
    for rung in _offers(problem, least):
        if rung.terms.final_work <= work_within(problem, racers, rung.final_seconds, PYTHON_FINALS):
            break
    offer = rung.terms
    given: dict[str, Any] = racing.changes()
    terms = replace(offer, **{key: given[key] for key in vars(offer) if key in given})
    if racing.trials is None and racing.tuning_work is None:
        in_all = work_within(problem, racers, rung.tuning_seconds, PYTHON_TUNING)
        work = max(in_all / offer.studies, offer.run_work, FEWEST_RUNS * least)
        terms = replace(terms, tuning_work=float(f"{work * terms.budget / offer.budget:.2g}"))
    runs = terms.studies * (terms.trials + terms.tuning_seeds + 2 * terms.seeds)
    if runs * terms.budget * len(problem.y) > 16 * MOST_UPDATES:
        raise InputError("That race is too long. Lower budget, studies, trials or seeds.")
    finals = 2 * len(racers) * terms.studies * terms.seeds
    kept = finals * (POINT_BYTES * terms.points + WEIGHT_BYTES * problem.size)
    require_memory(kept, "The race", "Lower seeds or studies.")
    return terms


def _offers(problem: Problem, least: int) -> Iterator[Rung]:
    """Ever cheaper terms. Room for a few Newton updates is the last thing to go."""
    if len(problem.y) == 1:
        yield NO_NOISE
    last = LADDER[-1]
    newton = 0 if problem.lacks("hessian") else _room(NEWTON_UPDATES * newton_update(problem))
    room = max(least, newton)
    budgets = [(rung, max(rung.terms.budget, room)) for rung in LADDER]
    budgets += [(last, less) for less in range(room, least - 1, -10)]
    for rung, budget in budgets:
        yield rung._replace(terms=replace(rung.terms, budget=budget))
