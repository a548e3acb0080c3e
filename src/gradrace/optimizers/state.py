"""Where a rule's variables are kept, and the source code that reads and writes them.

The weights, other vectors and single numbers each have a slab: a row of `old`, and one of `new`.
State of any other shape may be large. It lies once, in the flat vector `arrays`, and a rule may
change it in place.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradrace.compile.jit import implement, jitable
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.blocks import Shape, size_of, split
from gradrace.optimizers.declared import Axes, PerBlock, Start

Arrays = Matrix | list[Matrix]  # one, or one for each block of weights


@dataclass(frozen=True)
class Variable:
    name: str
    index: int  # among the slabs, or else among the arrays
    kind: str  # "vector", "float", "int" or "array"
    shape: Axes | PerBlock  # which for a single number is ()
    start: Start

    @property
    def is_number(self) -> bool:
        return self.kind in ("float", "int")

    def place(self, side: str) -> str:
        """The expression for it, in `old` or in `new`."""
        if self.kind == "array":
            return f"array{self.index}"
        return f"{side}[{self.index}, 0]" if self.is_number else f"{side}[{self.index}]"

    def numbers(self, lengths: Mapping[str, int], blocks: Sequence[Shape]) -> int:
        """How many it holds, where the named axes have these lengths."""
        if callable(self.shape):
            return size_of([_as_shape(self.shape(block)) for block in blocks])
        return math.prod(lengths[axis] if isinstance(axis, str) else axis for axis in self.shape)

    def count(self, lengths: Mapping[str, str]) -> str:
        """The same, as an expression."""
        if callable(self.shape):
            return f"sum(each.size for each in {self.place('old')})"
        return " * ".join(self._axes(lengths)) or "1"

    def carving(self, lengths: Mapping[str, str]) -> str:
        """The line that takes an array off the front of `arrays`."""
        if callable(self.shape):
            carved = f"carve_blocks(arrays, f.blocks(old[0]), shape_{self.name})"
        else:
            carved = f"carve(arrays, ({', '.join(self._axes(lengths))},))"
        return f"{self.place('old')}, arrays = {carved}"

    def starting(self) -> Iterator[str]:
        """The line that gives it its first value, if that is not 0."""
        if callable(self.start):
            yield self.storing("old", f"start_{self.name}(f, old[0].copy())")
        elif self.start == "w":
            yield self.storing("old", "old[0]")
        elif self.start:
            place = self.place("old")
            yield f"{place} = {self.start}" if self.is_number else f"fill({place}, {self.start})"

    def storing(self, side: str, value: str) -> str:
        if self.is_number:
            return f"{self.place(side)} = {f'exactly({value})' if self.kind == 'int' else value}"
        return f"store({self.place(side)}, {value})"

    def _axes(self, lengths: Mapping[str, str]) -> list[str]:
        assert not callable(self.shape)
        return [lengths[axis] if isinstance(axis, str) else str(axis) for axis in self.shape]


def _as_shape(shape: Any) -> Shape:
    return tuple(shape) if isinstance(shape, Sequence) else (shape,)


# What the source code calls.


@jitable(forceinline=True)
def carve(arrays: Vector, shape: Shape) -> tuple[Matrix, Vector]:
    size = 1
    for length in shape:
        size *= length
    return arrays[:size].reshape(shape), arrays[size:]


def carve_blocks(arrays: Vector, blocks: list[Matrix], shape: PerBlock) -> tuple[Arrays, Vector]:
    views = split(arrays, [_as_shape(shape(block.shape)) for block in blocks])
    return views, arrays[sum(view.size for view in views) :]


@jitable()
def exactly(integer: int) -> int:
    """State is kept in floats, which would round a larger integer."""
    if not -(2**53) <= integer <= 2**53:
        raise ValueError("state annotated with int must stay within 2**53. Make it a float.")
    return integer


def apart(target: Arrays, value: Any) -> Any:
    """A copy, as the value may be a view of an array that is stored first. Or the target itself."""
    if isinstance(target, list):
        return [apart(*pair) for pair in _pairs(target, value)]
    return value if value is target else np.array(value)


def store(target: Arrays, value: Any) -> None:
    if isinstance(target, list):
        for pair in _pairs(target, value):
            store(*pair)
    elif np.shape(value) != target.shape:
        hint = "" if np.ndim(value) else ". Is `return` missing, or `: float` on a single number?"
        raise ValueError(f"a result has the shape {np.shape(value)}, not {target.shape}{hint}")
    elif value is not target:
        target[...] = value


def fill(target: Arrays, value: float) -> None:
    for array in target if isinstance(target, list) else [target]:
        array.fill(value)


def _pairs(targets: list[Matrix], values: object) -> Iterator[tuple[Matrix, Any]]:
    if not isinstance(values, list | tuple) or len(values) != len(targets):
        raise ValueError(f"state for each block must stay a list of {len(targets)} arrays")
    return zip(targets, values, strict=True)


def _apart_compiled(target: Matrix, value: Matrix) -> Matrix:
    return value if value is target else value.copy()


def _store_compiled(target: Matrix, value: Matrix) -> None:
    if value.shape != target.shape:
        raise ValueError("a result has the wrong shape")
    for i in range(0 if value is target else target.size):  # a slice takes seconds to compile
        target.flat[i] = value.flat[i]


def _fill_compiled(target: Matrix, value: float) -> None:
    target.fill(value)


implement(apart, _apart_compiled, forceinline=True)
implement(store, _store_compiled, forceinline=True)
implement(fill, _fill_compiled, forceinline=True)
HELPERS = (carve, carve_blocks, exactly, apart, store, fill)
