import socket
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client

import gradrace
from gradrace.runs.runner import Runner

pytestmark = pytest.mark.xdist_group("slow_b")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return "tcp://{}:{}".format(*server.getsockname())


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, each a process."""
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    commands = [[*dask, "scheduler", "--host", address], worker, worker]
    started = [
        subprocess.Popen(c + quiet, cwd=tmp_path, stderr=subprocess.DEVNULL) for c in commands
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, started[1]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_killed_worker_loses_nothing(cleveland, cluster, root, monkeypatch, quick):
    address, worker = cluster
    keys = {"optimizer": ["adam", root / "examples/lion.py"], "seed": range(200)}
    local, run = gradrace.sweep(cleveland, **keys), Runner.run

    def killing(*arguments):
        for i, finished in enumerate(run(*arguments)):
            if i == 3:
                worker.kill()
            yield finished

    monkeypatch.setattr(Runner, "run", killing)
    spread = gradrace.sweep(cleveland, cluster=address, **keys)
    assert worker.wait() < 0
    for name, table in local.tables.items():
        pd.testing.assert_frame_equal(spread.tables[name], table, check_exact=True)
    races = (gradrace.compare(cleveland, None, "sgd", cluster=c, **quick) for c in (None, address))
    pd.testing.assert_frame_equal(*(race.trials for race in races), check_exact=True)


def test_a_local_cluster(shell, tmp_path, cleveland):
    shell("gradrace train -m 'seed=range(4)' cluster=local out=here", tmp_path)
    local = gradrace.sweep(cleveland, seed=range(4))
    assert list(gradrace.read_results(tmp_path / "here").runs.loss) == list(local.runs.loss)


def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr("gradrace.runs.cluster.CONNECT_SECONDS", 0.2)
    assert "No Dask scheduler answers" in cli("train", f"cluster={free_address()}", fails=True)
    assert "local or an address" in cli("train", "cluster=lokal", fails=True)
