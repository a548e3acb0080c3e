"""The second process, from a script of its own: one that has Matplotlib already starts none."""

import subprocess
import sys

import psutil
import pytest

SCRIPT = """
import multiprocessing, numpy, os
from gradrace.views import aside

def fail():
    raise ValueError("no ink")

if __name__ == "__main__":
    aside.prepare("json")
    (second,) = multiprocessing.active_children()
    {}
"""


def run(tmp_path, line):
    (script := tmp_path / "script.py").write_text(SCRIPT.format(line))
    return subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    "line",
    [
        "print(aside.start(os.getpid)() == second.pid)",
        "aside.start(os.getpid)(); print(aside.start(os.getpid)() == os.getpid())",
        "second.kill(); second.join(); print(aside.start(os.getpid)() == os.getpid())",
        "x = numpy.empty(2**25); print(aside.start(lambda: (x, os.getpid()))()[0] is x)",
    ],
    ids=["first call", "second call", "after a kill", "too much to copy"],
)
def test_a_call_is_run_there_if_it_can_be_and_otherwise_here(tmp_path, line):
    done = run(tmp_path, line)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_an_error_is_raised_once_and_in_the_command(tmp_path):
    assert run(tmp_path, "aside.start(fail)()").stderr.count("ValueError: no ink") == 1


def test_it_does_not_outlive_a_command_that_is_cut_off(tmp_path):
    done = run(tmp_path, "print(second.pid, flush=True); os._exit(130)")  # waits for both
    assert done.stderr == ""
    pid = int(done.stdout)
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() != psutil.STATUS_SLEEPING
