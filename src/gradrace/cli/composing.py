"""Hydra composes once for each choice of config groups. Plain swept values stay as axes."""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import hydra
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from gradrace.cli.arguments import Command, Override
from gradrace.errors import InputError
from gradrace.paths import CONF, PARAMS
from gradrace.settings.field import is_own
from gradrace.settings.keys import KEYS, Groups, Tunable

if TYPE_CHECKING:
    from gradrace.optimizers.optimizer import Optimizer

Tree = dict[str, Any]  # as the user's files and overrides have it
NODES = ("optimizer", "model")
MOST_FOLLOWED = 10_000  # each takes some milliseconds


@dataclass(frozen=True)
class Composed:
    groups: Groups
    values: Tree
    written: Tree  # with its interpolations unresolved
    swept: Mapping[str, Sequence[object]]
    listed: frozenset[str]  # the keys in a sweep file's grid, with one value or many
    referenced: frozenset[str]  # the names that interpolations use
    own: "Optimizer | None"  # from the user's file


class _UsersFolder(SearchPathPlugin):
    """It is searched before conf/, so that no file of the user's is passed over."""

    path: ClassVar[Path | None] = None

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.path:
            search_path.prepend("user", f"file://{self.path.absolute()}", SearchPathQuery("main"))


def compose(command: Command) -> list[Composed]:
    _tree.cache_clear()
    _UsersFolder.path = command.config_dir
    Plugins.instance().register(_UsersFolder)
    with _plain_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        ConfigStore.instance().store("params", OmegaConf.load(PARAMS), package="_global_")
        return list(_for_each_choice(command))


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
        cause = str(error) or str(error.__cause__)
        words = re.split("full_key:|Config search path:", cause)[0].split()
        raise InputError(f"The configuration cannot be composed: {' '.join(words)}") from error
    except RecursionError as error:
        raise InputError("A config file lists itself in its defaults. Rename it.") from error


def _for_each_choice(command: Command) -> Iterator[Composed]:
    chosen = {group: command.options(command.overrides[group]) for group in command.chosen}
    for options in itertools.product(*chosen.values()):
        yield from _for_one_choice(command.choosing(**dict(zip(chosen, options, strict=True))))


def _for_one_choice(command: Command) -> Iterator[Composed]:
    own = _own_optimizer(command)
    if (model := command.chosen.get("model", "")).endswith(".py"):
        ConfigStore.instance().store("_own", {"file": model.replace("${", "\\${")}, "model")
    overrides = [each for each in command.overrides.values() if not command.is_group(each)]
    # Where these apply depends on what the files hold.
    later = [each for each in overrides if each.name != each.key or each.prefix == "~"]
    overrides = [each for each in overrides if each not in later]
    tree, swept = _apply(command, overrides)
    if implied := _implied(command, tree):
        yield from _for_each_choice(replace(command, overrides={**command.overrides, **implied}))
        return
    if later:
        overrides += [placed for each in later for placed in _placed(command, each, tree)]
        tree, swept = _apply(command, overrides)
    inline = {"optimizer": tree.optimizer.get("rule")}  # the name of a node that no file gave
    groups = Groups.pick({**inline, **tree.hydra.runtime.choices, **command.chosen})
    yield from _resolved(groups, tree, swept, own)


def _own_optimizer(command: Command) -> "Optimizer | None":
    """The user's file joins its config group, with all the settings that it comes to."""
    if not is_own(command.chosen.get("optimizer", "")):
        return None
    from gradrace.optimizers.catalog import resolve  # it imports Numba

    own = resolve(command.chosen["optimizer"])
    ConfigStore.instance().store("_own", own.config, "optimizer")
    return own


def _apply(
    command: Command, overrides: Sequence[Override]
) -> tuple[DictConfig, dict[Override, list[Any]]]:
    """The composed tree, and the values of the overrides that sweep."""
    literal = [each for each in overrides if each.is_literal]
    parsed = {each: each.values() for each in overrides if each not in literal}
    swept = {each: values for each, values in parsed.items() if len(values) > 1}
    single = [each.for_hydra() for each in parsed if each not in swept]
    tree = _hydra(command, [*_group_overrides(command), *single])
    for each in literal:
        escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(each.text))
        OmegaConf.update(tree, each.key, None if escaped == "null" else escaped, force_add=True)
    return tree, swept


def _hydra(command: Command, overrides: list[str]) -> DictConfig:
    return _tree(command.config_name, tuple(overrides), tuple(command.chosen.items()))


