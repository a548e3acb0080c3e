"""An optimizer is a rule, its default settings and the ranges that a race tunes them over."""

import functools
import inspect
import pickle
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gradrace.compile.shipping import dumps
from gradrace.compile.user_file import run_file
from gradrace.errors import InputError, unknown
from gradrace.optimizers import rules
from gradrace.optimizers.step import Step
from gradrace.paths import CONF
from gradrace.settings.field import default_field
from gradrace.settings.keys import Groups, Place, Training, Tunable, check

Value = float | str  # a batch size may be "full"
Ranges = Mapping[str, tuple[Value, Value]]
DECORATOR = "@gradrace.optimizer"
# A setting is a key and a column of runs.csv, so it can take the name of no other.
RESERVED = {*Training.declared(), *Groups.declared(), *Place.declared()} - {*Tunable.declared()}
RESERVED |= {"hidden", "tune", "run", "status", "loss", "work"}


@dataclass(frozen=True, eq=False)
class Optimizer:
    name: str
    rule: Callable[..., Any]
    defaults: Mapping[str, Value]
    tune: Ranges = field(default_factory=dict)
    own: bool = False  # whether it is the user's, and so must be tried out first
    compiled: bool = True
    uncounted: str | None = None  # completes "NAME is not ranked on work, because ..."

    @functools.cached_property
    def step(self) -> Step:
        first = ["alpha"] if "alpha" in self.defaults else []
        others = [key for key in self.defaults if key not in ("alpha", "batch_size")]
        whole = (key for key in others if isinstance(self.defaults[key], int))
        return Step(self.rule, (*first, *others), tuple(whole), checked=self.own)

    @property
    def config(self) -> dict[str, object]:
        """Its settings and ranges, as a file in conf/optimizer/ has them."""
        return {**self.defaults, "tune": {key: list(ends) for key, ends in self.tune.items()}}

    def configured(self, config: Mapping[str, Any]) -> "Optimizer":
        """With other values for its settings and ranges."""
        settings = {key: value for key, value in config.items() if key != "tune"}
        for key in settings.keys() - self.defaults.keys():
            raise unknown(f"setting of {self.name}", key, self.defaults)
        checked = {key: check(key, value, self.defaults[key]) for key, value in settings.items()}
        return define(
            self.name, self.rule, {**self.defaults, **checked}, config.get("tune"), self.own
        )

    def __reduce__(self) -> tuple[object, ...]:
        # Plain pickle would look the rule up by its name, which the decorator has taken over.
        return _unpickle, (dumps([getattr(self, f.name) for f in fields(self)]),)


def _unpickle(data: bytes) -> Optimizer:
    return Optimizer(*pickle.loads(data))


def define(
    name: str, rule: Callable[..., Any], defaults: Mapping[str, Any], tune: object, own: bool
) -> Optimizer:
    """An optimizer, with its settings and ranges checked."""
    if "alpha" in inspect.signature(rule).parameters and "alpha" not in defaults:
        raise InputError(f"{name} needs a default for its step size, as in alpha=0.01.")
    if clashes := [key for key in defaults if key in RESERVED]:
        raise InputError(f"{name} cannot call a setting {clashes[0]!r}: gradrace uses that name.")
    defaults = {"batch_size": "full", **defaults}
    checked = {key: check(key, value, like=value) for key, value in defaults.items()}
    if not isinstance(tune := tune or {}, Mapping):
        raise InputError(f"{name}'s tune must map each setting to its range, not be {tune!r}.")
    ranges = {key: _range(name, key, ends, checked) for key, ends in tune.items()}
    return Optimizer(name, rule, checked, ranges, own)


def _range(name: str, key: str, ends: object, defaults: Mapping[str, Value]) -> tuple[Value, Value]:
    if key not in defaults:
        raise unknown(f"setting for {name} to tune", key, defaults)
    if isinstance(ends, list | tuple) and len(ends) == 2:
        low, high = (check(key, end, like=defaults[key]) for end in ends)
        if low != "full" and (high == "full" or low < high):
            return low, high
    raise InputError(f"The range of {name}'s {key} must be a pair (low, high), not {ends!r}.")


