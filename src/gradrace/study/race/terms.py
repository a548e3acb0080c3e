"""The terms of a race, which are the same for every racer, and what it is to arrive."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.loop import Trace
from gradrace.core.objective import gradient_cost, hessian_cost, solve_cost
from gradrace.core.problem import Problem
from gradrace.errors import InputError, require_memory, unknown
from gradrace.study.grid import MOST_UPDATES, check_start
from gradrace.study.keys import DEFAULTS, check

COUNTS = ("budget", "trials", "tuning_seeds", "seeds")
TUNED = ("alpha", "beta", "batch_size")
SHARED = ("init", "sampling", "schedule", "l2", "threshold", "seed")
DEADLINE = 0.8  # of the budget. The rest of it shows that a run stays below the threshold.
ALLOWANCE = 12.0  # estimated core-seconds for each racer
NEWTON_UPDATES = 5


@dataclass(frozen=True)
class Terms:
    budget: float
    trials: int
    tuning_seeds: int
    seeds: int
    points: int  # in the grid of work

    def marks(self) -> Vector:
        """The grid of work: 0, equal ratios up to the deadline, then equal steps."""
        deadline = DEADLINE * self.budget
        early = np.geomspace(self.budget / 5000, deadline, self.points)
        return np.concatenate([[0], early, np.linspace(deadline, self.budget, 17)[1:]])

    @property
    def grid_ratio(self) -> float:
        """Between neighbours, a shade high. A run arrived at most this much before its mark."""
        marks = self.marks()
        return float(marks[2] / marks[1] * (1 + 1e-9))

    @property
    def runs(self) -> int:
        """For each racer."""
        return self.trials * self.tuning_seeds + 2 * self.seeds

    def seconds_a_run(self, problem: Problem) -> float:
        """A rough estimate. It uses no clock, so that every machine chooses the same terms."""
        n, d = len(problem.y), problem.size
        return 1e-9 * n * (self.budget * (20 + 0.9 * d) + self.points * (3 + 0.4 * d))

    def describe(self) -> str:
        return (
            f"Each optimizer gets {self.trials} tuning trials on {_seeds(self.tuning_seeds)}, "
            f"then runs on {_seeds(self.seeds, 'fresh ')}, with a budget of {self.budget:g} work."
        )


LADDER = (
    Terms(500, 32, 9, 32, 300),
    Terms(300, 32, 5, 16, 200),
    Terms(200, 24, 3, 12, 128),
    Terms(100, 20, 1, 8, 96),
    Terms(50, 12, 1, 6, 64),
    Terms(30, 10, 1, 5, 48),
)


def arrival(trace: Trace, marks: Vector, threshold: float) -> tuple[Vector, Vector]:
    """The work and the updates from which each run stays at or below the threshold."""
    stays = np.logical_and.accumulate(trace.loss[:, ::-1] <= threshold, axis=1)[:, ::-1]
    first = stays.argmax(axis=1)
    arrived = stays[:, -1] & (marks[first] <= DEADLINE * marks[-1])
    updates = trace.updates[np.arange(len(first)), first]
    return np.where(arrived, marks[first], np.inf), np.where(arrived, updates, np.inf)


def _seeds(count: int, kind: str = "") -> str:
    return f"{count} {kind}seed{'s' * (count != 1)}"


def settle(problem: Problem, keys: Mapping[str, Any]) -> tuple[Terms, dict[str, Any]]:
    """The fullest terms that suit the data's size, and the settings that all runs share."""
    for key in keys:
        if key in TUNED:
            raise InputError(f"A race tunes {key} itself. To try values of your own, run a sweep.")
        if key == "steps":
            raise InputError("A race has a budget of work, not of steps. Set budget=500, say.")
        if key not in (*COUNTS, *SHARED):
            raise unknown("key for a race", key, (*COUNTS, *SHARED))
    given = {key: check(key, value) for key, value in keys.items() if value is not None}
    shared = {key: given.get(key, DEFAULTS[key]) for key in SHARED}
    check_start(problem, shared["init"])
    for offer in _offers(problem):
        terms = replace(offer, **{key: given[key] for key in COUNTS if key in given})
        if terms.runs * terms.seconds_a_run(problem) <= ALLOWANCE:
            break
    if terms.runs * terms.budget * len(problem.y) > 16 * MOST_UPDATES:
        raise InputError("That race is too long. Lower budget, trials or seeds.")
    require_memory(2000.0 * terms.seeds * (terms.points + problem.size), "The race", "Lower seeds.")
    return terms, shared


def _offers(problem: Problem) -> Iterator[Terms]:
    """Ever cheaper terms. Room for a few Newton updates is the last thing to go."""
    n, d, last = len(problem.y), problem.size, LADDER[-1]
    update = 1 + (hessian_cost(n, d) + solve_cost(d)) / gradient_cost(n, d)
    room = 10 * math.ceil(NEWTON_UPDATES * update / DEADLINE / 10)
    yield from (replace(rung, budget=max(rung.budget, room)) for rung in LADDER)
    yield from (replace(last, budget=less) for less in range(room, int(last.budget) - 1, -10))
