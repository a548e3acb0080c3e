"""Jobs on a Dask cluster."""

import contextlib
import logging
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gradrace.compile.cache import ENGINE, digest
from gradrace.core.problem import Problem
from gradrace.core.threads import cores, single_threaded_blas
from gradrace.errors import InputError
from gradrace.optimizers import rules
from gradrace.runs.runner import R, Work, trainer

try:
    import distributed
except ImportError as error:
    raise InputError('cluster needs the Dask extra: pip install ".[dask]" in a clone.') from error

CODE = digest(ENGINE, Path(rules.__file__).read_bytes())
CONNECT_SECONDS = 5
log = logging.getLogger("gradrace")


class Data(distributed.WorkerPlugin):  # type: ignore[misc]
    """As a plug-in, the data goes once to each worker, also to one that joins or restarts later."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem.on(problem.X, problem.y)  # without what it has cached
        self.halt = np.zeros(1, np.int64)

    def setup(self, worker: Any) -> None:
        self.halt = self.halt.copy()  # arrays arrive read-only
        single_threaded_blas().__enter__()

    def teardown(self, worker: Any) -> None:
        self.halt[0] = 1


class Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self.client, self.name = client, name

    def submit(self, work: Work[R]) -> Callable[[], R]:
        future = self.client.submit(_train, self.name, CODE, work, pure=False)
        return lambda: future.result()

    def count(self) -> int:
        return max(cores(), sum(self.client.nthreads().values()))


@contextlib.contextmanager
def connect(address: Any, problem: Problem) -> Iterator[Cluster]:
    name = f"gradrace-{uuid.uuid4().hex}"
    with _client(str(address)) as client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. Waiting for one.")
            client.wait_for_workers(1)
        client.register_plugin(Data(problem), name=name)
        try:
            yield Cluster(client, name)
        finally:
            with contextlib.suppress(OSError):  # the scheduler may be gone
                client.unregister_worker_plugin(name)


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
    if code != CODE:
        raise InputError(
            "A worker has another version of gradrace or Numba. Install this one there."
        )
    data = distributed.get_worker().plugins[name]
    return trainer(data.problem, work, data.halt)()
