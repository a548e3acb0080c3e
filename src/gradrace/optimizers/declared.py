"""What a rule says of itself, beyond its arguments."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, TypeVar, cast

from gradrace.core.arrays import Vector
from gradrace.core.blocks import Shape
from gradrace.errors import InputError, unknown
from gradrace.settings import checks

Rule = TypeVar("Rule", bound=Callable[..., Any])
Axes = tuple[int | str, ...]  # each a length, "rows", "weights" or the name of a setting
PerBlock = Callable[[Shape], Shape]  # from the shape of a block of weights to that of its state
Start = float | str | Callable[[Any, Vector], object]  # a number, "w", or a function of f and w

NEEDS = ("loss", "grad", "hessian", "hvp", "solve", "rows", "matrices")


@dataclass(frozen=True)
class Declared:
    needs: frozenset[str] | None = None  # unless they are declared, they are read off the code
    shapes: Mapping[str, Axes | PerBlock] = field(default_factory=dict)
    start: Mapping[str, Start] = field(default_factory=dict)
    scored: str = "w"  # the variable at which a run is scored, and ends


def declare(
    needs: str | Iterable[str] | None = None,
    shapes: Mapping[str, Axes | PerBlock] | None = None,
    start: Mapping[str, Start] | None = None,
    scored: str = "w",
) -> Callable[[Rule], Rule]:
    """A decorator. It marks a copy, so that one function may be declared in several ways."""
    declared = Declared(
        None if needs is None else _needs(needs),
        {name: _shape(name, shape) for name, shape in _by_name("shapes", shapes).items()},
        {name: _start(name, value) for name, value in _by_name("start", start).items()},
        scored,
    )

    def mark(rule: Any) -> Any:
        if declared == Declared():
            return rule
        copy = FunctionType(
            rule.__code__, rule.__globals__, None, rule.__defaults__, rule.__closure__
        )
        copy.__kwdefaults__ = rule.__kwdefaults__
        vars(functools.update_wrapper(copy, rule))["declared"] = declared
        return copy

    return mark


def declared_by(rule: object) -> Declared:
    return cast(Declared, getattr(rule, "declared", Declared()))


def _needs(given: object) -> frozenset[str]:
    needs = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for need in needs:
        if need not in NEEDS:
            raise unknown("need", need, NEEDS)
    return frozenset(map(str, needs))


def _by_name(option: str, given: object) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{option} must be a dict, by the names of the state, not {given!r}.")
    return given or {}


def _shape(name: str, given: object) -> Axes | PerBlock:
    if inspect.isfunction(given):
        return given
    axes = given if isinstance(given, list | tuple) and given else [given]
    length = checks.count(1, 10**12, '"rows", "weights", the name of a setting, or ')
    return tuple(a if isinstance(a, str) else length(f"An axis of {name}", a) for a in axes)


def _start(name: str, given: Any) -> Start:
    if inspect.isfunction(given) or (isinstance(given, str) and given == "w"):
        return given
    words = 'a finite number, "w", or a function of f and w'
    return float(checks.number(lambda _: True, words)(f"The start of {name}", given))
