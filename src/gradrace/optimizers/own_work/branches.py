"""Copies of a rule that take the other side of chosen branches.

No short run reaches every branch: one may wait for update 10,000, or for a small gradient.
"""

import builtins
import dis
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gradrace.compile.fingerprint import codes, enclosed, is_library, references
from gradrace.optimizers.own_work.meter import Line, Meter
from gradrace.optimizers.own_work.reading import library_of

Branch = tuple[CodeType, int]  # the offset of a conditional jump in some code
OPPOSITES = {
    dis.opmap[name]: dis.opmap[name.replace(one, other)]
    for one, other in (("IF_TRUE", "IF_FALSE"), ("IF_FALSE", "IF_TRUE"))
    for name in dis.opmap
    if name.endswith(one)
}
MOST_ON_A_LINE = 4


def branches_by_line(functions: Iterable[FunctionType]) -> dict[Line, list[Branch]]:
    """All branches but those in a `while` loop, which might never end if they were inverted."""
    found = defaultdict(list)
    for code in (code for function in functions for code in codes(function.__code__)):
        steps = list(dis.get_instructions(code))
        for_loops = {step.offset for step in steps if step.opname == "FOR_ITER"}
        for_loops |= {offset - 2 for offset in for_loops}  # a long one starts with a prefix
        while_loops = [
            range(step.argval, step.offset + 1)
            for step in steps
            if "JUMP_BACKWARD" in step.opname and step.argval not in for_loops
        ]
        for step in steps:
            line = step.positions.lineno if step.positions else None
            if line and step.opcode in OPPOSITES and not any(step.offset in w for w in while_loops):
                found[code.co_filename, line].append((code, step.offset))
    return found


def choices(branches: list[Branch]) -> Iterator[frozenset[Branch]]:
    """The ways to invert some of one line's branches. `if a and b` has two."""
    for count in range(1, MOST_ON_A_LINE + 1):
        yield from map(frozenset, itertools.combinations(branches, count))


class Copier:
    """Copies code with some branches inverted. The arrays that the copy makes are metered."""

    def __init__(self, inverted: frozenset[Branch], meter: Meter) -> None:
        self.inverted, self.meter = inverted, meter
        self.copies: dict[FunctionType, FunctionType] = {}
        self.random = np.random.RandomState(0)  # so that the caller's stream is left alone

    def copy(self, value: Any) -> Any:
        value = getattr(value, "py_func", value)  # a function that the user compiled
        library = library_of(value).partition(".")[0]
        if value is print or library in ("logging", "warnings"):
            return _Silent()
        if isinstance(value, ModuleType) and (library == "numpy" or not is_library(library)):
            return _Module(value, self)
        if isinstance(value, FunctionType) and not is_library(library):
            return self.copies.get(value) or self._function(value)
        if library == "numpy" and callable(value) and not isinstance(value, type | np.ufunc):
            if isinstance(getattr(value, "__self__", None), np.random.RandomState):
                value = getattr(self.random, value.__name__)
            return lambda *arguments, **keys: self.meter.call(value, arguments, keys)
        return value

    def _function(self, original: FunctionType) -> FunctionType:
        # Without builtins, an array's method fails where it imports its code, as `mean` does.
        scope = {"print": _Silent(), "__name__": original.__module__, "__builtins__": builtins}
        cells = {name: CellType() for name in original.__code__.co_freevars}
        code = self._code(original.__code__)
        copy = FunctionType(code, scope, None, original.__defaults__, tuple(cells.values()))
        copy.__kwdefaults__ = original.__kwdefaults__
        functools.update_wrapper(copy, original)
        self.copies[original] = copy  # before its helpers are copied, which may call it
        scope.update({name: self.copy(value) for name, value in references(original).items()})
        for name, value in enclosed(original).items():
            cells[name].cell_contents = self.copy(value)
        return copy

    def _code(self, code: CodeType) -> CodeType:
        instructions = bytearray(code.co_code)
        for owner, offset in self.inverted:
            if owner is code:
                instructions[offset] = OPPOSITES[instructions[offset]]
        constants = [self._code(c) if isinstance(c, CodeType) else c for c in code.co_consts]
        return code.replace(co_code=bytes(instructions), co_consts=tuple(constants))


class _Module:
    def __init__(self, module: ModuleType, copier: Copier) -> None:
        self._module, self._copier = module, copier

    def __getattr__(self, name: str) -> Any:
        return self._copier.copy(getattr(self._module, name))


class _Silent:
    """Stands in for printing and logging: a branch that was forced has nothing true to say."""

    def __getattr__(self, name: str) -> "_Silent":
        return self

    def __call__(self, *arguments: object, **keys: object) -> "_Silent":
        return self
