"""Filling vectors in compiled code, where an assignment to a slice takes seconds to compile."""

from numba import types

from gradrace.compile.jit import VECTOR, always_compiled
from gradrace.core.arrays import Vector


@always_compiled(types.void(VECTOR))
def clear(x: Vector) -> None:
    for i in range(x.size):
        x[i] = 0.0


@always_compiled(types.void(VECTOR, VECTOR))
def copy(source: Vector, target: Vector) -> None:
    for i in range(source.size):
        target[i] = source[i]
