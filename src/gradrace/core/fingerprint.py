"""What a function's behaviour depends on: its code, and all that the code refers to."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from cloudpickle import dumps

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
WRAPPED = ("__func__", "__self__", "fget", "func", "args", "keywords")


def names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names(constant)


def references(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in names(function.__code__) if name in scope}


def ingredients(value: Any, seen: set[int], wanted: tuple[str, ...] = ()) -> Iterator[object]:
    """Values with a stable repr that change whenever `value` would act differently."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = (value.__code__, value.__defaults__, value.__kwdefaults__, cells, references(value))
        yield from ingredients(parts, seen, tuple(names(value.__code__)))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_varnames, *value.co_names)
        yield from ingredients(value.co_consts, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__, getattr(value, "__version__", None)
        if not _is_library(value) and id(value) not in seen:
            used = [vars(value).get(name) for name in wanted]
            yield from ingredients(used, seen | {id(value)}, wanted)
    elif isinstance(value, type) and _is_users(value):
        if id(value) not in seen:
            members = {
                k: v for k, v in vars(value).items() if not k.startswith("__") or callable(v)
            }
            yield from ingredients([members, value.__bases__], seen | {id(value)}, wanted)
    elif isinstance(value, staticmethod | classmethod | property | MethodType | partial):
        yield from ingredients([getattr(value, name, None) for name in WRAPPED], seen, wanted)
    elif _is_users(type(value)) and hasattr(value, "__dict__"):
        if id(value) not in seen:
            yield from ingredients([type(value), vars(value)], seen | {id(value)}, wanted)
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from ingredients(item, seen, wanted)
    elif isinstance(value, np.ndarray):
        yield value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, str | int | float | None):
        yield value
    elif not isinstance(value, FunctionType):
        yield _pickled(value)


def _is_users(kind: type) -> bool:
    return not _is_library(sys.modules.get(kind.__module__))


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    return str(getattr(module, "__file__", LIBRARIES[0])).startswith(LIBRARIES)


def _pickled(value: object) -> object:
    try:
        return dumps(value)
    except TypeError:  # an open file, say: its repr holds an address, so nothing will be reused
        return repr(value), id(value)
