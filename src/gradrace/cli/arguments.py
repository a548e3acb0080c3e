"""The command line: Hydra's flags, and overrides in Hydra's grammar."""

import argparse
import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.core.override_parser.types import Override as Parsed
from hydra.errors import HydraException

from gradrace.errors import InputError, unknown
from gradrace.paths import CONF
from gradrace.settings.field import FILES, default_field, is_own
from gradrace.settings.keys import KEYS, Groups

MOST_VALUES = 10**7
PRIMARY = "config"


@dataclass(frozen=True)
class Override:
    key: str
    text: str | None
    prefix: str = ""  # +, ++ or ~

    @classmethod
    def parse(cls, argument: str) -> "Override":
        left, _, text = argument.partition("=")
        key = left.lstrip("+~")
        prefix = left.removesuffix(key)
        if key.startswith(("hydra/", "hydra.")):
            raise InputError(
                f"{key} is not used: gradrace runs a whole sweep itself. Use out=DIR to choose the "
                "folder, and cluster=local or cluster=tcp://… to spread the work."
            )
        if not re.fullmatch(r"\w[\w./-]*", key) or not (text or prefix == "~"):
            raise InputError(f"Expected key=value, not {argument!r}. See gradrace --help.")
        if text == "null" and key in Groups.declared():
            return cls(key, None, "~")
        return cls(key, text or None, prefix)

    def __str__(self) -> str:
        return self.prefix + self.key + ("" if self.text is None else f"={self.text}")

    @property
    def name(self) -> str:
        """A setting goes by one name, with or without its group before it."""
        return self.key.removeprefix("optimizer.").removeprefix("model.")

    @property
    def is_literal(self) -> bool:
        return self.key in KEYS and KEYS[self.key].literal and self.prefix != "~"

    def values(self, options: Sequence[str] = ()) -> list[Any]:
        """The one value, or all that are swept. `glob` chooses among the options."""
        if self.prefix == "~":
            return [None]
        try:
            parsed = OverridesParser.create().parse_override(f"key={self.text}")
            listed = list(islice(_swept(parsed, options), MOST_VALUES + 1))  # enough to be refused
        except (HydraException, ValueError, ArithmeticError) as error:
            raise InputError(
                f"Cannot read {self}. Give a value or, with -m, a,b,c or range(start,stop,step) "
                "with a step other than 0."
            ) from error
        if not listed:
            raise InputError(f"{self} has no values, so there is nothing to run.")
        return [value.text if isinstance(value, QuotedString) else value for value in listed]

    def names(self, options: Sequence[str]) -> list[str]:
        """The names that a config group is given. A path may hold what the grammar would reject."""
        text = str(self.text)
        if text.endswith(FILES) and Path(text).is_file():
            return [text]
        if text.endswith(")"):
            return list(map(str, self.values(options)))
        bare = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        return [name.strip() for name in bare.split(",")]

    def for_hydra(self) -> str:
        """Of a key with one value. It need not be in a file: the commands refuse unknown ones."""
        text = self.text
        if text and self.prefix != "~":
            parsed = OverridesParser.create().parse_override(f"key={text}")
            text = next(parsed.sweep_string_iterator()) if parsed.is_sweep_override() else text
        return str(Override(self.key, text, self.prefix or "++"))


def _swept(parsed: Parsed, options: Sequence[str]) -> Iterable[object]:
    if isinstance(value := parsed.value(), Glob):
        return value.filter(list(options))
    return parsed.sweep_iterator() if parsed.is_sweep_override() else [value]


@dataclass(frozen=True)
class Command:
    overrides: Mapping[str, Override]  # by key
    files: tuple[str, ...] = ()
    multirun: bool = False
    show: bool = False
    resolve: bool = False
    config_dir: Path | None = None
    config_name: str = PRIMARY

    def available(self, group: str) -> list[str]:
        """The options of a config group."""
        folders = [CONF, self.config_dir] if self.config_dir else [CONF]
        return sorted({path.stem for top in folders for path in (top / group).glob("*.yaml")})

    def is_group(self, override: Override) -> bool:
        key = override.key
        return key in Groups.declared() or (key not in KEYS and bool(self.available(key)))

    def options(self, group: Override) -> list[str]:
        """Those that the override names."""
        available, options = self.available(group.key), []
        if group.key == "model" and str(group.text).endswith(".py"):
            return group.names(available)
        for name in group.names(available):
            is_optimizer = group.key == "optimizer"
            if is_optimizer and name == "all":
                options += available
            elif is_optimizer and name == "default":
                own = self.config_dir.glob("optimizer/*.yaml") if self.config_dir else []
                options += [*default_field(), *sorted(path.stem for path in own)]
            elif name in available or (is_optimizer and is_own(name)):
                options.append(name)
            else:
                files = ["or the path of a .py or .yaml file"] if is_optimizer else []
                raise unknown(group.key, name, [*available, *files])
        return list(dict.fromkeys(options))

    @property
    def chosen(self) -> dict[str, str]:
        """What each config group is given."""
        groups = filter(self.is_group, self.overrides.values())
        return {group.key: str(group.text) for group in groups if group.prefix != "~"}

    def choosing(self, **options: str) -> "Command":
        """With these options of config groups."""
        chosen = {group: Override(group, option) for group, option in options.items()}
        return replace(self, overrides={**self.overrides, **chosen})

    def without(self, names: Container[str]) -> "Command":
        kept = {key: each for key, each in self.overrides.items() if each.name not in names}
        return replace(self, overrides=kept)

    def words(self) -> list[str]:
        """The arguments that decide what is composed."""
        folder = [f"--config-dir={self.config_dir}"] if self.config_dir else []
        name = [f"--config-name={self.config_name}"] if self.config_name != PRIMARY else []
        return [*folder, *name, *map(str, self.overrides.values())]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See gradrace --help.")


def parse(arguments: Sequence[str], takes_files: bool = False) -> Command:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=lambda text: Path(text).expanduser())
    parser.add_argument("-cn", "--config-name", default=PRIMARY)
    given = parser.parse_intermixed_args(arguments)
    if given.resolve and not given.cfg:
        raise InputError("--resolve goes with --cfg job.")
    if given.config_dir and not given.config_dir.is_dir():
        raise InputError(f"There is no folder {given.config_dir} for --config-dir.")
    files = [word for word in given.words if takes_files and _is_file(word)]
    overrides = [Override.parse(word) for word in given.words if word not in files]
    return Command(
        {override.key: override for override in overrides},
        tuple(files),
        multirun=given.multirun,
        show=bool(given.cfg),
        resolve=given.resolve,
        config_dir=given.config_dir,
        config_name=given.config_name,
    )


def _is_file(word: str) -> bool:
    return os.path.isfile(word) or not re.match(r"~[\w.]+$|.*=", word)  # noqa: PTH113 (never raises)
