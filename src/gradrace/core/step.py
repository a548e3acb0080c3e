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
from gradrace.core.fuse import fuse
from gradrace.core.jit import FLOAT, INT, STACK, VECTOR, Entry, compile_entry, jitable
from gradrace.core.objective import OBJECTIVE, evaluate

SIGNATURE = FLOAT(OBJECTIVE, INT, STACK, STACK, VECTOR)
VIEWS = {"vector": "[{}, 0]", "history": "[{}]", "number": "[{}, 0, 0]"}
_entries: dict[str, Entry] = {}


@dataclass(frozen=True)
class Step:
    """A rule bound to the names of its settings, α first."""

    rule: Callable[..., Any]
    settings: tuple[str, ...]
    whole: tuple[str, ...] = ()  # the settings that are integers
    checked: bool = False  # whether compiled indexing is checked, at a small cost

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
    def _ingredients(self) -> list[object]:
        return list(ingredients(self.rule, set()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._ingredients, self._call(), self.checked)

    @cached_property
    def needs_hessian(self) -> bool:
        return "hessian" in self._ingredients or "grad_hessian" in self._ingredients

    @cached_property
    def needs_solver(self) -> bool:
        return self.checked or "solve" in self._ingredients

    @cached_property
    def draws_noise(self) -> bool:
        return "random" in self._ingredients

    def new_state(self, size: int, memory: int) -> Matrix:
        return np.zeros((len(self.state), memory, size))

    def held(self, size: int, memory: int) -> int:
        sizes = {"vector": size, "history": size * memory, "number": 1}
        return sum(sizes[kind] for kind in self.state.values())

    def plain(self) -> Callable[..., float]:
        def counted(*arguments: Any, **named: Any) -> Any:
            results = self.rule(*arguments, **named)
            if (len(results) if isinstance(results, tuple) else 1) != len(self.state):
                raise ValueError(
                    f"the rule must return exactly this: {', '.join(self.state)}. "
                    "An argument without a default is state."
                )
            return results

        return _build("step", self._call(), counted)

    def compiled(self) -> Entry:
        """Raises what Numba raises if it cannot compile the rule."""
        if self.fingerprint not in _entries:
            name, vectors = f"step_{self.fingerprint}", set(self.state.values()) == {"vector"}
            if vectors and (fused := fuse(self.rule, self._slots(), list(self.state))):
                entry = compile_entry(_build(name, fused), SIGNATURE, _nrt=False)
            else:
                entry = compile_entry(
                    _build(name, self._call(), self._jitable(self.rule)), SIGNATURE
                )
            _entries[self.fingerprint] = entry
        return _entries[self.fingerprint]

    def _slots(self) -> dict[str, str]:
        """Where the step finds each of the rule's arguments."""
        slots = {v: "old" + VIEWS[kind].format(i) for i, (v, kind) in enumerate(self.state.items())}
        slots |= {setting: f"h[{i}]" for i, setting in enumerate(self.settings)} | {"t": "t"}
        whole = [p.name for p in self.parameters if p.annotation in (int, "int")] + [*self.whole]
        return {
            p.name: f"int({slots[p.name]})" if p.name in whole else slots[p.name]
            for p in self.parameters
        }

    def _call(self) -> list[str]:
        """For `descent`: new0, new1 = rule(f, old[0, 0], v=old[1, 0], …), then each is stored."""
        arguments = ", ".join(f"{name}={slot}" for name, slot in self._slots().items())
        results = ", ".join(f"new{i}" for i in range(len(self.state)))
        lines = [f"{results} = rule(f, old[0, 0], {arguments})"]
        for i, kind in enumerate(self.state.values()):
            slot = "spare" + VIEWS[kind].format(i)
            lines.append(f"{slot} = new{i}" if kind == "number" else f"store({slot}, new{i})")
        return lines

    def _jitable(self, rule: Any, copies: dict[Any, Any] | None = None) -> Any:
        """A copy of the rule, and of the plain functions that it calls, for Numba to compile."""
        copies = {} if copies is None else copies
        if rule not in copies:
            scope, code = rule.__globals__ | {"__name__": __name__}, rule.__code__
            # Numba takes no keyword-only arguments, so they become ordinary ones.
            count = code.co_argcount + code.co_kwonlyargcount
            code = code.replace(co_argcount=count, co_kwonlyargcount=0)
            defaults = (*(rule.__defaults__ or ()), *(rule.__kwdefaults__ or {}).values())
            copy = FunctionType(code, scope, None, defaults, rule.__closure__)
            # Compiled code is linked by name, so an edited rule must not share the old one's.
            copy.__qualname__ = f"{rule.__name__}_{self.fingerprint}"
            copies[rule] = jitable(boundscheck=self.checked, forceinline=True)(copy)
            for name, helper in references(rule).items():
                if isinstance(helper, FunctionType) and not helper.__module__.startswith("numpy"):
                    scope[name] = self._jitable(helper, copies)
        return copies[rule]


def _kind(annotation: Any) -> str:
    """An annotation may be text that names something which was never imported."""
    if annotation in (float, int, "float", "int"):
        return "number"
    return "history" if annotation == History or str(annotation).endswith("History") else "vector"


def _build(name: str, body: list[str], rule: Any = None) -> Callable[..., float]:
    scope = {"__name__": __name__, "np": np, "evaluate": evaluate, "store": store, "rule": rule}
    exec("\n    ".join([f"def {name}(f, t, old, spare, h):", *body, "return 0.0"]), scope)
    return cast(Callable[..., float], scope[name])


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


overload(store, strict=False, jit_options={"forceinline": True})(
    lambda target, value: _store_compiled
)
