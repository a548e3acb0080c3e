"""Running jobs on this machine's cores or on a cluster, and never the same job twice."""

import contextlib
import logging
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gradrace.core.arrays import Integers
from gradrace.core.cache import ENGINE, digest
from gradrace.core.fingerprint import ingredients
from gradrace.core.job import Job, prepare, single_threaded_blas
from gradrace.core.loop import Trace
from gradrace.core.problem import Problem
from gradrace.core.threads import cores
from gradrace.files import replacing
from gradrace.study.task import Task
from gradrace.study.tryout import run_plainly

Progress = Callable[[str, int, int], None]  # what is being done, how much is, and of how much
log = logging.getLogger("gradrace")


class Workers(Protocol):
    def submit(self, job: Job) -> Callable[[], Trace]:
        """Start the job. Calling the result waits for it."""

    def count(self) -> int: ...


class Threads:
    """Compiled code runs beside the main thread, which stays free to answer Ctrl-C."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.halt = problem, np.zeros(1, np.int64)
        self.pool = ThreadPoolExecutor(cores())

    def submit(self, job: Job) -> Callable[[], Trace]:
        return self.pool.submit(trainer(self.problem, job, self.halt)).result

    def count(self) -> int:
        return cores()

    def close(self) -> None:
        self.halt[0] = 1
        self.pool.shutdown(wait=False, cancel_futures=True)


def trainer(problem: Problem, job: Job, halt: Integers) -> Callable[[], Trace]:
    run = prepare(problem, job, halt)

    def train() -> Trace:
        try:
            with np.errstate(all="ignore"):
                return run()
        except Exception:
            if job.step.checked:
                run_plainly(problem, job)  # fails again, and names the user's line
            raise

    return train


def run_one(problem: Problem, job: Job, brief: bool) -> Trace:
    """A brief job stays in the caller's thread, since waking another would be much of its time."""
    with single_threaded_blas(), contextlib.closing(Threads(problem)) as threads:
        return (trainer(problem, job, threads.halt) if brief else threads.submit(job))()


@dataclass
class Runner:
    task: Task
    workers: Workers
    chunks: Path | None = None  # where finished jobs are kept
    progress: Progress | None = None
    reused: int = 0  # runs

    def __post_init__(self) -> None:
        self._kept = set(self.chunks.glob("*.npz")) if self.chunks else set()

    def run(self, jobs: Iterable[Job], label: str, total: int) -> Iterator[tuple[Job, Trace]]:
        """Each job with its trace, in order. Only a few jobs are in memory at a time."""
        done, ahead = 0, 4 * self.workers.count()
        waiting, pending = iter(jobs), deque[tuple[Job, Callable[[], Trace]]]()
        while True:
            if self.progress:
                self.progress(label, done, total)
            while len(pending) < ahead and (job := next(waiting, None)):
                pending.append((job, self._start(job)))
            if not pending:
                return
            job, result = pending.popleft()
            yield job, result()
            done += len(job.runs.seeds)

    def _start(self, job: Job) -> Callable[[], Trace]:
        path = self.chunks / f"{self._key(job)}.npz" if self.chunks else None
        if path and path in self._kept and (kept := _read(path)):
            self.reused += len(job.runs.seeds)
            return lambda: kept
        result = self.workers.submit(job)
        return (lambda: _write(path, result())) if path else result

    def _key(self, job: Job) -> str:
        settings = [getattr(job, field.name) for field in fields(job) if field.name != "step"]
        data = self.task.identity["sha256"], self.task.identity["hidden"]
        return digest(ENGINE, data, job.step.fingerprint, *ingredients(settings, set()))


@contextlib.contextmanager
def running(
    task: Task, cluster: Any = None, chunks: Path | None = None, progress: Progress | None = None
) -> Iterator[Runner]:
    workers: contextlib.AbstractContextManager[Workers]
    if cluster is None:
        workers = contextlib.closing(Threads(task.problem))
    else:
        from gradrace.study.cluster import connect  # Dask is optional, and slow to import

        workers = connect(cluster, task.problem)
    with single_threaded_blas(), workers as started:
        yield (runner := Runner(task, started, chunks, progress))
    if runner.reused:
        log.warning("Reused %d runs that had finished earlier.", runner.reused)


def _read(path: Path) -> Trace | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return Trace(**arrays)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
        return None  # missing or damaged: train it


def _write(path: Path, trace: Trace) -> Trace:
    with replacing(path) as partial:
        np.savez(partial, **trace._asdict())
    return trace
