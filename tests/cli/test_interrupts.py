import signal
import subprocess
import threading
import time

import pytest

import gradrace

pytestmark = pytest.mark.xdist_group("slow_b")


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_goes_on(cli, tmp_path, cleveland, how):
    command = ["train", "-m", "seed=range(60)", "steps=50000", "score_every=1000", "out=here"]
    process = subprocess.Popen(["gradrace", *command], stdout=subprocess.DEVNULL)
    wait_for(lambda: list(tmp_path.glob("here/.gradrace/chunks/[!.]*.npz")), process)
    process.send_signal(how)
    assert process.wait() in (130, -9)
    assert "no finished results" in cli("report", "here", fails=True)
    assert "Reused" in cli(*command)
    whole = gradrace.sweep(cleveland, seed=range(60), steps=50_000, score_every=1000)
    assert gradrace.read_results("here").curves.equals(whole.curves)


def test_ctrl_c_ends_a_compiled_run_of_hours(cleveland):
    gradrace.fit(cleveland, steps=1)
    before = set(threading.enumerate())
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        gradrace.fit(cleveland, steps=10**10, score_every=10**10)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
