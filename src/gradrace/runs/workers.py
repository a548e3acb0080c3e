"""What can be run, and this machine's threads, which run it."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from gradrace.core.arrays import Integers
from gradrace.core.loop import Trace, new_halt
from gradrace.core.problem import Problem
from gradrace.core.threads import cores, result_of, single_threaded_blas
from gradrace.runs.job import Job
from gradrace.runs.tryout import run_plainly

R = TypeVar("R", bound=NamedTuple, covariant=True)


class Work(Protocol[R]):
    """A job, or a study's tuning. Its result is a named tuple of arrays. Its length is in runs."""

    @property
    def key(self) -> str: ...

    @property
    def result(self) -> Callable[..., R]: ...

    def __len__(self) -> int: ...

    def prepare(self, problem: Problem, halt: Integers) -> Callable[[], R]: ...


class Workers(Protocol):
    def submit(self, work: Work[R]) -> Callable[[], R]:
        """Start the work. Calling the result waits for it."""

    def count(self) -> int: ...


class Threads:
    """Compiled code runs beside the main thread, which stays free to answer Ctrl-C."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.halt = problem, new_halt()
        self.pool = ThreadPoolExecutor(cores())

    def submit(self, work: Work[R]) -> Callable[[], R]:
        future = self.pool.submit(trainer(self.problem, work, self.halt))
        return lambda: result_of(future)

    def count(self) -> int:
        return cores()

    def close(self) -> None:
        self.halt[0] = 1
        self.pool.shutdown(wait=False, cancel_futures=True)


def trainer(problem: Problem, work: Work[R], halt: Integers) -> Callable[[], R]:
    run = work.prepare(problem, halt)

    def train() -> R:
        try:
            with np.errstate(all="ignore"):
                return run()
        except Exception:
            if isinstance(work, Job) and work.step.checked:
                run_plainly(problem, work)  # fails again, and names the user's line
            raise

    return train


def run_one(problem: Problem, job: Job, brief: bool) -> Trace:
    """A brief job stays in the caller's thread, since waking another would be much of its time."""
    with single_threaded_blas(), contextlib.closing(Threads(problem)) as threads:
        return (trainer(problem, job, threads.halt) if brief else threads.submit(job))()
