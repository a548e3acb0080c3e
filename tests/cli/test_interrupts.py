import signal
import subprocess
import sys
import time

import pytest

import gradrace

pytestmark = pytest.mark.xdist_group("slow_b")


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
@pytest.mark.usefixtures("ctrl_c")
def test_an_interrupted_sweep_goes_on(cli, tmp_path, cleveland, how):
    command = ["train", "-m", "seed=range(60)", "steps=50000", "score_every=1000", "out=here"]
    process = subprocess.Popen(["gradrace", *command], stdout=subprocess.DEVNULL)
    wait_for(lambda: list(tmp_path.glob("here/.gradrace/chunks/[!.]*.npz")), process)
    process.send_signal(signal.Signals[how])
    assert process.wait() in (130, -9)
    assert "no finished results" in cli("report", "here", fails=True)
    assert "Reused" in cli(*command)
    whole = gradrace.sweep(cleveland, seed=range(60), steps=50_000, score_every=1000)
    assert gradrace.read_results("here").curves.equals(whole.curves)
