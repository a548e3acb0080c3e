"""The best known loss of a problem whose optimum is not computed. It works for any model.

The pilot's rules, settings and seeds are fixed here, and it is spent by counted work. So its result
depends on the problem alone: not on who races, on `seed`, on `conf/` or on the machine's speed.
"""

import contextlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.problem import Problem
from gradrace.core.threads import single_threaded_blas
from gradrace.optimizers import rules
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.grid import make_job
from gradrace.runs.job import Job
from gradrace.runs.scale import Scale, rescaled
from gradrace.runs.speed import python_seconds_per_work
from gradrace.runs.workers import Threads, run_one
from gradrace.settings.keys import Conditions

BUDGET = 500  # work for each run, in full gradients, as in a race on small data
LEAST_BUDGET = 10
STARTS = 3
OPERATIONS = 1e10  # for the whole pilot. Larger problems get fewer starts, then a smaller budget
PYTHON_SECONDS = 8  # the same for an uncompiled model, by an estimate that reads no clock
SOON = 100  # updates
FIRST_SEED = 2**31  # far from the seeds that users choose


def _adam(alpha: float, batch_size: int | str) -> Optimizer:
    settings = {"alpha": alpha, "beta": 0.9, "beta2": 0.999, "eps": 1e-8}
    return Optimizer("adam", rules.adam, settings | {"batch_size": batch_size})


def _momentum(alpha: float, batch_size: int | str) -> Optimizer:
    return Optimizer("sgd", rules.descent, {"alpha": alpha, "beta": 0.9, "batch_size": batch_size})


LBFGS = Optimizer("lbfgs", rules.lbfgs, {"alpha": 1.0, "memory": 10, "batch_size": "full"})
PILOTS = (
    _adam(alpha=0.001, batch_size=32),
    _adam(alpha=0.01, batch_size=32),
    _adam(alpha=0.1, batch_size="full"),
    _momentum(alpha=0.1, batch_size=32),
    _momentum(alpha=1.0, batch_size="full"),
    LBFGS,
)


class Pilot(NamedTuple):
    """Each setting counts by its median final loss. The luckiest run would be out of reach."""

    best: float
    usual: float  # what most settings reached


def run_pilot(problem: Problem, l2: float) -> Pilot:
    with single_threaded_blas(), contextlib.closing(Threads(problem)) as threads:
        started = [threads.submit(job) for job in _jobs(problem, l2)]
        traces = [wait() for wait in started]
    losses = sorted(_median(trace.loss[:, -1]) for trace in traces)
    return Pilot(min(losses[0], problem.trivial_loss(l2)), losses[len(losses) // 2])


def work_to_arrive(problem: Problem, l2: float, threshold: float) -> float | None:
    """Of untuned L-BFGS, if it gets there soon. It shows how hard a convex problem is."""
    updates, seeds = np.arange(SOON + 1.0), np.array([FIRST_SEED])
    job = make_job(rescaled(LBFGS, Scale.of(problem, l2)), Conditions(l2=l2), updates, seeds)
    trace = run_one(problem, replace(job, stop_below=threshold), brief=False)
    last = trace.points[0] - 1
    return float(trace.work[0, last]) if trace.loss[0, last] <= threshold else None


def _jobs(problem: Problem, l2: float) -> list[Job]:
    work = OPERATIONS / problem.gradient_cost / len(PILOTS)
    if python_pace := python_seconds_per_work(problem, PILOTS):
        work = min(work, PYTHON_SECONDS / python_pace)
    starts = int(np.clip(work // BUDGET, 1, STARTS))
    budget = np.clip(work // starts, LEAST_BUDGET, BUDGET)
    seeds = FIRST_SEED + np.arange(starts)
    scale = Scale.of(problem, l2)
    pilots = (rescaled(pilot, scale) for pilot in PILOTS)
    jobs = (make_job(pilot, Conditions(l2=l2), np.array([budget]), seeds) for pilot in pilots)
    return [replace(job, by_work=True) for job in jobs]


def _median(losses: Vector) -> float:
    return float(np.median(np.where(np.isfinite(losses), losses, np.inf)))
