"""From a model's name and settings to a problem. Each file in conf/model/ names a class."""

import functools
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError, unknown
from gradrace.files import sha256
from gradrace.paths import CONF
from gradrace.settings import checks

TARGET = "_target_"  # Hydra's name for the class to build
DEFAULT, NETWORK = "logistic", "sigmoid_net"


@dataclass(frozen=True)
class Model:
    kind: type[Problem]
    settings: dict[str, Any]  # as the user gave them. The class checks them.

    def read(self, data: Dataset) -> Dataset:
        """The data in the form that this model takes."""
        data = data.as_classes() if self.kind.labels == "classes" else data.as_numbers()
        return data if self.kind.takes_sparse else data.dense()

    def on(self, data: Dataset) -> Problem:
        classes = len(data.classes)
        return self.kind.for_classes(classes)(data.X, data.y, classes=classes, **self.settings)

    @property
    def name(self) -> str:
        """Its source file's."""
        return self.kind.__module__.rpartition(".")[2]

    @property
    def source_hash(self) -> str:
        return sha256(Path(inspect.getfile(self.kind)))


@functools.cache
def names() -> list[str]:
    return sorted(path.stem for path in (CONF / "model").glob("*.yaml"))


@functools.cache
def setting_names() -> list[str]:
    """The keys that any model takes."""
    return sorted({key for name in names() for key in _config(name)} - {TARGET})


def choose(data: Dataset, model: object, given: Mapping[str, Any]) -> Model:
    """`model` is a name, what a model's config file holds, or None to let the data decide."""
    settings = {key: value for key, value in given.items() if value is not None}
    if model is None:
        hidden = settings.pop("hidden", data.hidden)
        has_layers = hidden is not None and (not hasattr(hidden, "__len__") or len(hidden))
        model = NETWORK if has_layers else DEFAULT
        settings |= {"hidden": hidden} if has_layers else {}
    if not isinstance(model, Mapping) and model not in names():
        raise unknown("model", model, names())
    config = dict(model if isinstance(model, Mapping) else _config(str(model)))
    kind = _class(config.pop(TARGET, None))
    for key in settings.keys() & config.keys():
        if isinstance(config[key], float):
            settings[key] = checks.finite(key, settings[key])
    chosen = Model(kind, config | settings)
    if foreign := [key for key in chosen.settings if key not in inspect.signature(kind).parameters]:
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
