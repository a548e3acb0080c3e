"""A rule that treats each weight alone, as one loop over the weights.

Numba gives each array expression its own loop and its own allocation, which on small problems
costs ten times the arithmetic. So the rule is run once on symbols, which write down what is done
to them. Anything but elementwise arithmetic on floats stops that, and the rule is compiled as it
stands.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gradrace.compile.fingerprint import names

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"}
LOGIC = (np.bitwise_and, np.bitwise_or, np.logical_and, np.logical_or, np.logical_not)


class Argument(NamedTuple):
    source: str  # the expression that reads it, or that a result is written to
    is_integer: bool
    per_weight: bool

    @property
    def element(self) -> str:
        return f"{self.source}[i]" if self.per_weight else self.source


@dataclass
class Listing:
    """The lines written so far."""

    before_loop: list[str] = field(default_factory=list)
    in_loop: list[str] = field(default_factory=list)


class Symbol(NDArrayOperatorsMixin):
    """A variable of the fused code, which holds a float, an int or a bool."""

    def __init__(self, listing: Listing, formula: str, per_weight: bool, kind: type = float):
        self.listing, self.per_weight, self.kind = listing, per_weight, kind
        self.name = f"x{len(listing.before_loop) + len(listing.in_loop)}"
        lines = listing.in_loop if per_weight else listing.before_loop
        lines.append(f"{self.name} = {formula}")

    def __repr__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        raise TypeError("a branch")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keys: Any) -> "Symbol":
        plain = all(type(x) in (Symbol, int, float) for x in inputs)
        if method != "__call__" or keys or ufunc.signature or ufunc.nout != 1 or not plain:
            raise TypeError("not elementwise")
        per_weight = any(isinstance(x, Symbol) and x.per_weight for x in inputs)
        return Symbol(self.listing, _formula(ufunc, inputs), per_weight, _kind(ufunc, inputs))


def _formula(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> str:
    terms = [f"({x!r})".replace("inf", "np.inf").replace("nan", "np.nan") for x in inputs]
    if ufunc is np.power:  # a compiled integer to a negative power is 0
        terms[0] = f"float{terms[0]}"
    if operator := OPERATORS.get(ufunc.__name__):
        return operator.join(terms)
    return f"np.{ufunc.__name__}({', '.join(terms)})"


def _kind(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> type:
    """The type of the result. Raises TypeError unless it is sure to be Python's when compiled."""
    kinds = [x.kind if isinstance(x, Symbol) else type(x) for x in inputs]
    constants = [x for x in inputs if not isinstance(x, Symbol)]
    result = ufunc.resolve_dtypes((*map(np.dtype, kinds), None))[-1]
    is_reciprocal = ufunc is np.power and isinstance(inputs[1], int) and inputs[1] < 0
    if set(kinds) == {bool}:
        if ufunc in LOGIC:
            return bool
    elif result == np.bool_:
        return bool
    elif result == np.float64 or is_reciprocal:
        return float
    elif ufunc in (np.add, np.subtract) and constants and abs(constants[0]) < 2**32:
        return int  # as in t + 1, which cannot overflow
    raise TypeError("arithmetic on integers or truth values")


def fuse(
    rule: Callable[..., Any], arguments: dict[str, Argument], targets: list[Argument]
) -> list[str] | None:
    """The body of a step, or None. `arguments` are the rule's after `f` and `w`."""
    if not _only_arithmetic(rule, set()):
        return None
    listing = Listing()
    w = Symbol(listing, "old[0, i]", per_weight=True)
    g = Symbol(listing, "g[i]", per_weight=True)
    symbols = {
        name: Symbol(listing, each.element, each.per_weight, int if each.is_integer else float)
        for name, each in arguments.items()
    }
    gradients_at: list[Symbol] = []

    def grad(at: Symbol) -> Symbol:
        gradients_at.append(at)
        return g

    try:
        results = rule(SimpleNamespace(grad=grad), w, **symbols)
    except (TypeError, AttributeError):
        return None
    results = results if isinstance(results, tuple) else (results,)
    forms = [result.per_weight if isinstance(result, Symbol) else None for result in results]
    one_gradient_at_w = len(gradients_at) == 1 and gradients_at[0] is w
    if forms != [target.per_weight for target in targets] or not one_gradient_at_w:
        return None
    for target, result in zip(targets, results, strict=True):
        lines = listing.in_loop if target.per_weight else listing.before_loop
        lines.append(f"{target.element} = {result!r}")
    return [
        "g = f.gradient",
        "evaluate(f, old[0], g, False)",
        *listing.before_loop,
        "for i in range(g.size):",
        *(f"    {line}" for line in listing.in_loop),
    ]


def _only_arithmetic(function: Any, seen: set[Any]) -> bool:
    """Symbols cannot notice a random draw or a side effect, so the code may not mention any."""
    seen.add(function)
    for name in names(function.__code__):
        value = function.__globals__.get(name, getattr(np, name, None))
        if isinstance(value, FunctionType):
            if value not in seen and not _only_arithmetic(value, seen):
                return False
        elif not (name == "grad" or value is np or isinstance(value, np.ufunc | int | float)):
            return False
    return function.__closure__ is None
