"""From the arguments of the Python functions to a task and its keys."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gradrace.datasets import Dataset, from_arrays
from gradrace.datasets.matrix import require_finite, split
from gradrace.errors import InputError
from gradrace.models.catalog import setting_names
from gradrace.runs.task import Task
from gradrace.settings.keys import Conditions, Table


def task_for(X: object, y: object, keys: dict[str, Any]) -> Task:
    """Takes the model's keys and `test_size` out of the keys."""
    model, test_size = keys.pop("model", None), keys.pop("test_size", None) or 0
    settings = {key: keys.pop(key, None) for key in setting_names()}
    inits = values_of("init", keys.get("init"))
    init = Conditions(init=inits[0]).init if len(inits) == 1 else None
    return Task(_dataset(X, y, test_size), model, init, **settings)


def _dataset(X: object, y: object, test_size: float) -> Dataset | None:
    if y is None and isinstance(X, Dataset | None):
        if test_size:
            raise InputError("test_size splits X and y. For a table, give it to gradrace.load.")
        return X
    if isinstance(X, Dataset | str | Path | None) or y is None:
        raise InputError("Pass X and y, or the result of gradrace.load(...) alone.")
    data = from_arrays(X, y)
    if not Table(test_size=test_size).test_size:
        return data
    require_finite(data.X)  # in the test rows too
    train, test = split(len(data.y), test_size)
    return replace(data, X=data.X[train], y=data.y[train], X_test=data.X[test], y_test=data.y[test])


def values_of(key: str, value: Any) -> Any:
    """The values to run: the members of a collection, or else the one value."""
    if isinstance(value, range):
        return value
    if getattr(value, "ndim", None) == 0:
        return [value.item()]
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return [value]
    values = np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)
    is_weights = key == "init" and all(isinstance(v, int | float) for v in values)
    return [values] if is_weights else values
