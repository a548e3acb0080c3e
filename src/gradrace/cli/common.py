"""What the commands share."""

from pathlib import Path

from gradrace.cli.config import DATA_KEYS, Config
from gradrace.datasets import Dataset, load
from gradrace.errors import InputError
from gradrace.paths import ROOT
from gradrace.results.folder import RUNS, fresh

TASK_KEYS = ("data", *DATA_KEYS, "hidden")
PLACE_KEYS = ("out", "cluster")
# DVC empties these without asking.
OWNED = [ROOT / "data" / name for name in ("raw", "processed")] + [
    ROOT / "outputs" / name
    for name in ("train", "sweeps", "noise", "posts", "race", "times", "figures")
]


def load_data(config: Config, data: object = None) -> Dataset:
    return load(str(data or config["data"]), **config.pick(DATA_KEYS))


def out_folder(config: Config, label: str) -> Path:
    if config.out is None:
        return fresh(label)
    if any(map(config.out.resolve().is_relative_to, OWNED)):
        raise InputError(f"out={config.out} belongs to the pipeline. Name a folder in {RUNS}.")
    return config.out
