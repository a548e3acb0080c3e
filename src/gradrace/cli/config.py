"""From the command line, params.yaml and conf/ to records of settings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from omegaconf import OmegaConf

from gradrace.cli.arguments import Command, parse
from gradrace.cli.composing import Composed, Tree, compose
from gradrace.errors import InputError, unknown
from gradrace.paths import CONF
from gradrace.settings.keys import (
    KEYS,
    OWN_CONDITIONS,
    Pipeline,
    Place,
    Racing,
    Source,
    Table,
    Training,
)


@dataclass(frozen=True)
class Config:
    """The settings for one choice of config groups."""

    command: Command
    composed: Composed
    data: str
    table: Table
    training: Training
    racing: Racing
    place: Place
    pipeline: Pipeline

    @classmethod
    def of(cls, command: Command, composed: Composed) -> "Config":
        values = composed.values
        if not isinstance(pipeline := values.get("pipeline") or {}, dict):
            raise InputError("pipeline holds keys of its own, as in pipeline.seeds=8.")
        return cls(
            command,
            composed,
            data=Source.pick(values).data,
            table=Table.pick(values),
            training=Training.pick(values),
            racing=Racing.pick(values),
            place=Place.pick(values),
            pipeline=Pipeline.of(pipeline),
        )

    @property
    def further(self) -> Tree:
        """The keys that no record has: an optimizer's, a model's, or the user's own variables."""
        values = self.composed.values.items()
        return {k: v for k, v in values if k not in (*KEYS, "pipeline") and v is not None}

    @property
    def given_conditions(self) -> Tree:
        """Those that are typed, or changed in params.yaml. They overrule an optimizer's file."""
        given = (*self.command.overrides, *self.training.changes())
        return {key: getattr(self.training, key) for key in OWN_CONDITIONS if key in given}

    def choosing(self, **options: str) -> "Config":
        """Composed again, with these options of config groups."""
        return single(self.command.choosing(**options))

    def allow(self, names: Iterable[str], settings: Collection[str]) -> None:
        """Refuse keys that are not these, optimizers' `settings`, groups or interpolated."""
        known, command = dict.fromkeys([*names, *settings]), self.command
        in_node = {f"optimizer.{key}" for key in ("rule", "tune", *(f"tune.{s}" for s in settings))}
        typed = [each for each in command.overrides.values() if not command.is_group(each)]
        for name in (*(each.name for each in typed if each.key not in in_node), *self.further):
            if name not in known and name.partition(".")[0] not in self.composed.referenced:
                raise unknown("key", name, known)


def configure(arguments: Sequence[str] = ()) -> Config:
    return single(parse(arguments))


def configs(command: Command) -> list[Config]:
    return [Config.of(command, composed) for composed in compose(command)]


def single(command: Command) -> Config:
    """For a command that sweeps nothing."""
    config, *others = configs(command)
    if others or config.composed.swept:
        raise not_swept(varying([config, *others])[0])
    return config


def varying(choices: Sequence[Config]) -> list[str]:
    """The config groups and the keys that have several values."""
    trees = [config.composed.values | vars(config.composed.groups) for config in choices]
    differing = [key for tree in trees for key in tree if tree[key] != trees[0].get(key)]
    swept = [key for config in choices for key in config.composed.swept]
    return list(dict.fromkeys([*differing, *swept]))


def not_swept(key: str) -> InputError:
    return InputError(f"{key} takes one value here, so it cannot be swept.")


def as_yaml(config: Config, used: Tree) -> str:
    """The composed config, with the values that would be used where it leaves them open."""
    composed = config.composed
    shown = composed.values | used
    if not config.command.resolve:
        shown = _with_interpolations(shown, composed.written)
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _with_interpolations(value: Any, written: Any) -> Any:
    if isinstance(value, dict) and isinstance(written, dict):
        return {key: _with_interpolations(each, written.get(key)) for key, each in value.items()}
    return written if "${" in str(written).replace("\\${", "") else value


def experiment(name: str) -> Any:
    return OmegaConf.to_object(OmegaConf.load(CONF / "experiment" / f"{name}.yaml"))
