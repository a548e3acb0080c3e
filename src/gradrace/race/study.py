"""A study's tuning as one piece of work, for a thread or a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from gradrace.compile.cache import digest
from gradrace.core.arrays import Integers
from gradrace.core.problem import Problem
from gradrace.race.scoring import Goal
from gradrace.race.space import SearchSpace
from gradrace.race.terms import NEWTON_UPDATES, Terms, newton_update, state_work
from gradrace.race.trials import TrialRunner, Trials
from gradrace.race.tuning import tune
from gradrace.runs.job import Job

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
        runner = TrialRunner(self.job, self.terms, self.goal, problem, halt)
        return partial(tune, self.space, self.terms, self.job.runs.seeds, runner, least)
