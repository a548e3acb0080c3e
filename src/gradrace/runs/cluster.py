"""Jobs on a Dask cluster."""

import contextlib
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from gradrace.compile.cache import ENGINE, digest, hash_files
from gradrace.core.loop import new_halt
from gradrace.core.problem import Problem
from gradrace.core.threads import cores, single_threaded_blas
from gradrace.errors import InputError
from gradrace.optimizers import rules
from gradrace.runs.workers import R, Work, trainer

try:
    import distributed
    from distributed.comm import CommClosedError
except ImportError as error:
    raise InputError('cluster needs the Dask extra: pip install ".[dask]" in a clone.') from error

CODE = digest(ENGINE, hash_files(Path(rules.__file__).parent.glob("*.py")))
CONNECT_SECONDS = 5
LACKS_CODE = "lacks gradrace, or has another version of it, NumPy or Numba. Install these there."
RESUME = "To go on, mend the cluster and run it again with the same out."
log = logging.getLogger("gradrace")


class ProblemPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """It goes once to each worker, also to one that joins or restarts later."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem.on(problem.X, problem.y)  # without what it has cached
        self.halt = new_halt()

    def setup(self, worker: Any) -> None:
        self.halt = self.halt.copy()  # arrays arrive read-only
        self.held = contextlib.ExitStack()
        self.held.enter_context(single_threaded_blas())

    def teardown(self, worker: Any) -> None:
        self.halt[0] = 1
        self.held.close()


class Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self.client, self.name = client, name

    def submit(self, work: Work[R]) -> Callable[[], R]:
        with _explained(self.client):
            future = self.client.submit(_train, self.name, CODE, work, pure=False)
        return lambda: self._result(future)

    def count(self) -> int:
        with _explained(self.client):
            return max(cores(), sum(self.client.nthreads().values()))

    def _result(self, future: Any) -> Any:
        with _explained(self.client):
            while not future.done():  # in short spells, as in threads.result_of
                with contextlib.suppress(TimeoutError):
                    future.exception(timeout=0.5)
            return future.result()


@contextlib.contextmanager
def connect(address: Any, problem: Problem) -> Iterator[Cluster]:
    name = f"gradrace-{uuid.uuid4().hex}"
    with _client(str(address)) as client:
        with _explained(client):
            _wait_for_a_worker(client)
            _require_gradrace("The scheduler", client.run_on_scheduler)
            _require_gradrace("A worker", client.run)
            client.register_plugin(ProblemPlugin(problem), name=name)
        try:
            yield Cluster(client, name)
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError):  # the scheduler may go at any time
                    client.unregister_worker_plugin(name)
            while client.status == "connecting":  # closed before it gives up, it logs tracebacks
                time.sleep(0.1)


def _wait_for_a_worker(client: Any) -> None:
    if not client.nthreads():
        log.warning("The scheduler has no workers yet. Waiting for one.")
    while not client.nthreads():
        time.sleep(0.1)


def _require_gradrace(who: str, run: Callable[..., object]) -> None:
    try:
        run(_require_code, CODE)
    except CommClosedError:
        raise
    except Exception as error:  # Dask passes on a failed import as a bare Exception
        raise InputError(f"{who} {LACKS_CODE}") from error


def _require_code(code: str) -> None:
    if code != CODE:
        raise InputError(f"A worker {LACKS_CODE}")


@contextlib.contextmanager
def _explained(client: Any) -> Iterator[None]:
    """What can go wrong with the cluster itself, as a message."""
    try:
        yield
    except distributed.KilledWorker as error:
        raise InputError(f"Workers keep dying, perhaps for lack of memory. {RESUME}") from error
    except Exception as error:
        if client.status != "running" or isinstance(error, CommClosedError | CancelledError):
            raise InputError(f"The connection to the Dask scheduler was lost. {RESUME}") from error
        raise


def _client(address: str) -> Any:
    if address == "local":
        return distributed.Client(
            n_workers=cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            set_as_default=False,
        )
    if "://" not in address:
        raise InputError(
            f"cluster must be local or an address, as tcp://host:8786, not {address!r}."
        )
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, or use cluster=local."
        ) from error


def _train(name: str, code: str, work: Work[R]) -> R:
    _require_code(code)  # the worker may have joined late
    data = distributed.get_worker().plugins[name]
    return trainer(data.problem, work, data.halt)()
