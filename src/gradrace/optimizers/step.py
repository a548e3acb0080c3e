"""A rule as the loop runs it: its state, its needs, and its code, compiled or not."""

import contextlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients
from gradrace.compile.jit import Entry, compile_entry, jitable_copy
from gradrace.compile.semantics import NotLikePythonError
from gradrace.compile.shipping import by_value, with_neighbours
from gradrace.compile.user_file import blame
from gradrace.core.arrays import History
from gradrace.core.blocks import Shape, size_of
from gradrace.core.objective import METHODS
from gradrace.errors import InputError, unknown
from gradrace.optimizers.declared import Axes, Declared, PerBlock, declared_by
from gradrace.optimizers.state import Variable
from gradrace.optimizers.step_source import SIGNATURE, StepSource, function_of

_entries: dict[tuple[str, str, int], Entry] = {}


@dataclass(frozen=True)
class Step:
    """A rule bound to the names of its settings, with any α first."""

    rule: Callable[..., Any]
    settings: tuple[str, ...]
    whole: tuple[str, ...] = ()  # the settings that are integers
    checked: bool = False  # whether compiled indices and integers are checked, at a small cost

    def __reduce__(self) -> tuple[Any, ...]:
        return by_value(self)

    @cached_property
    def declared(self) -> Declared:
        return declared_by(self.rule)

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The rule's parameters after `f` and `w`."""
        return list(inspect.signature(self.rule).parameters.values())[2:]

    @cached_property
    def state(self) -> dict[str, Variable]:
        """The variables that the rule returns, the weights first."""
        state = {"w": Variable("w", 0, "vector", ("weights",), 0.0)}
        for p in self.parameters:
            if p.name not in ("t", *self.settings):
                kind, shape = self._form(p)
                index = sum((each.kind == "array") == (kind == "array") for each in state.values())
                start = self.declared.start.get(p.name, 0.0)
                state[p.name] = Variable(p.name, index, kind, shape, start)
        for name in (*self.declared.shapes, *self.declared.start):
            if name == "w" or name not in state:
                raise unknown("state", name, list(state)[1:])
        return state

    @property
    def slabs(self) -> int:
        return len(self.state) - len(self._arrays)

    @cached_property
    def scored_slab(self) -> int:
        vectors = {name: each.index for name, each in self.state.items() if each.kind == "vector"}
        if self.declared.scored not in list(vectors):
            raise unknown("vector to score", self.declared.scored, vectors)
        return vectors[self.declared.scored]

    @cached_property
    def source(self) -> StepSource:
        return StepSource([p.name for p in self.parameters], self.settings, self.whole, self.state)

    @cached_property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """The rule, and those that it has declared, by their names in the step's code."""
        shapes = {f"shape_{k}": v for k, v in self.declared.shapes.items() if callable(v)}
        starts = {f"start_{k}": v for k, v in self.declared.start.items() if callable(v)}
        return {"rule": self.rule, **shapes, **starts}

    @cached_property
    def _ingredients(self) -> list[object]:
        with with_neighbours(self.rule):
            return ingredients(list(self.functions.values()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._ingredients, self.source.body(), self.scored_slab, self.checked)

    def mentions(self, name: str) -> bool:
        """Whether the rule's code, or a helper's, has this name."""
        return name in self._ingredients

    @cached_property
    def needs(self) -> frozenset[str]:
        """What the rule asks of a problem. Unless it declares that, the methods that it names."""
        if self.declared.needs is not None:
            return self.declared.needs
        return frozenset(
            part for name in filter(self.mentions, METHODS) for part in name.split("_")
        )

    def array_size(self, rows: int, blocks: Sequence[Shape], settings: Mapping[str, Any]) -> int:
        """How many numbers `arrays` must hold."""
        lengths = {key: max(0, int(settings[key])) for key in self.whole}
        lengths |= {"rows": rows, "weights": size_of(blocks)}
        try:
            return sum(array.numbers(lengths, blocks) for array in self._arrays)
        except Exception as error:  # in the user's function for a shape
            raise self.blame(error) from error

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

        step = function_of(self.source.body(), self.functions | {"rule": rule})
        return with_neighbours(self.rule)(step) if hasattr(self.rule, "neighbours") else step

    def running(self) -> contextlib.AbstractContextManager[object]:
        """What must surround uncompiled runs."""
        return contextlib.nullcontext()

    def compiled(self) -> Entry:
        """Raises what Numba raises if it cannot compile the rule."""
        code = self.rule.__code__
        key = (self.fingerprint, code.co_filename, code.co_firstlineno)  # errors name the place
        if key not in _entries:
            _entries[key] = self._compile()
        return _entries[key]

    def fused(self) -> list[str] | None:
        """The update as one loop over the weights, if the rule allows that."""
        if len(self.functions) > 1 or any(v.kind in ("array", "int") for v in self.state.values()):
            return None
        return self.source.fused(self.rule)

    def blame(self, error: BaseException) -> InputError:
        """The error at the user's line, or else at the rule's last."""
        code = self.rule.__code__
        return blame(error, code.co_filename, max(line for _, _, line in code.co_lines() if line))

    @cached_property
    def _arrays(self) -> list[Variable]:
        return [variable for variable in self.state.values() if variable.kind == "array"]

    def _form(self, parameter: inspect.Parameter) -> tuple[str, Axes | PerBlock]:
        """An annotation may be text that names something which was never imported."""
        annotation, named = parameter.annotation, (*self.whole, "rows", "weights")
        if shape := self.declared.shapes.get(parameter.name):
            for axis in () if callable(shape) else shape:
                if isinstance(axis, str) and axis not in named:
                    raise unknown(f"axis of {parameter.name}", axis, named)
            return "array", shape
        if annotation in (float, int, "float", "int"):
            return getattr(annotation, "__name__", annotation), ()
        if annotation == History or str(annotation).endswith("History"):
            return "array", ("memory" if "memory" in named else 1, "weights")
        return "vector", ("weights",)

    def _compile(self) -> Entry:
        if update := self.fused():
            return compile_entry(function_of(self.source.body(update), {}), SIGNATURE, _nrt=False)
        if any(callable(array.shape) for array in self._arrays):
            raise NotLikePythonError("it has state for each block, which Numba cannot hold")
        copies = {name: jitable_copy(each, self.checked) for name, each in self.functions.items()}
        return compile_entry(function_of(self.source.body(), copies), SIGNATURE)
