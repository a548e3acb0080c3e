"""From a model's name and settings to a problem. Each file in conf/model/ names a class."""

import functools
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError, unknown
from gradrace.files import sha256
from gradrace.models.landscape import Landscape
from gradrace.models.model import Model
from gradrace.models.own.base import FILE, from_file
from gradrace.paths import CONF
from gradrace.settings import checks

TARGET = "_target_"  # Hydra's name for the class to build
DEFAULT, NETWORK = "logistic", "sigmoid_net"


@dataclass(frozen=True)
class BuiltIn(Model):
    name: str  # its source file's
    takes_data: bool
    kind: type[Problem]
    given: dict[str, Any]  # its settings, which the class checks

    @property
    def source(self) -> dict[str, object]:
        return {TARGET: f"{self.kind.__module__}.{self.kind.__qualname__}"}

    def on(self, data: Dataset) -> tuple[Problem, Dataset]:
        if self.takes_data:
            data = data.as_classes() if self.kind.labels == "classes" else data.as_numbers()
        kind = self.kind.for_classes(len(data.classes))
        data = data if kind.takes_sparse else data.dense()
        return kind(data.X, data.y, classes=len(data.classes), **self.given), data

    def code(self, problem: Problem) -> str:
        return sha256(Path(inspect.getfile(type(problem))))

    def settings(self, problem: Problem) -> dict[str, object]:
        _, _, *keys = (field.name for field in fields(problem) if not field.kw_only)  # after X, y
        return {key: np.asarray(getattr(problem, key)).tolist() for key in keys}


@functools.cache
def names() -> list[str]:
    return sorted(path.stem for path in (CONF / "model").glob("*.yaml"))


@functools.cache
def setting_names() -> list[str]:
    """The keys that any model takes."""
    return sorted({key for name in names() for key in _config(name)} - {TARGET})


def resolve(model: object) -> Model:
    """From a name, what a file in conf/model/ holds, or the path of a Python file."""
    if isinstance(model, Mapping) and FILE in model:
        model = model[FILE]
    if isinstance(model, Model):
        return model
    if isinstance(model, str | Path) and str(model).endswith(".py"):
        return from_file(Path(model).expanduser())
    if callable(model):
        raise InputError(
            "To make a model, decorate a function with @gradrace.model, or call "
            "gradrace.torch_model(make_module, loss)."
        )
    if not isinstance(model, Mapping) and model not in names():
        raise unknown("model", model, [*names(), "or the path of a .py file"])
    config = dict(model if isinstance(model, Mapping) else _config(str(model)))
    kind = _class(config.pop(TARGET, None))
    name = kind.__module__.rpartition(".")[2]
    return BuiltIn(name, not issubclass(kind, Landscape), kind, config)


def choose(data: Dataset | None, model: object, given: Mapping[str, Any]) -> Model:
    """With the given settings put in. Without a `model`, the data decides."""
    settings = {key: value for key, value in given.items() if value is not None}
    if model is None:
        model, hidden = DEFAULT, settings.pop("hidden", data and data.hidden)
        if hidden is not None and (not hasattr(hidden, "__len__") or len(hidden)):
            model, settings["hidden"] = NETWORK, hidden
    chosen, known = resolve(model), []
    if isinstance(chosen, BuiltIn):
        for key in settings.keys() & chosen.given.keys():
            if isinstance(chosen.given[key], float):
                settings[key] = checks.finite(key, settings[key])
        settings = chosen.given | settings
        known = list(inspect.signature(chosen.kind).parameters)
        chosen = replace(chosen, given=settings)
    if foreign := [key for key in settings if key not in known]:
        raise InputError(f"The model {chosen.name} has no {foreign[0]}. Leave that unset.")
    return chosen


def _class(target: object) -> type[Problem]:
    try:
        kind = pkgutil.resolve_name(str(target))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"A model's {TARGET}, {target}, cannot be imported: {error}.") from error
    if not (isinstance(kind, type) and issubclass(kind, Problem)):
        raise InputError(f"A model's {TARGET} must name a subclass of Problem, unlike {target}.")
    if inspect.isabstract(kind):
        raise InputError(f"{target} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
    return kind


@functools.cache
def _config(name: str) -> dict[str, Any]:
    config: Any = OmegaConf.to_object(OmegaConf.load(CONF / "model" / f"{name}.yaml"))
    return dict(config)
