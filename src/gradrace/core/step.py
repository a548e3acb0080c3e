"""From a rule, with its named arguments, to the one signature that the loop calls."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.extending import overload

from gradrace.core.arrays import History, Matrix
from gradrace.core.cache import digest
from gradrace.core.fingerprint import ingredients, references
from gradrace.core.jit import FLOAT, INT, STACK, VECTOR, Entry, compile_entry, jitable
from gradrace.core.objective import OBJECTIVE

SIGNATURE = FLOAT(OBJECTIVE, INT, STACK, STACK, VECTOR)
VIEWS = {"vector": "[{}, 0]", "history": "[{}]", "number": "[{}, 0, 0]"}
_entries: dict[str, Entry] = {}


@dataclass(frozen=True)
class Step:
    """A rule bound to the names of its settings, α first."""

    rule: Callable[..., Any]
    settings: tuple[str, ...]
    checked: bool = False  # whether compiled indexing is checked, at a small cost

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The rule's parameters after `f` and `w`."""
        return list(inspect.signature(self.rule, eval_str=True).parameters.values())[2:]

    @cached_property
    def state(self) -> dict[str, str]:
        """The kind of each variable that the rule returns, the weights first."""
        kinds = {History: "history", float: "number"}
        variables = (p for p in self.parameters if p.name not in ("t", *self.settings))
        return {"w": "vector"} | {p.name: kinds.get(p.annotation, "vector") for p in variables}

    @cached_property
    def _ingredients(self) -> list[object]:
        return list(ingredients(self.rule, set()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._ingredients, self._source("step"), self.checked)

    @cached_property
    def needs_hessian(self) -> bool:
        return "hessian" in self._ingredients or "grad_hessian" in self._ingredients

    @cached_property
    def needs_solver(self) -> bool:
        return "solve" in self._ingredients

    def new_state(self, size: int, memory: int) -> Matrix:
        return np.zeros((len(self.state), memory, size))

    def held(self, size: int, memory: int) -> int:
        sizes = {"vector": size, "history": size * memory, "number": 1}
        return sum(sizes[kind] for kind in self.state.values())

    def plain(self) -> Callable[..., float]:
        return self._build("step", self.rule)

    def compiled(self) -> Entry:
        """Raises what Numba raises if it cannot compile the rule."""
        if self.fingerprint not in _entries:
            step = self._build(f"{self.rule.__name__}_{self.fingerprint}", self._jitable(self.rule))
            _entries[self.fingerprint] = compile_entry(step, SIGNATURE)
        return _entries[self.fingerprint]

    def _source(self, name: str) -> str:
        """For `descent`: new = rule(f, old[0, 0], old[1, 0], h[0], h[1]), then each is stored."""
        slots = {v: "old" + VIEWS[kind].format(i) for i, (v, kind) in enumerate(self.state.items())}
        slots |= {setting: f"h[{i}]" for i, setting in enumerate(self.settings)} | {"t": "t"}
        arguments = [
            (f"{p.name}=" if p.kind is p.KEYWORD_ONLY else "")
            + (f"int({slots[p.name]})" if p.annotation is int else slots[p.name])
            for p in self.parameters
        ]
        results = [f"new{i}" for i in range(len(self.state))]
        lines = [
            f"def {name}(f, t, old, spare, h):",
            f"{', '.join(results)} = rule(f, old[0, 0], {', '.join(arguments)})",
        ]
        for i, kind in enumerate(self.state.values()):
            slot = "spare" + VIEWS[kind].format(i)
            lines.append(f"{slot} = new{i}" if kind == "number" else f"store({slot}, new{i})")
        return "\n    ".join([*lines, "return 0.0"])

    def _build(self, name: str, rule: Callable[..., Any]) -> Callable[..., float]:
        name = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
        scope: dict[str, Any] = {"__name__": __name__, "rule": rule, "store": store}
        exec(self._source(name), scope)
        return cast(Callable[..., float], scope[name])

    def _jitable(self, rule: Any, copies: dict[Any, Any] | None = None) -> Any:
        """A copy of the rule, and of the plain functions that it calls, for Numba to compile."""
        copies = {} if copies is None else copies
        if rule not in copies:
            scope = rule.__globals__ | {"__name__": __name__}
            copy = FunctionType(rule.__code__, scope, None, rule.__defaults__, rule.__closure__)
            copy.__kwdefaults__ = rule.__kwdefaults__
            # Compiled code is linked by name, so an edited rule must not share the old one's.
            copy.__qualname__ = f"{rule.__name__}_{self.fingerprint}"
            copies[rule] = jitable(boundscheck=self.checked, forceinline=True)(copy)
            for name, helper in references(rule).items():
                if isinstance(helper, FunctionType) and not helper.__module__.startswith("numpy"):
                    scope[name] = self._jitable(helper, copies)
        return copies[rule]


def store(target: Matrix, value: Matrix) -> None:
    if np.shape(value) != target.shape:
        raise ValueError(f"a result has the shape {np.shape(value)}, not {target.shape}")
    target[:] = value


def _store_compiled(target: Matrix, value: Matrix) -> None:
    if value.shape != target.shape:
        raise ValueError("a result has the wrong shape")
    for i in range(target.size):  # slice assignment would take seconds to compile
        target.flat[i] = value.flat[i]


overload(store, strict=False, jit_options={"forceinline": True})(
    lambda target, value: _store_compiled
)