@functools.lru_cache(1)
def _tree(config_name: str, overrides: tuple[str, ...], _chosen: object) -> DictConfig:
    """A sweep file's grid adds only axes, so the tree that showed it need not be composed again."""
    return hydra.compose(config_name, list(overrides), return_hydra_config=True)


def _group_overrides(command: Command) -> Iterator[str]:
    """Hydra wants a + before a group that the primary config does not list."""
    listed = _hydra(command, []).hydra.runtime.choices if command.config_dir else vars(Groups())
    for group in filter(command.is_group, command.overrides.values()):
        if group.prefix == "~":
            yield from [str(group)] if listed.get(group.key) else []
        else:
            option = "_own" if is_own(str(group.text)) else group.text
            yield f"{'' if group.key in listed else '+'}{group.key}={option}"


def _implied(command: Command, tree: DictConfig) -> dict[str, Override]:
    """Overrides that the files ask for: a sweep's grid, and a name such as `model: logistic`."""
    params = tree.hydra.sweeper.params
    implied = _as_dict(params, resolve=False) if params else {}
    for group in NODES:
        node = tree.get(group)
        if isinstance(node, DictConfig):
            continue
        if group in command.chosen:
            raise InputError(
                f"A config file sets {group}: {node}, over the {group} that was chosen. Move that "
                f"to its defaults list, as `- override /{group}: NAME`."
            )
        if name := (group not in command.overrides and node) or getattr(Groups, group):
            implied.setdefault(group, name)
    given = {each.name for each in command.overrides.values() if each.key not in NODES}
    given |= set(command.chosen)
    overrides = [Override.parse(f"{key}={text}") for key, text in implied.items()]
    return {each.key: each for each in overrides if each.name not in given}


def _placed(command: Command, override: Override, tree: DictConfig) -> Iterator[Override]:
    """`optimizer.x` goes to the optimizer if that has an x, and else to the top, as plain `x`."""
    name, node = override.name, tree.get(override.key.partition(".")[0])
    in_node = name != override.key and node and name.removeprefix("tune.") in node
    if override.prefix == "~":
        if OmegaConf.select(tree, override.key) is not None:  # Hydra cannot delete a null
            yield override
    elif in_node or (node and override.prefix):
        yield override
        is_setting = name in Tunable.declared() or name not in KEYS
        if is_setting and name in tree and name not in command.overrides:
            yield Override(name, "null")  # or a value in params.yaml would win
    elif not name.startswith("tune."):  # another racer's range
        yield replace(override, key=name)


def _resolved(
    groups: Groups, whole: DictConfig, swept: dict[Override, list[Any]], own: "Optimizer | None"
) -> Iterator[Composed]:
    """Once for each value of the swept keys that an interpolation involves."""
    tree = OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"])
    texts = [*leaves(_as_dict(tree, resolve=False)), *(str(each.text) for each in swept)]
    referenced = frozenset(re.findall(r"\w+", " ".join(text for text in texts if "${" in text)))
    if "hydra" in referenced:
        HydraConfig.instance().set_config(whole)
    for name in referenced & {*tree.optimizer}:
        _link(tree, name, is_swept=any(each.key == name for each in swept))
    followed = [each for each in swept if each.name in referenced or "${" in str(each.text)]
    if math.prod(len(swept[each]) for each in followed) > MOST_FOLLOWED:
        raise InputError(f"Interpolations can follow at most {MOST_FOLLOWED:,} swept settings.")
    axes = {each.name: values for each, values in swept.items() if each not in followed}
    listed = frozenset(key.lstrip("+") for key in whole.hydra.sweeper.params or ())
    for values in itertools.product(*(swept[each] for each in followed)):
        for each, value in zip(followed, values, strict=True):
            OmegaConf.update(tree, each.key, value, merge=False, force_add=True)
        resolved, written = _as_dict(tree, resolve=True), _as_dict(tree, resolve=False)
        yield Composed(groups, resolved, written, axes, listed, referenced, own)


def _link(tree: DictConfig, name: str, is_swept: bool) -> None:
    """Make `${alpha}` and `${optimizer.alpha}` both give the value that runs."""
    top = _as_dict(tree, resolve=False).get(name)
    if top is None and not is_swept:
        OmegaConf.update(tree, name, f"${{optimizer.{name}}}", force_add=True)
    elif f"optimizer.{name}" not in str(top):
        tree.optimizer[name] = f"${{{name}}}"


def _as_dict(tree: DictConfig, resolve: bool) -> Tree:
    plain: Any = OmegaConf.to_container(tree, resolve=resolve)
    return dict(plain)


def leaves(value: object) -> Iterator[str]:
    """Each value in a tree of dicts and lists, as text."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from leaves(member)
    else:
        yield str(value)
