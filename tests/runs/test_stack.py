"""Runs that are trained side by side get what they would alone."""

import numpy as np
import pandas as pd
import pytest

import gradrace
from gradrace.runs.stack import Wide

KEYS = {"batch_size": 1, "sampling": "ordered", "steps": 2000, "score_every": 7, "threshold": 0.01}


@gradrace.optimizer(batch_size=1)
def fragile(f, w, alpha=0.1):
    """A start with a large weight leads to NaN."""
    return w - alpha * f.grad(w) + 0 * np.sqrt(1.7 - w)


@pytest.mark.parametrize(("optimizer", "alpha"), [("adam", [0.1, 0.02]), (fragile, 1e-4)])
def test_a_stack_equals_its_runs(monkeypatch, optimizer, alpha):
    def sweep():
        return gradrace.sweep(
            gradrace.load("xor"), None, optimizer, alpha=alpha, seed=range(45), **KEYS
        )

    stacks, make = [], Wide.of
    monkeypatch.setattr(Wide, "of", lambda *arguments: stacks.append(1) or make(*arguments))
    stacked = sweep()
    monkeypatch.setattr("gradrace.runs.grid.can_stack", lambda *_: False)
    alone = sweep()
    assert len(stacks) == 2
    assert set(alone.runs.status) == (
        {"finished", "diverged"} if optimizer is fragile else {"finished"}
    )
    for name, table in alone.tables.items():
        pd.testing.assert_frame_equal(stacked.tables[name], table, rtol=1e-9)
