"""The CPU time and memory of a process that loads a CSV: `python -m benchmarks.reading`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

COLUMNS = 50
BLOCK = 10_000
FILES = [(100_000, "."), (100_000, ","), (1_000_000, ".")]  # rows, and the decimal mark


def write(path: Path, rows: int, mark: str) -> None:
    """In blocks, since a child's peak memory starts from that of its parent."""
    random = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, rows, BLOCK):
            frame = pd.DataFrame(random.normal(size=(BLOCK, COLUMNS)).round(6)).add_prefix("c")
            frame["y"] = random.integers(2, size=BLOCK)
            separator = "," if mark == "." else ";"
            frame.to_csv(file, sep=separator, decimal=mark, index=False, header=not start)


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds, and peak bytes as Linux counts them."""
    code = "import sys, gradrace; gradrace.load(sys.argv[1])"
    process = subprocess.Popen([sys.executable, "-c", code, path])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Loading {path} failed.")
    return usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def main() -> None:
    print("| Rows × columns | Size | CPU seconds | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, mark in FILES:
            write(path, rows, mark)
            seconds, peak = np.median([measure(path) for _ in range(3)], axis=0)
            shape = f"{rows:,} × {COLUMNS}" + (", with decimal commas" if mark == "," else "")
            size = path.stat().st_size
            print(f"| {shape} | {size / 1e6:.0f} MB | {seconds:.1f} | {peak / 1e9:.2f} GB |")


if __name__ == "__main__":
    main()
