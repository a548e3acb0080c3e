"""Running jobs on this machine's cores or on a cluster, and never the same job twice."""

import contextlib
import logging
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gradrace.compile.cache import ENGINE, digest
from gradrace.core.threads import single_threaded_blas
from gradrace.files import replacing
from gradrace.runs.task import Task
from gradrace.runs.workers import R, Threads, Work, Workers

Progress = Callable[[str, int, int], None]  # what is being done, how much is, and of how much
Result = TypeVar("Result", bound=NamedTuple)
log = logging.getLogger("gradrace")


class Reduction(Protocol):
    """Turns a work's result into what is kept of it, on this machine."""

    @property
    def key(self) -> object: ...

    def __call__(self, work: Any, result: Any, /) -> Any: ...


@dataclass
class Runner:
    task: Task
    workers: Workers
    chunks: Path | None = None  # where finished jobs are kept
    progress: Progress | None = None
    reused: int = 0  # runs

    def __post_init__(self) -> None:
        self._kept = set(self.chunks.glob("*.npz")) if self.chunks else set()

    def run(
        self, works: Iterable[Work[R]], label: str, total: int, reduce: Reduction | None = None
    ) -> Iterator[R]:
        """Each one's result, in order. Only a few are in memory at a time."""
        done, ahead = 0, 4 * self.workers.count()
        waiting, pending = iter(works), deque[tuple[int, Callable[[], R]]]()
        while True:
            if self.progress:
                self.progress(label, done, total)
            while len(pending) < ahead and (work := next(waiting, None)):
                pending.append((len(work), self._start(work, reduce)))
            if not pending:
                return
            runs, result = pending.popleft()
            yield result()
            done += runs

    def _start(self, work: Work[R], reduce: Reduction | None) -> Callable[[], R]:
        if not self.chunks:
            return self._submit(work, reduce)
        data = self.task.identity["sha256"], self.task.identity["model"]
        path = self.chunks / f"{digest(ENGINE, data, work.key, reduce and reduce.key)}.npz"
        if path in self._kept and (kept := _read(path, work.result)):
            self.reused += len(work)
            return lambda: kept
        result = self._submit(work, reduce)
        return lambda: _write(path, result())

    def _submit(self, work: Work[R], reduce: Reduction | None) -> Callable[[], R]:
        result = self.workers.submit(work)
        return (lambda: reduce(work, result())) if reduce else result


@contextlib.contextmanager
def running(
    task: Task, cluster: Any = None, chunks: Path | None = None, progress: Progress | None = None
) -> Iterator[Runner]:
    workers: contextlib.AbstractContextManager[Workers]
    if cluster is None:
        workers = contextlib.closing(Threads(task.problem))
    else:
        from gradrace.runs.cluster import connect  # Dask is optional, and slow to import

        workers = connect(cluster, task.problem)
    with single_threaded_blas(), workers as started:
        yield (runner := Runner(task, started, chunks, progress))
    if runner.reused:
        log.warning("Reused %d runs that had finished earlier.", runner.reused)


def _read(path: Path, kind: Callable[..., R]) -> R | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return kind(**arrays)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
        return None  # missing or damaged: train it


def _write(path: Path, result: Result) -> Result:
    with replacing(path) as partial:
        np.savez(partial, **result._asdict())
    return result
