"""Runs of one rule on one problem, in one call of the loop."""

import functools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import typeof, types
from threadpoolctl import ThreadpoolController

from gradrace.core.arrays import Integers, Vector
from gradrace.core.jit import INT, Entry, compile_entry
from gradrace.core.loop import SCHEDULES, Course, Runs, Space, Trace, loop
from gradrace.core.objective import COUNTERS, OBJECTIVE
from gradrace.core.problem import Problem
from gradrace.core.sampling import new_sampler
from gradrace.core.step import Step

_loop: list[Entry] = []
_one_at_a_time = threading.Lock()


@dataclass(frozen=True, eq=False)
class Job:
    step: Step
    runs: Runs
    marks: Vector
    by_work: bool = False
    scored: bool = True
    compiled: bool = True
    stop_below: float = -math.inf
    init: str | tuple[float, ...] = "normal"
    sampling: str = "shuffle"
    schedule: str = "constant"
    l2: float = 0.0
    memory: int = 1


def prepare(problem: Problem, job: Job, halt: Integers) -> Callable[[], Trace]:
    """Compile and allocate. Calling the result trains, and does nothing else."""
    f = problem.objective(job.l2, job.step.needs_solver)
    state = job.step.new_state(problem.size, job.memory)
    held = job.step.held(problem.size, job.memory)
    schedule = SCHEDULES.index(job.schedule)
    course = Course(job.marks, job.by_work, job.scored, job.stop_below, schedule, held, halt)
    space = Space(state, state.copy(), job.runs.settings[0].copy(), f.counts.copy())
    sizes = job.runs.batch_sizes
    most = int(sizes[sizes < len(problem.y)].max(initial=0))
    trace = _new_trace(problem, job)
    arguments = (course, job.runs, trace, space, new_sampler(job.sampling, problem.X.shape, most))
    if job.compiled and not _loop:
        signature = types.void(INT, OBJECTIVE, *map(typeof, arguments))
        _loop.append(compile_entry(loop, signature, _nrt=False))
    train, step = (_loop[0], job.step.compiled()) if job.compiled else (_plain, job.step.plain())

    def run() -> Trace:
        train(step, f, *arguments)
        return trace

    return run


def _plain(*arguments: Any) -> None:
    """The loop, uncompiled. It seeds NumPy's global generator, which is put back afterwards."""
    with _one_at_a_time:
        users_state = np.random.get_state()  # noqa: NPY002
        try:
            loop(*arguments)
        finally:
            np.random.set_state(users_state)  # noqa: NPY002


def _new_trace(problem: Problem, job: Job) -> Trace:
    seeds, which = np.unique(job.runs.seeds, return_inverse=True)
    starts = [problem.start(job.init, s) if isinstance(job.init, str) else job.init for s in seeds]
    loss, updates, work = np.full((3, len(which), len(job.marks)), np.nan)
    counts, points = np.zeros((len(which), len(COUNTERS))), np.zeros(len(which), np.int64)
    return Trace(np.array(starts, np.float64)[which], loss, updates, work, counts, points)


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController()


def single_threaded_blas() -> Any:
    """A context. BLAS's threads would compete with ours, and their number changes its sums."""
    return _libraries().limit(limits=1, user_api="blas")
