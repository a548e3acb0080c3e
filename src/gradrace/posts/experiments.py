"""The studies that a file in conf/experiment/ pins."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradrace.datasets import Dataset, load
from gradrace.optimizers.catalog import from_rule
from gradrace.optimizers.optimizer import Optimizer, define
from gradrace.posts import variants
from gradrace.runs.grid import Grid
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task


def plan(experiment: Mapping[str, Any], cleveland: Callable[[str], Dataset]) -> dict[str, Sweep]:
    """`cleveland` gives that data for a value of `scale_on`."""
    racers = {name: _optimizer(name, dict(c)) for name, c in experiment["optimizers"].items()}

    @functools.cache  # so that studies on the same problem share its optimum
    def task_on(data: str, scale_on: str, *hidden: int) -> Task:
        dataset = cleveland(scale_on) if data == "cleveland" else load(data, scale_on=scale_on)
        return Task(dataset, hidden=hidden or None)

    sweeps = {}
    for name, study in experiment["studies"].items():
        keys = {**experiment["common"], **study}
        task = task_on(keys.pop("data"), keys.pop("scale_on", "train"), *keys.pop("hidden", ()))
        if "within" in keys:
            keys["threshold"] = task.optimum(0.0).loss + keys.pop("within")
        axes = {key: _values(value) for key, value in keys.items()}
        axes["seed"] = list(range(*axes.pop("seeds")))
        chosen = axes.pop("optimizer")
        sweeps[name] = Sweep.plan(task, [Grid(racers[o], axes=axes) for o in chosen])
    return sweeps


def _optimizer(name: str, config: dict[str, Any]) -> Optimizer:
    if "variant" in config:
        return define(name, getattr(variants, config.pop("variant")), config, {}, own=False)
    return from_rule(name, config.pop("rule", name), config)


def _values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(np.geomspace(value["from"], value["to"], value["count"]))
    return value if isinstance(value, list) else [value]
