"""A kernel on large data, shared among the cores.

The rows are cut by their number alone and summed in order, so the number of cores cannot change
a result. Python's threads do the work: Numba's own abort after a fork or on concurrent calls.
"""

import functools
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from itertools import chain
from typing import TypeVar

import numba
import numpy as np
from numba import types
from threadpoolctl import ThreadpoolController

from gradrace.compile.jit import FLOAT, INT, Entry, call, compiled
from gradrace.core import kernel
from gradrace.core.arrays import Matrix, Rows, Vector, aligned
from gradrace.core.data import Data
from gradrace.core.work import LARGE

MOST_PARTS = 16
PER_SUM = 1000  # operations that a part should do for each number that it hands back
ARGUMENTS = types.Tuple(kernel.SIGNATURE.args)
Arguments = tuple[Data, Rows, Vector, Vector, Vector, Vector, Matrix, bool]
T = TypeVar("T")
_summing: list[None] = []  # one for each thread in `_sum_parts`


def cores() -> int:
    """The cores that this process may use. NUMBA_NUM_THREADS overrides it."""
    return int(numba.config.NUMBA_NUM_THREADS)


def result_of(future: Future[T]) -> T:
    """Wait in short spells, because on Windows Ctrl-C does not end a wait."""
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()


class _BlasLimit:
    """The limit is the whole process's: the first caller in sets it, and the last out lifts it."""

    def __init__(self) -> None:
        self.callers, self.lock, self.limit = 0, threading.Lock(), ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self.callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.limit.close()


_blas_limit = _BlasLimit()


def single_threaded_blas() -> AbstractContextManager[None]:
    """BLAS's threads would compete with ours, and their number changes its sums."""
    return _blas_limit


def shared_among_cores() -> Entry:
    """An entry that takes the address of a kernel, the call's operations, and its arguments."""
    return compiled(_share, FLOAT(INT, FLOAT, ARGUMENTS), nogil=False)


def _share(address: int, operations: float, arguments: Arguments) -> float:
    with numba.objmode(loss="float64"):
        loss = _sum_parts(address, operations, arguments)
    return loss  # noqa: RET504 (Numba cannot return from inside the block)


def _sum_parts(address: int, operations: float, arguments: Arguments) -> float:
    data, rows, scratch, w, v, g, H, with_loss = arguments
    run = compiled(_call_at, FLOAT(INT, ARGUMENTS), _nrt=False)
    # Each part has a gradient and a Hessian of its own, so many weights get fewer parts.
    most = min(MOST_PARTS, 2 * operations // LARGE, operations // (PER_SUM * (w.size + H.size)))
    parts = np.array_split(rows, min(len(rows), 2 ** int(np.log2(max(2, most)))))

    def add(rows: Rows, g: Vector, H: Matrix) -> float:
        return float(run(address, (data, rows, aligned(scratch.size), w, v, g, H, with_loss)))

    def apart(rows: Rows) -> tuple[float, Vector, Matrix]:
        g_part, H_part = np.zeros(g.shape), np.zeros(H.shape)
        return add(rows, g_part, H_part), g_part, H_part

    # This thread is awake already, so it takes a part if each can have a core. It takes them all
    # if other jobs have the other cores.
    free = cores() // (1 + len(_summing))
    kept = len(parts) if free <= 1 else int(len(parts) <= free)
    others = _pool(os.getpid()).map(apart, parts[kept:])
    _summing.append(None)
    try:
        total = sum(add(part, g, H) for part in parts[: min(1, kept)])
        for loss, g_part, H_part in chain(map(apart, parts[1:kept]), others):
            total += loss
            g += g_part
            H += H_part
    finally:
        _summing.pop()
    return total


def _call_at(address: Entry, arguments: tuple[object, ...]) -> float:
    return call(address, arguments)


@functools.cache
def _pool(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