def optimizer(
    rule: Any = None, *, batch_size: int | str = "full", tune: Ranges | None = None
) -> Any:
    """Make an optimizer of the decorated rule. Its arguments with defaults are its settings.

    Without `tune`, a race tunes any α from a hundredth of its default to a hundred times it.
    """
    if rule is None:
        return functools.partial(optimizer, batch_size=batch_size, tune=tune)
    if not inspect.isfunction(rule):
        raise InputError(f"{DECORATOR} goes on a plain function, and its options are keywords.")
    defaults = {
        p.name: float(p.default) if p.annotation in (float, "float") else p.default
        for p in inspect.signature(rule).parameters.values()
        if p.default is not p.empty
    }
    if tune is None and "alpha" in defaults:
        alpha = check("alpha", defaults["alpha"])
        tune = {"alpha": (alpha / 100, alpha * 100)}
    name = f"own_{rule.__name__}" if rule.__name__ in built_in() else rule.__name__
    return define(name, rule, defaults | {"batch_size": batch_size}, tune, own=True)


def built_in() -> list[str]:
    return sorted(path.stem for path in (CONF / "optimizer").glob("*.yaml"))


def members(choice: object) -> list[object]:
    """What `all` or `default` stands for. Any other choice stands for itself."""
    if choice == "all":
        return [*built_in()]
    return [*default_field()] if choice == "default" else [choice]


def resolve(choice: object) -> Optimizer:
    """The optimizer of this name, or in this Python file."""
    if isinstance(choice, Optimizer):
        return choice
    if isinstance(choice, str | Path) and str(choice).endswith(".py"):
        return _from_file(Path(choice).expanduser())
    if inspect.isfunction(choice):
        raise InputError(f"Decorate {choice.__name__} with {DECORATOR} to make it an optimizer.")
    file = CONF / f"optimizer/{choice}.yaml"
    if not (isinstance(choice, str) and file.stem == choice and file.is_file()):
        raise unknown("optimizer", choice, [*built_in(), "or the path of a .py file"])
    return _from_yaml(choice, file.read_text(encoding="utf-8"))


def resolve_all(choices: Iterable[object]) -> list[Optimizer]:
    """A choice may stand for a field of optimizers. A name that comes again is marked as a copy."""
    named: dict[str, Optimizer] = {}
    for choice in choices:
        for one in map(resolve, members(choice)):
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
    if not inspect.isfunction(function := getattr(rules, str(rule), None)):
        raise InputError(f"{name} names the rule {rule!r}, which rules.py does not have.")
    # A rule's settings are its last parameters. One that is left out would be taken for state.
    parameters = inspect.signature(function).parameters
    needed = list(dropwhile(lambda key: key not in ("alpha", *settings), parameters))
    for key in needed:
        if key not in settings:
            raise InputError(f"{name} needs a value for {key}, which its rule {rule} takes.")
    for key in settings.keys() - {*needed, "batch_size", "memory"}:
        raise unknown(f"setting of {name}", key, [*needed, "batch_size"])
    return define(name, function, settings, tune, own=False)


@functools.cache
def _from_yaml(name: str, text: str) -> Optimizer:
    config: Any = OmegaConf.to_object(OmegaConf.create(text))
    return from_config(name, config)


def _from_file(path: Path) -> Optimizer:
    defined, neighbours = run_file(path, "optimizer")
    found = [value for value in defined.values() if isinstance(value, Optimizer)]
    if len(found) != 1:
        raise InputError(f"{path} must hold one rule decorated with {DECORATOR}, not {len(found)}.")
    if neighbours:
        vars(found[0].rule)["neighbours"] = neighbours
    return found[0]
