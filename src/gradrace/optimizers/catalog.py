"""From what the user names to an optimizer: a built-in, a rule's file, a variant's or a class."""

import functools
import inspect
import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import Any
from unicodedata import category

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gradrace.compile.user_file import run_file
from gradrace.errors import InputError, unknown
from gradrace.optimizers import rules
from gradrace.optimizers.optimizer import DECORATOR, Optimizer, define
from gradrace.optimizers.torch_optimizer import named, torch_optimizer
from gradrace.paths import CONF
from gradrace.settings.field import FILES, YAML, built_in, default_field, is_class_name
from gradrace.settings.keys import OWN_CONDITIONS

FOLDER = CONF / "optimizer"
LONGEST_NAME = 100


def resolve(choice: object, folder: Path = Path()) -> Optimizer:
    """The one place where a name is looked up. A file's path starts from `folder`."""
    if isinstance(choice, Optimizer):
        return choice
    if isinstance(choice, Mapping):
        return _variant(choice, f"{choice.get('rule')}_variant", folder)
    if isinstance(choice, str | Path) and str(choice).endswith(FILES):
        path = folder / Path(choice).expanduser()
        read = _from_yaml if str(choice).endswith(YAML) else _from_python
        return replace(read(path), stem=path.stem)
    if isinstance(choice, type) or hasattr(choice, "param_groups"):
        return torch_optimizer(choice)
    if isinstance(choice, str) and is_class_name(choice):
        return named(choice)
    if inspect.isfunction(choice):
        raise InputError(f"Decorate {choice.__name__} with {DECORATOR} to make it an optimizer.")
    file = FOLDER / f"{choice}.yaml"
    if not (isinstance(choice, str) and file.stem == choice and file.is_file()):
        raise unknown("optimizer", choice, [*built_in(), "or the path of a .py or .yaml file"])
    return _built_in(choice, file.read_bytes())


def members(choice: object) -> list[Optimizer]:
    """What `all` or `default` stands for. Any other choice stands for itself."""
    if choice in ("all", "default"):
        return list(map(resolve, built_in() if choice == "all" else default_field()))
    return [resolve(choice)]


def resolve_all(choices: Iterable[object]) -> list[Optimizer]:
    """The members of each choice. A name that comes again is marked as a copy."""
    by_name: dict[str, Optimizer] = {}
    for choice in choices:
        for one in members(choice):
            while one.name in by_name:
                one = replace(one, name=f"{one.name}_copy")
            by_name[one.name] = one
    if not by_name:
        raise InputError("Name at least one optimizer.")
    return list(by_name.values())


def from_config(stem: str, config: Mapping[str, Any], folder: Path = FOLDER) -> Optimizer:
    """From what an optimizer's file holds. Of another's rule, it needs only what differs."""
    settings = dict(config)
    given, rule = settings.pop("name", None), settings.pop("rule", stem)
    name = stem if given is None else " ".join(str(given).split())
    if not 0 < len(name) <= LONGEST_NAME or "Cc" in map(category, name):  # a control character
        raise InputError(f"A name is one line of up to {LONGEST_NAME} characters, unlike {name!r}.")
    if str(rule).endswith(YAML):
        raise InputError(f"{name}'s rule must be a built-in, a class or a .py file, not {rule}.")
    is_function = inspect.isfunction(getattr(rules, str(rule), None))
    if rule == stem or (is_function and rule not in built_in()):
        return replace(from_rule(name, str(rule), settings), stem=stem)
    return replace(resolve(rule, folder), name=name, stem=stem).changed(settings)


def from_rule(name: str, rule: str, config: Mapping[str, Any]) -> Optimizer:
    """From a function in rules/, and a value for each of its settings."""
    settings = dict(config)
    tune = settings.pop("tune", {})
    conditions = {key: settings.pop(key) for key in OWN_CONDITIONS if key in settings}
    if not inspect.isfunction(function := getattr(rules, rule, None)):
        raise InputError(f"{name} names the rule {rule!r}, which is not in optimizers/rules/.")
    # A rule's settings are its last parameters. One that is left out would be taken for state.
    parameters = inspect.signature(function).parameters
    needed = list(dropwhile(lambda key: key not in ("alpha", *settings), parameters))
    for key in needed:
        if key not in settings:
            raise InputError(f"{name} needs a value for {key}, which its rule {rule} takes.")
    for key in settings.keys() - {*needed, "batch_size", "memory"}:
        raise unknown(f"setting of {name}", key, [*needed, "batch_size"])
    return define(name, function, settings, tune, own=False).changed(conditions)


def _variant(config: Mapping[str, Any], stem: str, folder: Path) -> Optimizer:
    if not config.get("rule"):
        raise InputError("A variant must name the optimizer that it changes, as in `rule: adam`.")
    return from_config(f"own_{stem}" if stem in built_in() else stem, config, folder)


def _from_yaml(path: Path) -> Optimizer:
    if not path.is_file():
        raise InputError(f"There is no optimizer file {str(path)!r}.")
    try:
        return _variant(_parse(path.read_bytes()), path.stem, path.parent)
    except (InputError, yaml.YAMLError, OmegaConfBaseException) as error:
        cause = str(error).partition("full_key:")[0].replace('in "<file>", ', "at ")
        raise InputError(f"{path}: {' '.join(cause.split())}") from error


@functools.cache
def _built_in(name: str, content: bytes) -> Optimizer:
    return from_config(name, _parse(content))


def _parse(content: bytes) -> Mapping[str, Any]:
    """By OmegaConf, which reads 1e-4 as a number. A name is text, and never interpolates."""
    if not isinstance(written := yaml.safe_load(io.BytesIO(content)), dict):
        raise InputError("It must hold lines of the form `key: value`.")
    config: Any = OmegaConf.load(io.BytesIO(content))
    config.name = None
    plain: Any = OmegaConf.to_container(config, resolve=True)
    return {**plain, "name": written.get("name")}


def _from_python(path: Path) -> Optimizer:
    defined, neighbours = run_file(path, "optimizer")
    found = [value for value in defined.values() if isinstance(value, Optimizer)]
    if len(found) != 1:
        raise InputError(f"{path} must hold one rule decorated with {DECORATOR}, not {len(found)}.")
    if neighbours:
        vars(found[0].rule)["neighbours"] = neighbours
    return found[0]
