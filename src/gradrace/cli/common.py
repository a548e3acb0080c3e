"""From a config to the data, the task, the optimizer and the folder that it names."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

from gradrace.cli.config import Config, configs
from gradrace.datasets import Dataset, load
from gradrace.errors import InputError
from gradrace.models.catalog import TARGET, setting_names
from gradrace.optimizers.optimizer import Optimizer, from_config
from gradrace.paths import ROOT
from gradrace.results.folder import RUNS, fresh
from gradrace.runs.grid import Grid
from gradrace.runs.task import Task
from gradrace.settings.keys import Source, Table

# DVC empties these without asking.
OWNED = [ROOT / "data" / name for name in ("raw", "processed")] + [
    ROOT / "outputs" / name
    for name in ("train", "sweeps", "noise", "posts", "race", "times", "figures")
]


def model_keys(config: Config) -> list[str]:
    return [*setting_names(), *(config.composed.values.get("model") or {})]


def task_keys(config: Config) -> list[str]:
    return [*Source.declared(), *Table.declared(), "model", *model_keys(config)]


def load_data(config: Config, data: str | None = None) -> Dataset:
    return load(data or config.data, **asdict(config.table))


def task_of(config: Config, dataset: Dataset) -> Task:
    settings = {key: value for key, value in config.further.items() if key in model_keys(config)}
    return Task(dataset, config.composed.values.get("model"), **settings)


def model_used(task: Task) -> dict[str, object]:
    """As a file in conf/model/ would have it."""
    kind = task.model.kind
    return {TARGET: f"{kind.__module__}.{kind.__qualname__}", **task.identity["model"]["settings"]}


def settings_of(optimizers: Iterable[Optimizer]) -> list[str]:
    return [key for optimizer in optimizers for key in optimizer.defaults]


def optimizer_of(config: Config) -> Optimizer:
    """The composed `optimizer`, with any of its further keys that stand at the top."""
    node, own = config.composed.values["optimizer"], config.composed.own
    node = node | {key: value for key, value in config.further.items() if key in node}
    return own.configured(node) if own else from_config(config.composed.groups.optimizer, node)


def find_optimizers(config: Config) -> Callable[[object], list[Optimizer]]:
    """For a race: what a name, a file or `all` stands for, each composed with the overrides."""

    @functools.cache
    def find(choice: object) -> list[Optimizer]:
        return list(map(optimizer_of, configs(config.command.choosing(optimizer=str(choice)))))

    return find


def grid_of(config: Config) -> Grid:
    """A further key that is only another optimizer's is kept, for the note that it is ignored."""
    optimizer, composed = optimizer_of(config), config.composed
    used = (*optimizer.defaults, *model_keys(config), *composed.referenced)
    idle = {key: [value] for key, value in config.further.items() if key not in used}
    return Grid(optimizer, config.training, {**idle, **composed.swept})


def out_folder(config: Config, label: str) -> Path:
    if config.place.out is None:
        return fresh(label)
    out = Path(config.place.out).expanduser()
    if any(map(out.resolve().is_relative_to, OWNED)):
        raise InputError(f"out={out} belongs to the pipeline. Name a folder in {RUNS}.")
    return out
