"""An optimizer is a rule, its default settings and the ranges that a race tunes them over."""

import functools
import inspect
import os
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gradrace.core import rules
from gradrace.core.step import Step
from gradrace.errors import InputError, unknown
from gradrace.paths import CONF
from gradrace.study.keys import DEFAULTS, check

Ranges = Mapping[str, tuple[Any, Any]]
RESERVED = (*DEFAULTS, "optimizer", "hidden", "out", "cluster", "run", "status", "loss", "work")


@dataclass(frozen=True, eq=False)
class Optimizer:
    name: str
    rule: Callable[..., Any]
    defaults: Mapping[str, Any]
    tune: Ranges = field(default_factory=dict)
    own: bool = False  # whether it is the user's, and so must be tried out first
    compiled: bool = True

    @functools.cached_property
    def step(self) -> Step:
        others = (key for key in self.defaults if key not in ("alpha", "batch_size"))
        return Step(self.rule, ("alpha", *others), checked=self.own)


def define(name: str, rule: Any, defaults: Mapping[str, Any], tune: Ranges, own: bool) -> Optimizer:
    """An optimizer, with its settings and ranges checked."""
    if "alpha" not in defaults:
        raise InputError(f"{name} needs a step size called alpha, with a default: alpha=0.01.")
    if clashes := [key for key in defaults if key in RESERVED]:
        raise InputError(f"{name} cannot call a setting {clashes[0]!r}: gradrace uses that name.")
    checked = {key: check(key, value) for key, value in {"batch_size": "full", **defaults}.items()}
    ranges = {key: _range(name, key, ends, checked) for key, ends in tune.items()}
    return Optimizer(name, rule, checked, ranges, own)


def _range(name: str, key: str, ends: Any, defaults: Mapping[str, Any]) -> tuple[Any, Any]:
    if key not in defaults:
        raise unknown(f"setting for {name} to tune", key, defaults)
    if isinstance(ends, list | tuple) and len(ends) == 2:
        low, high = (check(key, end) for end in ends)
        if low != "full" and (high == "full" or low < high):
            return low, high
    raise InputError(f"The range of {name}'s {key} must be a pair (low, high), not {ends!r}.")


def optimizer(
    *, batch_size: int | str = "full", tune: Ranges | None = None
) -> Callable[[Callable[..., Any]], Optimizer]:
    """Make an optimizer of the decorated rule. Its arguments with defaults are its settings.

    Without `tune`, a race tunes α from a hundredth of its default to a hundred times it.
    """

    def decorate(rule: Callable[..., Any]) -> Optimizer:
        parameters = inspect.signature(rule).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        alpha = check("alpha", defaults.get("alpha", 1))
        ranges = {"alpha": (alpha / 100, alpha * 100)} if tune is None else tune
        return define(rule.__name__, rule, defaults | {"batch_size": batch_size}, ranges, own=True)

    return decorate


def built_in() -> list[str]:
    return sorted(f.name[:-5] for f in os.scandir(CONF / "optimizer") if f.name.endswith(".yaml"))


def resolve(choice: object) -> Optimizer:
    """The optimizer of this name, or in this Python file."""
    if isinstance(choice, Optimizer):
        return choice
    if isinstance(choice, str | Path) and str(choice).endswith(".py"):
        return _from_file(Path(choice).expanduser())
    if not isinstance(choice, str) or choice not in built_in():
        raise unknown("optimizer", choice, [*built_in(), "or the path of a .py file"])
    return _from_yaml(choice, (CONF / "optimizer" / f"{choice}.yaml").read_text(encoding="utf-8"))


def resolve_all(choices: Iterable[object]) -> list[Optimizer]:
    """`all` stands for every built-in optimizer. A name that comes again is marked as a copy."""
    named: dict[str, Optimizer] = {}
    for choice in (each for c in choices for each in (built_in() if c == "all" else [c])):
        one = resolve(choice)
        while one.name in named:
            one = replace(one, name=f"{one.name}_copy")
        named[one.name] = one
    if not named:
        raise InputError("Name at least one optimizer.")
    return list(named.values())


def from_config(name: str, config: Mapping[str, Any]) -> Optimizer:
    """From what a file in conf/optimizer/ holds."""
    settings = dict(config)
    rule, tune = settings.pop("rule", name), settings.pop("tune", {})
    if not inspect.isfunction(getattr(rules, rule, None)):
        raise InputError(f"{name} names the rule {rule!r}, which core/rules.py does not have.")
    return define(name, getattr(rules, rule), settings, tune, own=False)


@functools.cache
def _from_yaml(name: str, text: str) -> Optimizer:
    config: Any = OmegaConf.to_object(OmegaConf.create(text))
    return from_config(name, config)


def _from_file(path: Path) -> Optimizer:
    """Run the file afresh each time, so that an edit always takes effect."""
    if not path.is_file():
        raise InputError(f"There is no optimizer file {str(path)!r}.")
    scope: dict[str, Any] = {"__name__": "gradrace_own_optimizer", "__file__": str(path)}
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), scope)
    except Exception as error:
        raise blame(error, str(path), getattr(error, "lineno", 1)) from error
    found = [value for value in scope.values() if isinstance(value, Optimizer)]
    if len(found) != 1:
        raise InputError(
            f"{path} must hold one rule decorated with @gradrace.optimizer(...), not {len(found)}."
        )
    return found[0]


def blame(error: BaseException, file: str, otherwise: int) -> InputError:
    """The error, placed at the last line that it passed through in the user's file."""
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{file}, line {lines[-1] if lines else otherwise}: {kind}{error}")
