"""A rule that treats each weight alone, as one loop over the weights.

Numba gives each array expression its own loop and its own allocation, which on small problems
costs ten times the arithmetic. So the rule is run once on symbols, which write down what is done
to them. Anything but elementwise arithmetic stops that, and the rule is compiled as it stands.
"""

from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gradrace.core.fingerprint import names

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"}


class Symbol(NDArrayOperatorsMixin):
    """A number in the fused code. `code` has the lines before the loop, and those inside it."""

    def __init__(self, code: tuple[list[str], list[str]], formula: str, per_weight: bool) -> None:
        self.code, self.per_weight = code, per_weight
        self.name = f"x{len(code[0]) + len(code[1])}"
        code[per_weight].append(f"{self.name} = {formula}")

    def __repr__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        raise TypeError("a branch")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keys: Any) -> "Symbol":
        plain = all(type(x) in (Symbol, int, float) for x in inputs)
        if method != "__call__" or keys or ufunc.signature or ufunc.nout != 1 or not plain:
            raise TypeError("not elementwise")
        terms, operator = [_term(x) for x in inputs], OPERATORS.get(ufunc.__name__)
        if operator == "**":  # a compiled integer to a negative power is 0
            terms[0] = f"float{terms[0]}"
        formula = operator.join(terms) if operator else f"np.{ufunc.__name__}({', '.join(terms)})"
        return Symbol(self.code, formula, any(getattr(x, "per_weight", False) for x in inputs))


def _term(x: object) -> str:
    return f"({x!r})".replace("inf", "np.inf").replace("nan", "np.nan")


def fuse(rule: Callable[..., Any], slots: dict[str, str], variables: list[str]) -> list[str] | None:
    """The body of a step, or None. `slots` says where to read each argument after `f` and `w`."""
    if not _only_arithmetic(rule, set()):
        return None
    code: tuple[list[str], list[str]] = ([], [])
    w, g = Symbol(code, "old[0, 0, i]", True), Symbol(code, "g[i]", True)
    arguments = {
        name: Symbol(code, f"old[{variables.index(name)}, 0, i]", True)
        if name in variables
        else Symbol(code, slot, False)
        for name, slot in slots.items()
    }
    asked: list[Symbol] = []

    def grad(at: Symbol) -> Symbol:
        asked.append(at)
        return g

    try:
        results = rule(SimpleNamespace(grad=grad), w, **arguments)
    except (TypeError, AttributeError):
        return None
    results = results if isinstance(results, tuple) else (results,)
    whole = [isinstance(result, Symbol) and result.per_weight for result in results]
    if whole != [True] * len(variables) or len(asked) != 1 or asked[0] is not w:
        return None
    inside = code[1] + [f"spare[{k}, 0, i] = {result!r}" for k, result in enumerate(results)]
    start = ["g = f.gradient", "evaluate(f, old[0, 0], g, f.X[:0], False)"]
    return [*start, *code[0], "for i in range(g.size):", *(f"    {line}" for line in inside)]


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
