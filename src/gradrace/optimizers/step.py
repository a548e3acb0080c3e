"""From a rule, with its named arguments, to the one signature that the loop calls."""

import inspect
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients
from gradrace.compile.fuse import Argument, fuse
from gradrace.compile.jit import (
    FLOAT,
    INT,
    STACK,
    VECTOR,
    Entry,
    compile_entry,
    implement,
    jitable,
    jitable_copy,
)
from gradrace.compile.shipping import dumps, with_neighbours
from gradrace.core.arrays import History, Matrix
from gradrace.core.objective import METHODS, OBJECTIVE, evaluate

# step(f, t, old, new, settings) reads the state from `old`, and writes it to `new`.
SIGNATURE = FLOAT(OBJECTIVE, INT, STACK, STACK, VECTOR)
SUBSCRIPTS = {"vector": "[{}, 0]", "history": "[{}]", "number": "[{}, 0, 0]"}
_entries: dict[tuple[str, str, int], Entry] = {}


@dataclass(frozen=True)
class Step:
    """A rule bound to the names of its settings, with any α first."""

    rule: Callable[..., Any]
    settings: tuple[str, ...]
    whole: tuple[str, ...] = ()  # the settings that are integers
    checked: bool = False  # whether compiled indices and integers are checked, at a small cost

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (dumps((self.rule, self.settings, self.whole, self.checked)),)

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The rule's parameters after `f` and `w`."""
        return list(inspect.signature(self.rule).parameters.values())[2:]

    @cached_property
    def state(self) -> dict[str, str]:
        """The kind of each variable that the rule returns, the weights first."""
        variables = (p for p in self.parameters if p.name not in ("t", *self.settings))
        return {"w": "vector"} | {p.name: _kind(p.annotation) for p in variables}

    @cached_property
    def integers(self) -> set[str]:
        """The arguments that the rule gets as integers."""
        annotated = {p.name for p in self.parameters if p.annotation in (int, "int")}
        return {"t", *self.whole, *annotated}

    @cached_property
    def _ingredients(self) -> list[object]:
        with with_neighbours(self.rule):
            return list(ingredients(self.rule, set()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._ingredients, self._body(), self.checked)

    @cached_property
    def needs(self) -> frozenset[str]:
        """What the rule asks of the objective: the methods that its code, or a helper's, names."""
        named = {name for name in METHODS if name in self._ingredients}
        return frozenset(part for name in named for part in name.split("_"))

    def new_state(self, size: int, memory: int) -> Matrix:
        return np.zeros((len(self.state), memory, size))

    def state_size(self, size: int, memory: int) -> int:
        """How many numbers the weights and the state hold."""
        sizes = {"vector": size, "history": size * memory, "number": 1}
        return sum(sizes[kind] for kind in self.state.values())

    def plain(self) -> Callable[..., float]:
        """The step, uncompiled."""

        def rule(*arguments: Any, **named: Any) -> Any:
            results = self.rule(*arguments, **named)
            if (len(results) if isinstance(results, tuple) else 1) != len(self.state):
                raise ValueError(
                    f"the rule must return exactly this: {', '.join(self.state)}. "
                    "An argument without a default is state."
                )
            return results

        step = _define(self._body(), rule)
        return with_neighbours(self.rule)(step) if hasattr(self.rule, "neighbours") else step

    def compiled(self) -> Entry:
        """Raises what Numba raises if it cannot compile the rule."""
        code = self.rule.__code__
        key = (self.fingerprint, code.co_filename, code.co_firstlineno)  # errors name the place
        if key not in _entries:
            _entries[key] = self._compile()
        return _entries[key]

    def fused(self) -> list[str] | None:
        """The body of the step as one loop over the weights, if the rule allows that."""
        if set(self.state.values()) != {"vector"}:
            return None
        arguments = {
            name: Argument(source, name in self.integers)
            for name, source in self._sources().items()
        }
        return fuse(self.rule, arguments, list(self.state))

    def _compile(self) -> Entry:
        if body := self.fused():
            return compile_entry(_define(body), SIGNATURE, _nrt=False)
        rule = jitable_copy(self.rule, self.checked)
        return compile_entry(_define(self._body(), rule), SIGNATURE)

    def _sources(self) -> dict[str, str]:
        """For each of the rule's arguments, the expression that reads it."""
        sources = {"t": "t"}
        for i, (variable, kind) in enumerate(self.state.items()):
            sources[variable] = "old" + SUBSCRIPTS[kind].format(i)
        for i, setting in enumerate(self.settings):
            sources[setting] = f"settings[{i}]"
        for name in self.integers:
            sources[name] = f"int({sources[name]})"
        return {p.name: sources[p.name] for p in self.parameters}

    def _body(self) -> list[str]:
        """For `descent`: result0, result1 = rule(f, old[0, 0], v=old[1, 0], …), then stores."""
        arguments = ", ".join(f"{name}={source}" for name, source in self._sources().items())
        results = ", ".join(f"result{i}" for i in range(len(self.state)))
        lines = [f"{results} = rule(f, old[0, 0], {arguments})"]
        for i, (variable, kind) in enumerate(self.state.items()):
            target = "new" + SUBSCRIPTS[kind].format(i)
            if kind != "number":
                lines.append(f"store({target}, result{i})")
            elif variable in self.integers:
                lines.append(f"{target} = exactly(result{i})")
            else:
                lines.append(f"{target} = result{i}")
        return lines


def _unpickle(data: bytes) -> Step:
    return Step(*pickle.loads(data))


def _kind(annotation: Any) -> str:
    """An annotation may be text that names something which was never imported."""
    if annotation in (float, int, "float", "int"):
        return "number"
    return "history" if annotation == History or str(annotation).endswith("History") else "vector"


def _define(body: list[str], rule: Any = None) -> Callable[..., float]:
    helpers = {"np": np, "evaluate": evaluate, "store": store, "exactly": exactly}
    scope = {"__name__": __name__, "rule": rule, **helpers}
    lines = ["def step(f, t, old, new, settings):", *body, "return 0.0"]
    exec("\n    ".join(lines), scope)
    return cast(Callable[..., float], scope["step"])


@jitable()
def exactly(integer: int) -> int:
    """State is kept in floats, which would round a larger integer."""
    if not -(2**53) <= integer <= 2**53:
        raise ValueError("state annotated with int must stay within 2**53. Make it a float.")
    return integer


def store(target: Matrix, value: Matrix) -> None:
    if np.shape(value) != target.shape:
        hint = "" if np.ndim(value) else ". Is `return` missing, or `: float` on a single number?"
        raise ValueError(f"a result has the shape {np.shape(value)}, not {target.shape}{hint}")
    target[:] = value


def _store_compiled(target: Matrix, value: Matrix) -> None:
    if value.shape != target.shape:
        raise ValueError("a result has the wrong shape")
    for i in range(target.size):  # slice assignment would take seconds to compile
        target.flat[i] = value.flat[i]


implement(store, _store_compiled, forceinline=True)
