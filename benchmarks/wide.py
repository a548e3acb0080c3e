"""gradrace alone, on shapes that the comparisons leave out: `python -m benchmarks.wide`."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import gradrace
from benchmarks import inputs
from gradrace.settings.field import default_field
from gradrace.units import in_seconds

SHAPES = ((30, 5), (5000, 500), (10**5, 50))


def seconds(run: Callable[[], Any], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return sorted(once() for _ in range(repeats))[repeats // 2]


def measure(X: Any, y: Any, folder: Path) -> dict[str, float]:
    times = {
        f"`fit`, {name}, 100 updates": seconds(partial(gradrace.fit, X, y, name, steps=100))
        for name in default_field()
    }
    for stepper in ("GradientDescentOptimizer", "NewtonOptimizer", "AdamOptimizer"):
        step = getattr(gradrace, stepper)(gradrace.LogisticRegression(seed=0)).step
        times[f"`{stepper}.step`"] = seconds(partial(step, X, y), repeats=9)
    times["`LogisticClassifier().fit`"] = seconds(partial(gradrace.LogisticClassifier().fit, X, y))
    pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(folder / "data.csv", index=False)
    times["`load`, from CSV"] = seconds(partial(gradrace.load, folder / "data.csv"))
    races = []
    times["`compare`"] = seconds(lambda: races.append(gradrace.compare(X, y)), repeats=1)
    times["Its report"] = seconds(partial(races[0].report, folder / "report.html"), repeats=1)
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(*inputs.correlated(*shape), Path(scratch)) for shape in SHAPES]
    print("| |", *(f"{rows:,} × {width} |" for rows, width in SHAPES))
    print("|---" * (1 + len(SHAPES)) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{in_seconds(column[name])} |" for column in columns))
