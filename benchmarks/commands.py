"""Whole commands, from the shell's point of view."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import difference, medians, row
from gradrace.datasets.cleveland import PACKAGED

GRID = ["alpha=0.003,0.01,0.03,0.1", "beta=0,0.9", "batch_size=4,16", "steps=500"]
RUNS, TIMED_RUNS = 1024, 128


def _run(module: str, *arguments: object, out: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=out))
    command = [sys.executable, "-m", module, *map(str, arguments), f"out={folder}"]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def train() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as out:

        def ours(*extra: str) -> Path:
            return _run("src.train", "optimizer=adam", "alpha=0.1", *extra, out=out)

        def theirs(*extra: str) -> Path:
            return _run("benchmarks.torch_script", PACKAGED, *extra, out=out)

        # The two draw different random numbers, so the check is made without any.
        losses = pd.read_parquet(ours("init=zeros", "sampling=ordered") / "curves.parquet").loss
        differs = difference(losses, np.loadtxt(theirs("--fixed") / "losses.csv"))
        seconds = medians({"ours": ours, "theirs": theirs}, repeats=7)
    work = "`python -m src.train optimizer=adam alpha=0.1`"
    yield row(work, seconds["ours"], "A PyTorch script", seconds["theirs"], differs)


def multirun() -> Iterator[str]:
    """Hydra runs an eighth of the jobs. Its start-up is counted once, and the rest scaled."""
    with tempfile.TemporaryDirectory() as out:

        def ours() -> Path:
            return _run("src.train", "-m", *GRID, f"seed=range({RUNS // 16})", out=out)

        def theirs() -> Path:
            return _run(
                "benchmarks.hydra_app", "-m", *GRID, f"seed=range({TIMED_RUNS // 16})", out=out
            )

        def start_up() -> Path:
            return _run("benchmarks.hydra_app", "-m", "steps=0", out=out)

        runs = pd.read_csv(ours() / "runs.csv").query(f"seed < {TIMED_RUNS // 16}")
        finals = [np.loadtxt(path)[-1] for path in theirs().glob("*/losses.csv")]
        differs = difference(sorted(runs.loss), sorted(finals))
        seconds = medians({"ours": ours, "theirs": theirs, "start": start_up}, repeats=3)
    scaled = seconds["start"] + (seconds["theirs"] - seconds["start"]) * RUNS / TIMED_RUNS
    peer = f"Hydra's stock multirun, scaled up from {TIMED_RUNS} jobs"
    yield row("A sweep of 1,024 runs, as a whole command", seconds["ours"], peer, scaled, differs)
