"""From the command line, params.yaml and conf/ to plain values, by way of Hydra."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from gradrace.datasets.options import Options
from gradrace.errors import InputError, unknown
from gradrace.paths import CONF, PARAMS

DATA_KEYS = tuple(field.name for field in fields(Options))
# These hold the user's own names, which Hydra's grammar would reject or reinterpret.
LITERAL = ("data", "label", "positive", "drop", "gaps", "sheet", "encoding", "out", "cluster")
MOST_VALUES = 10**7


@dataclass(frozen=True)
class Config:
    stored: dict[str, Any]  # from the files
    given: dict[str, list[Any]]  # from the command line or a sweep's file: each key's values

    def __getitem__(self, key: str) -> Any:
        if len(values := self.values(key)) != 1:
            raise InputError(f"{key} takes one value here, so it cannot be swept.")
        return values[0]

    def values(self, key: str) -> list[Any]:
        return self.given[key] if key in self.given else [self.stored[key]]

    def pick(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: self[key] for key in keys}

    def allow(self, keys: Iterable[str]) -> None:
        known = list(dict.fromkeys(keys))
        for key in self.given:
            if key not in known:
                raise unknown("key", key, known)

    @property
    def out(self) -> Path | None:
        return None if self["out"] is None else Path(self["out"]).expanduser()


def configure(arguments: Sequence[str] = ()) -> Config:
    given = dict(map(_parse, arguments))
    sweep = given.pop("sweep", [None])[0]
    names = sorted(path.stem for path in (CONF / "sweep").glob("*.yaml"))
    if sweep is not None and sweep not in names:
        raise unknown("sweep", sweep, names)
    try:
        ConfigStore.instance().store("params", OmegaConf.load(PARAMS), package="_global_")
        with initialize_config_dir(str(CONF), version_base="1.3"):
            composed = compose("config", [f"sweep={sweep}"] * bool(sweep), return_hydra_config=True)
        stored: Any = OmegaConf.to_object(
            OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        )
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(f"params.yaml or a file in conf/ cannot be read: {error}") from error
    stored["optimizer"] = composed.hydra.runtime.choices.optimizer
    pipeline = stored.pop("pipeline")
    stored |= {f"pipeline.{key}": value for key, value in pipeline.items()}
    swept = (composed.hydra.sweeper.params or {}).items()
    return Config(stored, dict(_parse(f"{key}={value}") for key, value in swept) | given)


def experiment(name: str) -> Any:
    return OmegaConf.to_object(OmegaConf.load(CONF / "experiment" / f"{name}.yaml"))


def _parse(argument: str) -> tuple[str, list[Any]]:
    key, equals, text = argument.partition("=")
    key = key.lstrip("+")
    if key.startswith(("hydra/", "hydra.")):
        raise InputError(
            f"{key} is not used: gradrace runs a whole sweep itself. Use out=DIR to choose the "
            "folder, and cluster=local or cluster=tcp://… to spread the work."
        )
    if not equals or not text or key.startswith("-"):
        raise InputError(f"Expected key=value, not {argument!r}. See gradrace --help.")
    if key in LITERAL:
        return key, [None if text == "null" else text]
    if key == "optimizer" and not text.startswith("choice("):
        return key, [text] if Path(text).is_file() else _names(text)
    return key.removeprefix("optimizer."), _hydra_values(key, text)


def _names(text: str) -> list[str]:
    bare = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    return [name.strip() for name in bare.split(",")]


def _hydra_values(key: str, text: str) -> list[Any]:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        values: Any = (
            override.sweep_iterator() if override.is_sweep_override() else [override.value()]
        )
        values = list(islice(values, MOST_VALUES + 1))  # one too many is enough to be refused
    except HydraException as error:
        raise InputError(
            f"Cannot read {key}={text}. Give a value or, with -m, a,b,c or range(start,stop)."
        ) from error
    return [value.text if isinstance(value, QuotedString) else value for value in values]
