"""Runs of a tiny model side by side, as one run with all of their weights.

A layer of five units cannot fill a vector register, but the same weight of many runs can. A rule
that treats each weight alone does not notice, so each run gets the numbers that it would alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gradrace.core.arrays import Integers, Vector, aligned
from gradrace.core.blocks import Shape
from gradrace.core.kernel import Kernel
from gradrace.core.loop import Trace
from gradrace.core.objective import Objective
from gradrace.core.problem import Problem
from gradrace.core.work import LARGE, RowCosts
from gradrace.runs.job import Job, starting_weights

LANES = 32
MOST_WEIGHTS = 300  # of one run, so that a stack stays in the cache
LEAST_UPDATES = 2000  # of one run. Fewer would not repay compiling another kernel


def can_stack(problem: Problem, job: Job) -> bool:
    """Whether the job's runs share their batches, and nothing sums over all of the weights."""
    is_tiny = problem.size <= MOST_WEIGHTS and LANES * problem.gradient_cost < LARGE
    return bool(
        is_tiny
        and problem.kernel.stacked
        and job.checkpoints[-1] >= LEAST_UPDATES
        and (job.sampling == "ordered" or job.runs.batch_sizes[0] >= len(problem.y))
        and not (job.l2 or job.clip or job.stop_below > -math.inf)
        and job.compiled
        and all(variable.kind == "vector" for variable in job.step.state.values())
        and job.step.fused()
    )


@dataclass(frozen=True, eq=False)
class Stack(Job):
    """Up to LANES runs. If they are few, or differ in more than the seed, they go one by one."""

    def prepare(self, problem: Problem, halt: Integers) -> Callable[[], Trace]:
        count, settings = len(self), self.runs.settings
        if count < LANES // 4 or (settings != settings[0]).any():
            return super().prepare(problem, halt)
        starts = np.resize(starting_weights(problem, self), (LANES, problem.size))
        wide = Wide.of(problem, len(self.checkpoints))
        train = replace(self.only(0), init=tuple(starts.T.ravel())).prepare(wide, halt)

        def run() -> Trace:
            whole = train()
            if not math.isfinite(whole.loss[0, -1]):  # one run has ended them all
                return Job.prepare(self, problem, halt)()
            losses = wide.scratch[wide.kernel.scratch :].reshape(-1, LANES) / len(problem.y)
            w, path = whole.w.reshape(-1, LANES), whole.path.reshape(-1, problem.size, LANES)
            return Trace._make(np.repeat(column, count, axis=0) for column in whole)._replace(
                w=w.T[:count].copy(),
                path=path.transpose(2, 0, 1)[:count].copy(),
                loss=losses.T[:count].copy(),
            )

        return run


@dataclass(frozen=True, eq=False)
class Wide(Problem):
    """The problem of a stack. Its loss is the sum of the runs'."""

    stacked: Kernel
    one: Problem
    scratch: Vector

    @classmethod
    def of(cls, one: Problem, scorings: int) -> "Wide":
        assert one.kernel.stacked
        kernel = one.kernel.stacked(LANES)
        scratch = aligned(kernel.scratch + scorings * LANES)
        scratch[:] = 0
        return cls(one.X, one.y, kernel, one, scratch)

    @property
    def shapes(self) -> list[Shape]:
        return [(self.one.size, LANES)]

    @property
    def kernel(self) -> Kernel:
        return self.stacked

    @property
    def costs(self) -> RowCosts:
        return RowCosts(*(LANES * cost for cost in self.one.costs))

    def objective(self, l2: float = 0.0, solves: bool = False) -> Objective:
        return super().objective()._replace(scratch=self.scratch)
