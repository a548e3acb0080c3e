"""A second process for a command's drawing, since Matplotlib keeps Python's threads to one core.

It loads its libraries while the command loads its own and trains.
"""

import contextlib
import gc
import importlib
import multiprocessing
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pickle import PickleBuffer
from typing import TypeVar, cast

import cloudpickle

T = TypeVar("T")
MOST_BYTES = 2**27  # of results that it gets a copy of
_ready: list[Connection] = []


def prepare(module: str) -> None:
    """Start the process, which imports `module` and waits for one call. It ends with this one."""
    if "matplotlib" not in sys.modules:  # or this is no fresh command, and has nothing to gain
        context = multiprocessing.get_context("spawn")  # a fork is not safe beside threads
        ours, theirs = context.Pipe()
        context.Process(target=_serve, args=(theirs, module), daemon=True).start()
        theirs.close()
        _ready.append(ours)


def start(draw: Callable[[], T]) -> Callable[[], T]:
    """Calling the result waits for `draw`. If no process did it, it is done then, and here."""
    if not _ready or _bytes_in(draw) > MOST_BYTES:
        return draw
    pipe = _ready.pop()
    with contextlib.suppress(OSError):
        pipe.send_bytes(cloudpickle.dumps(draw))  # charts hold closures

    def finish() -> T:
        with contextlib.suppress(EOFError, OSError):
            return cast(T, pipe.recv())
        return draw()

    return finish


def _bytes_in(draw: Callable[[], object]) -> int:
    """Of its arrays, which are counted without being copied."""
    arrays: list[PickleBuffer] = []
    cloudpickle.dumps(draw, protocol=5, buffer_callback=arrays.append)
    return sum(array.raw().nbytes for array in arrays)


def _serve(pipe: Connection, module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command answers Ctrl-C
    gc.disable()  # scanning what the imports make would be slow, and its life is short
    importlib.import_module(module)
    with contextlib.suppress(Exception):  # the command has ended, or will meet the error itself
        draw = pipe.recv()
        pipe.send_bytes(cloudpickle.dumps(draw()))
