import socket
import subprocess
import sys
from subprocess import DEVNULL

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
def start(tmp_path):
    """Starts a real scheduler or worker as a process, in which gradrace may be missing."""
    started = []

    def run(kind, address, lacking=False):
        hidden = "import sys; sys.modules['gradrace'] = None; " if lacking else ""
        dask = [sys.executable, "-c", f"{hidden}from dask.__main__ import main; main()", kind]
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        worker = [address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
        where = worker if kind == "worker" else ["--host", address]
        started.append(subprocess.Popen(dask + where + quiet, cwd=tmp_path, stderr=DEVNULL))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def wait_for_workers(address, count):
    with Client(address, timeout=60, set_as_default=False) as client:
        client.wait_for_workers(count, timeout=60)


def kill_midway(process, monkeypatch):
    run = Runner.run

    def killing(*arguments):
        for i, finished in enumerate(run(*arguments)):
            if i == 3:
                process.kill()
            yield finished

    monkeypatch.setattr(Runner, "run", killing)


def test_a_killed_worker_loses_nothing(cleveland, start, root, monkeypatch, quick):
    address = free_address()
    _, worker, _ = (start(kind, address) for kind in ("scheduler", "worker", "worker"))
    wait_for_workers(address, 2)
    keys = {"optimizer": ["adam", root / "examples/lion.py"], "seed": range(200)}
    local = gradrace.sweep(cleveland, **keys)
    kill_midway(worker, monkeypatch)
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


@pytest.mark.parametrize("lacking", ["scheduler", "worker"])
def test_a_machine_without_the_package_is_named(cli, start, lacking):
    address = free_address()
    for kind in ("scheduler", "worker"):
        start(kind, address, lacking=kind == lacking)
    wait_for_workers(address, 1)
    assert f"{lacking} lacks gradrace" in cli("train", f"cluster={address}", fails=True)


def test_a_lost_scheduler_is_a_message_and_loses_nothing(cli, start, monkeypatch):
    address = free_address()
    scheduler, _ = (start(kind, address) for kind in ("scheduler", "worker"))
    wait_for_workers(address, 1)
    sweep = ["train", "-m", "seed=range(60)", "steps=50000", "score_every=5000", "out=here"]
    kill_midway(scheduler, monkeypatch)
    assert "scheduler was lost" in cli(*sweep, f"cluster={address}", fails=True)
    assert "Reused" in cli(*sweep)
