"""The source code that takes a rule, with its named arguments, to the loop's one signature.

    step(f, t, old, new, arrays, settings) -> the operations that its own arithmetic is charged

It reads the state from `old` and writes it to `new`, but for what lies in `arrays`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from gradrace.compile.fuse import Argument, fuse
from gradrace.compile.jit import FLOAT, INT, MATRIX, VECTOR
from gradrace.core.evaluation import evaluate
from gradrace.core.objective import OBJECTIVE
from gradrace.optimizers.state import HELPERS, Variable

SIGNATURE = FLOAT(OBJECTIVE, INT, MATRIX, MATRIX, VECTOR, VECTOR)
PER_NUMBER = 4.0  # operations charged to an update for each number in the weights and the state


@dataclass(frozen=True)
class StepSource:
    parameters: list[str]  # the rule's, after `f` and `w`
    settings: tuple[str, ...]
    whole: tuple[str, ...]
    state: Mapping[str, Variable]

    def body(self, update: list[str] | None = None) -> list[str]:
        """Of state that has an axis of rows, only the batch's are charged for."""
        variables = self.state.values()
        starts = [f"    {line}" for each in variables for line in each.starting()]
        touched = [each.count(self._lengths("len(f.rows)")) for each in variables]
        return [
            *(each.carving(self._lengths("f.n")) for each in variables if each.kind == "array"),
            *(["if t == 1:", *starts] if starts else []),
            *(update or self._call()),
            f"return {PER_NUMBER} * ({' + '.join(touched)})",
        ]

    def fused(self, rule: Callable[..., Any]) -> list[str] | None:
        vectors = [name for name, each in self.state.items() if each.kind == "vector"]
        arguments = {
            name: Argument(source, name in self._integers(), name in vectors)
            for name, source in self._arguments().items()
        }
        results = [Argument(v.place("new"), False, v.name in vectors) for v in self.state.values()]
        return fuse(rule, arguments, results)

    def _call(self) -> list[str]:
        """For `descent`: result0, result1 = rule(f, old[0], v=old[1], …), then stores."""
        arguments = ", ".join(f"{name}={source}" for name, source in self._arguments().items())
        results = {f"result{i}": variable for i, variable in enumerate(self.state.values())}
        arrays = {result: each for result, each in results.items() if each.kind == "array"}
        return [
            f"{', '.join(results)} = rule(f, old[0], {arguments})",
            *(each.storing("new", r) for r, each in results.items() if r not in arrays),
            *(f"own_{r} = apart({each.place('new')}, {r})" for r, each in arrays.items()),
            *(each.storing("new", f"own_{r}") for r, each in arrays.items()),
        ]

    def _arguments(self) -> dict[str, str]:
        """For each of the rule's, the expression that reads it."""
        sources = {"t": "t"} | {key: f"settings[{i}]" for i, key in enumerate(self.settings)}
        for name, variable in self.state.items():
            place = variable.place("old")
            sources[name] = f"list({place})" if callable(variable.shape) else place
        for name in self._integers():
            sources[name] = f"int({sources[name]})"
        return {name: sources[name] for name in self.parameters}

    def _integers(self) -> set[str]:
        return {"t", *self.whole, *(v.name for v in self.state.values() if v.kind == "int")}

    def _lengths(self, rows: str) -> dict[str, str]:
        """For each name that an axis may have, the expression for its length."""
        whole = {key: f"int(settings[{self.settings.index(key)}])" for key in self.whole}
        return {**whole, "rows": rows, "weights": "f.size"}


def function_of(body: list[str], functions: Mapping[str, object]) -> Callable[..., float]:
    helpers = {helper.__name__: helper for helper in (*HELPERS, evaluate)}
    scope = {"__name__": __name__, "np": np, **helpers, **functions}
    exec("\n    ".join(["def step(f, t, old, new, arrays, settings):", *body]), scope)
    return cast(Callable[..., float], scope["step"])
