"""From the arguments of the Python functions to a task and its keys."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gradrace.datasets import Dataset, from_arrays
from gradrace.datasets.matrix import split
from gradrace.errors import InputError
from gradrace.models.catalog import setting_names
from gradrace.runs.task import Task
from gradrace.settings.keys import Table


def task_for(X: object, y: object, keys: dict[str, Any]) -> Task:
    """Takes the model's keys and `test_size` out of the keys."""
    model, test_size = keys.pop("model", None), keys.pop("test_size", None) or 0
    settings = {key: keys.pop(key, None) for key in setting_names()}
    if isinstance(X, Dataset) and y is None:
        if test_size:
            raise InputError("This data is split already. Give test_size to gradrace.load.")
        return Task(X, model, **settings)
    if isinstance(X, Dataset | str | Path) or y is None:
        raise InputError("Pass X and y, or the result of gradrace.load(...) alone.")
    task = Task(from_arrays(X, y), model, **settings)
    if not Table(test_size=test_size).test_size:
        return task
    task.require_finite()  # in the test rows too
    data = task.dataset
    train, test = split(len(data.y), test_size)
    X, y = data.X, data.y
    return Task(
        replace(data, X=X[train], y=y[train], X_test=X[test], y_test=y[test]), model, **settings
    )


def values_of(key: str, value: Any) -> Any:
    """The values to run: the members of a collection, or else the one value."""
    if isinstance(value, range):
        return value
    if getattr(value, "ndim", None) == 0:
        return [value.item()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    values = np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)
    is_weights = key == "init" and all(isinstance(v, int | float) for v in values)
    return [values] if is_weights else values
