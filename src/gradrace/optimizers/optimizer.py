"""An optimizer is a rule, its default settings and the ranges that a race tunes them over."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gradrace.compile.shipping import by_value
from gradrace.errors import InputError, unknown
from gradrace.optimizers.declared import Axes, PerBlock, Start, declare
from gradrace.optimizers.step import Step
from gradrace.settings.field import built_in
from gradrace.settings.keys import (
    OWN_CONDITIONS,
    Conditions,
    Groups,
    Place,
    Training,
    Tunable,
    check,
)

Value = float | str  # a batch size may be "full"
Ranges = Mapping[str, tuple[Value, Value]]
DECORATOR = "@gradrace.optimizer"


@dataclass(frozen=True, eq=False)
class Optimizer:
    name: str
    rule: Callable[..., Any]
    defaults: Mapping[str, Value]
    tune: Ranges = field(default_factory=dict)
    own: bool = False  # whether it is the user's, and so must be tried out first
    compiled: bool = True
    uncounted: str | None = None  # completes "NAME is not ranked on work, because ..."
    conditions: Mapping[str, Any] = field(default_factory=dict)  # such as a schedule of its own
    given: frozenset[str] = frozenset()  # the settings whose value or range the user chose
    stem: str | None = None  # of its file, which may be easier to type than its name

    @functools.cached_property
    def step(self) -> Step:
        return Step(self.rule, *self.setting_names, checked=self.own)

    @property
    def setting_names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those that the rule gets, with any α first, and those of them that are integers."""
        first = ["alpha"] if "alpha" in self.defaults else []
        others = [key for key in self.defaults if key not in ("alpha", "batch_size")]
        whole = (key for key in others if isinstance(self.defaults[key], int))
        return (*first, *others), tuple(whole)

    @property
    def config(self) -> dict[str, object]:
        """Its settings and ranges, as a file in conf/optimizer/ has them."""
        tune = {key: list(ends) for key, ends in self.tune.items()}
        return {**self.defaults, **self.conditions, "tune": tune}

    def has(self, key: str) -> bool:
        return key in self.defaults or key in self.conditions

    def require_step_size(self, conditions: Conditions) -> None:
        """A warm-up and a schedule act on α. Scaling a rule's moves instead would be wrong.

        Its state, or a PyTorch optimizer's own weights, would no longer agree with `w`.
        """
        given = [key for key in ("warmup", "schedule") if key in conditions.changes()]
        if given and "alpha" not in self.defaults:
            key, off = given[0], getattr(Conditions, given[0])
            raise InputError(
                f"{self.name} has no step size alpha for {key} to act on. Give the rule one, or "
                f"leave {key} unset. In a race, {self.stem or self.name}.{key}={off} exempts it."
            )

    def changed(self, changes: Mapping[str, Any]) -> "Optimizer":
        """With these values, which are fixed unless `changes["tune"]` gives them a range too.

        There, None in place of a range fixes a setting at its default.
        """
        values = {key: value for key, value in changes.items() if value is not None}
        ranges = as_ranges(self.name, values.pop("tune", None))
        if not values and not ranges:
            return self  # and so its step is not made again
        conditions = {key: check(key, values.pop(key)) for key in OWN_CONDITIONS if key in values}
        for key in (*values, *ranges):
            if key in Training.declared() and key not in (*Tunable.declared(), *OWN_CONDITIONS):
                raise InputError(f"{key} cannot be set for {self.name} alone. Give it to all.")
            if key not in self.defaults:
                raise unknown(f"setting of {self.name}", key, self.defaults)
        defaults = {k: check(k, values.get(k, old), like=old) for k, old in self.defaults.items()}
        kept = {key: None if key in values else ends for key, ends in self.tune.items()}
        tune = _checked_ranges(self.name, kept | ranges, defaults)
        return replace(
            self,
            defaults=defaults,
            tune=tune,
            conditions={**self.conditions, **conditions},
            given=self.given | {*values, *ranges},
        )

    def with_same_step(self, **fields: Any) -> "Optimizer":
        """With other fields. The step is not made again, so its fingerprint stays as it was."""
        copy = replace(self, **fields)
        vars(copy)["step"] = self.step
        return copy

    def __reduce__(self) -> tuple[object, ...]:
        return by_value(self)


def define(
    name: str, rule: Callable[..., Any], defaults: Mapping[str, Any], tune: object, own: bool
) -> Optimizer:
    """An optimizer, with its settings and ranges checked."""
    if "alpha" in inspect.signature(rule).parameters and "alpha" not in defaults:
        raise InputError(f"{name} needs a default for its step size, as in alpha=0.01.")
    if clashes := [key for key in defaults if own and key in reserved()]:
        raise InputError(f"{name} cannot call a setting {clashes[0]!r}: gradrace uses that name.")
    defaults = {"batch_size": "full", **defaults}
    checked = {key: check(key, value, like=value) for key, value in defaults.items()}
    return Optimizer(
        name, rule, checked, _checked_ranges(name, as_ranges(name, tune), checked), own
    )


def reserved() -> set[str]:
    """A setting is a key and a column of runs.csv, so it can take the name of no other."""
    from gradrace.models.catalog import setting_names  # slow to import, and drawing needs none

    keys = {*Training.declared(), *Groups.declared(), *Place.declared(), *setting_names()}
    return keys - {*Tunable.declared()} | {"tune", "run", "status", "loss", "work"}


def by_stem(optimizers: Collection[Optimizer]) -> dict[str, str]:
    """The names of those whose files are called otherwise."""
    names = {each.name for each in optimizers}
    return {each.stem: each.name for each in optimizers if each.stem and each.stem not in names}


def as_ranges(owner: str, tune: object) -> dict[str, object]:
    if not isinstance(tune := tune or {}, Mapping):
        raise InputError(f"{owner}'s tune must map each setting to its range, not be {tune!r}.")
    return dict(tune)


def _checked_ranges(name: str, tune: Mapping[str, object], defaults: Mapping[str, Value]) -> Ranges:
    return {k: _range(name, k, ends, defaults) for k, ends in tune.items() if ends is not None}


def _range(name: str, key: str, ends: object, defaults: Mapping[str, Value]) -> tuple[Value, Value]:
    if key not in defaults:
        raise unknown(f"setting for {name} to tune", key, defaults)
    if isinstance(ends, list | tuple) and len(ends) == 2:
        low, high = (check(key, end, like=defaults[key]) for end in ends)
        if low != "full" and (high == "full" or low < high):
            return low, high
    raise InputError(f"The range of {name}'s {key} must be a pair (low, high), not {ends!r}.")


def optimizer(
    rule: Any = None,
    *,
    batch_size: int | str = "full",
    tune: Ranges | None = None,
    needs: str | Iterable[str] | None = None,
    shapes: Mapping[str, Axes | PerBlock] | None = None,
    start: Mapping[str, Start] | None = None,
    scored: str = "w",
) -> Any:
    """Make an optimizer of the decorated rule. Its arguments with defaults are its settings.

    Without `tune`, a race tunes any α from a hundredth of its default to a hundred times it.
    docs/optimizers.md explains the other options.
    """
    marked = declare(needs, shapes, start, scored)

    def decorate(rule: Any) -> Optimizer:
        if not inspect.isfunction(rule):
            raise InputError(f"{DECORATOR} goes on a plain function, and its options are keywords.")
        return _own(marked(rule), batch_size, tune)

    return decorate if rule is None else decorate(rule)


def _own(rule: Callable[..., Any], batch_size: int | str, tune: Ranges | None) -> Optimizer:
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
