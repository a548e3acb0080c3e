"""What differs on Windows, brought about on any system."""

import _thread
import threading

import pytest

import gradrace


def test_output_survives_a_pipe_in_cp1252(shell, tmp_path):
    said = shell("gradrace train out=α | cat", tmp_path, PYTHONIOENCODING="cp1252")
    assert "Results: α" in said


@pytest.mark.parametrize("call", [gradrace.fit, gradrace.sweep])
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_run_of_hours_without_waking_a_wait(cleveland, call):
    """`interrupt_main` sends no signal. It sets a flag, as Ctrl-C does on Windows."""
    call(cleveland, steps=1)
    before = set(threading.enumerate())
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        call(cleveland, steps=10**10, score_every=10**10)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
