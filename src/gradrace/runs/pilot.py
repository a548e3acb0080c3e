"""The best known loss of a problem whose optimum is not computed. It works for any model.

The pilot's rules, settings and seeds are fixed here, and it is spent by counted work. So its result
depends on the problem alone: not on who races, on `seed`, on `conf/` or on the machine's speed.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.problem import Problem
from gradrace.core.threads import cores, result_of, single_threaded_blas
from gradrace.optimizers import rules
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.grid import make_job
from gradrace.runs.job import Job
from gradrace.settings.keys import Conditions

BUDGET = 500  # work for each run, in full gradients, as in a race on small data
LEAST_BUDGET = 10
STARTS = 3
OPERATIONS = 1e10  # for the whole pilot. Larger problems get fewer starts, then a smaller budget
FIRST_SEED = 2**31  # far from the seeds that users choose


def _adam(alpha: float, batch_size: int | str) -> Optimizer:
    settings = {"alpha": alpha, "beta": 0.9, "beta2": 0.999, "eps": 1e-8}
    return Optimizer("adam", rules.adam, settings | {"batch_size": batch_size})


def _momentum(alpha: float, batch_size: int | str) -> Optimizer:
    return Optimizer("sgd", rules.descent, {"alpha": alpha, "beta": 0.9, "batch_size": batch_size})


PILOTS = (
    _adam(alpha=0.001, batch_size=32),
    _adam(alpha=0.01, batch_size=32),
    _adam(alpha=0.1, batch_size="full"),
    _momentum(alpha=0.1, batch_size=32),
    _momentum(alpha=1.0, batch_size="full"),
    Optimizer("lbfgs", rules.lbfgs, {"alpha": 1.0, "memory": 10, "batch_size": "full"}),
)


def best_known_loss(problem: Problem, l2: float) -> float:
    """The median final loss of the best setting. The luckiest run would be out of others' reach."""
    halt = np.zeros(1, np.int64)
    runs = [job.prepare(problem, halt) for job in _jobs(problem, l2)]
    with single_threaded_blas(), ThreadPoolExecutor(cores()) as pool:
        try:
            traces = [result_of(future) for future in list(map(pool.submit, runs))]
        finally:
            halt[0] = 1  # so that Ctrl-C need not wait
    return min(problem.trivial_loss(l2), *(_median(trace.loss[:, -1]) for trace in traces))


def _jobs(problem: Problem, l2: float) -> list[Job]:
    work = OPERATIONS / problem.gradient_cost / len(PILOTS)
    starts = int(np.clip(work // BUDGET, 1, STARTS))
    budget = np.clip(work // starts, LEAST_BUDGET, BUDGET)
    seeds = FIRST_SEED + np.arange(starts)
    jobs = (make_job(pilot, Conditions(l2=l2), np.array([budget]), seeds) for pilot in PILOTS)
    return [replace(job, by_work=True) for job in jobs]


def _median(losses: Vector) -> float:
    return float(np.median(np.where(np.isfinite(losses), losses, np.inf)))
