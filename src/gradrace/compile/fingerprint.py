"""What a function's behaviour depends on: its code, and all that the code refers to."""

import contextlib
import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from cloudpickle import dumps
from numba import types
from numba.core.runtime import rtsys

INSTALLED = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
# Where Numba's functions and intrinsics, and functools' caches, keep the function that they wrap.
WRAPPED = ("py_func", "_defn", "__wrapped__")
BOUND = ("__func__", "__self__", "fget", "func", "args", "keywords")


def codes(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code mentions."""
    return tuple(name for inner in codes(code) for name in inner.co_names)


def references(function: FunctionType) -> dict[str, Any]:
    """The globals that the function mentions."""
    scope = function.__globals__
    return {name: scope[name] for name in names(function.__code__) if name in scope}


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The variables that the function takes from the function around it."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def imports(function: FunctionType) -> Iterator[ModuleType]:
    """The modules that the function imports in its body. They are imported now."""
    for code in codes(function.__code__):
        if dis.opmap["IMPORT_NAME"] not in code.co_code[::2]:  # disassembling is slow
            continue
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with contextlib.suppress(ImportError):  # the function may expect that
                    yield __import__(
                        step.argval, function.__globals__, None, members.argval, level.argval
                    )


def is_library(module_name: str | None) -> bool:
    """Whether the module is known by its name and version, so that its code need not be read."""
    top = str(module_name).partition(".")[0]
    if top in ("gradrace", "__main__"):
        return False
    module = sys.modules.get(top)
    installed = str(getattr(module, "__file__", "")).startswith(INSTALLED)
    return top in sys.stdlib_module_names or (installed and hasattr(module, "__version__"))


def walk(value: Any, seen: set[int], wanted: tuple[str, ...] = ()) -> Iterator[object]:
    """The value and all that it leads to. Of a module, only the `wanted` members are followed."""
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from walk(item, seen, wanted)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_varnames, *value.co_names)
        yield from walk(value.co_consts, seen)
    elif isinstance(value, staticmethod | classmethod | property | MethodType | partial):
        yield from walk([getattr(value, name, None) for name in BOUND], seen, wanted)
    elif id(value) not in seen:
        yield from _walk_object(value, seen, wanted)


def _walk_object(value: Any, seen: set[int], wanted: tuple[str, ...]) -> Iterator[object]:
    if isinstance(value, FunctionType):
        value = getattr(value, "inlined", value)  # see `always_compiled`
    inside = seen | {id(value)}
    if isinstance(value, FunctionType) and not is_library(value.__globals__.get("__name__")):
        seen.add(id(value))
        yield value
        defaults = (value.__defaults__, value.__kwdefaults__)
        outside = (enclosed(value), references(value), list(imports(value)))
        yield from walk((value.__code__, defaults, outside), seen, names(value.__code__))
    elif isinstance(value, ModuleType):
        yield value
        if not is_library(value.__name__):
            yield from walk([vars(value).get(name) for name in wanted], inside, wanted)
    elif isinstance(value, types.Type):
        yield str(value)
    elif isinstance(value, type) and not is_library(value.__module__):
        members = {k: v for k, v in vars(value).items() if not k.startswith("__") or callable(v)}
        members.pop("_abc_impl", None)  # an abstract class's cache
        yield from walk([members, value.__bases__], inside, wanted)
    elif isinstance(value, _of_torch("Tensor")):  # its pickle holds an address
        yield from (value.detach().cpu().numpy(), value.requires_grad)
    elif _is_read_by_members(value):
        yield from walk([type(value), vars(value)], inside, wanted)
    elif callable(value) and (wrapped := _wrapped(value)):
        yield getattr(value, "targetoptions", {}).get("fastmath")
        yield from walk([wrapped, getattr(value, "__closure__", None) and enclosed(value)], inside)
    else:
        yield value


def _is_read_by_members(value: object) -> bool:
    is_own = not is_library(type(value).__module__) and hasattr(value, "__dict__")
    return is_own or isinstance(value, _of_torch("Module", "torch.nn"))


def _of_torch(name: str, module: str = "torch") -> Any:
    """PyTorch's class, for `isinstance`. Until someone imports it, nothing is one."""
    return getattr(sys.modules.get(module), name, ())


def _wrapped(value: object) -> FunctionType | None:
    """The function inside a library's wrapper, unless it is a library's too."""
    for name in WRAPPED:
        inner = getattr(value, name, None)
        if isinstance(inner, FunctionType) and not is_library(inner.__module__):
            return inner
    return None


def functions(value: object) -> list[FunctionType]:
    """The functions that the value leads to, apart from those of libraries."""
    found = (part for part in walk(value, set()) if isinstance(part, FunctionType))
    return [each for each in found if not is_library(each.__globals__.get("__name__"))]


def ingredients(value: object, skipped: Iterable[object] = ()) -> list[object]:
    """Values with a stable repr that change whenever `value` would act differently."""
    return list(map(stable, walk(value, set(map(id, skipped)))))


def stable(part: object) -> object:
    """A stand-in for one thing that `walk` found, whose repr is the same in every process."""
    if isinstance(part, str | bytes | int | float | tuple | None):
        return part
    if isinstance(part, ModuleType):
        return part.__name__, _version(part.__name__)
    if isinstance(part, FunctionType):
        library = part.__globals__.get("__name__", "")
        if is_library(library) and not part.__closure__:
            return library, part.__qualname__, _version(library)
        return _pickled(part) if is_library(library) else "function"  # whose code follows
    if isinstance(part, set | frozenset):
        return sorted(repr(ingredients(item)) for item in part)
    if part is rtsys:  # Numba's one runtime, which cannot be pickled
        return "rtsys"
    if isinstance(part, np.ndarray):
        return part.shape, part.dtype.str, hashlib.sha256(part.tobytes()).hexdigest()
    return _pickled(part)


def _version(module_name: str) -> object:
    return getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", None)


def _pickled(value: object) -> object:
    try:
        return dumps(value)
    except Exception:  # an open file, say: its repr holds an address, so nothing will be reused
        return repr(value), id(value)
