"""Reading a rule's code for data and routines that it gets without paying."""

import builtins
import dis
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gradrace.compile.fingerprint import codes, enclosed, functions, is_library, walk
from gradrace.core import descent
from gradrace.optimizers import rules

# A call into these takes time in proportion to its arrays, or is counted when the rule is run.
PLAIN_LIBRARIES = {
    *("builtins", "cmath", "collections", "copy", "dataclasses", "decimal", "fractions"),
    *("functools", "itertools", "logging", "math", "numba", "numpy", "operator", "statistics"),
    *("typing", "warnings"),
}
COSTLY_MODULES = ("numpy.linalg", "numpy.fft", "numpy.polynomial")
COSTLY_FUNCTIONS = {
    *("convolve", "corrcoef", "correlate", "cov", "einsum", "polyfit", "roots", "tensordot"),
    *("eval", "exec", "open", "fromfile", "genfromtxt", "load", "loadtxt", "memmap"),
    *("save", "savetxt", "savez", "savez_compressed"),
}
CHEAP_FUNCTIONS = {"norm", "vector_norm", "vecdot", "LinAlgError"}
FEW = 8  # a list of so many numbers is taken for coefficients, whatever the problem's size


def place(file: str, line: int | None) -> str:
    return f"({Path(file).name}, line {line})"


def library_of(value: object) -> str:
    """The module that a function or an object comes from."""
    if isinstance(value, ModuleType):
        return value.__name__
    return getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__


def uncounted_name(code_of_rule: object, rows: int, size: int) -> str | None:
    for function in functions(code_of_rule):
        scope = vars(builtins) | function.__globals__ | enclosed(function) | _defaults(function)
        for code in codes(function.__code__):
            for name, value, line in _mentions(code, scope):
                where = place(code.co_filename, line)
                if _is_data(value, rows, size):
                    return f"it reads {name} {where}, data that it does not get from f"
                if any(map(_is_costly, _contents(value))):
                    return f"it calls {name} {where}, whose arithmetic is not counted"
    return None


def _defaults(function: FunctionType) -> dict[str, Any]:
    """The function's local names hide the global ones, and hold their defaults at first."""
    code = function.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = zip(positional, reversed(function.__defaults__ or ()), strict=False)
    local = dict.fromkeys(code.co_varnames + code.co_cellvars)
    return local | dict(defaults) | (function.__kwdefaults__ or {})


def _mentions(code: CodeType, scope: dict[str, Any]) -> Iterator[tuple[str, Any, int | None]]:
    """Each dotted name in the code, such as np.linalg.inv, with its value and its line."""
    name, value, imported = "", None, None
    for step in dis.get_instructions(code):
        # One instruction may work on two variables. The second ends up on top of the stack.
        words = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if step.opname.startswith(("STORE_FAST", "STORE_DEREF")) and value is not None:
            scope[words[0]] = value
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            name, value = f"{name}.{step.argval}", getattr(value, step.argval, None)
        elif any(load in step.opname for load in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")):
            name, value = words[-1], scope.get(words[-1])
        elif step.opname == "IMPORT_NAME":
            imported = step.argval
            name, value = imported, sys.modules.get(imported.partition(".")[0])
        elif step.opname == "IMPORT_FROM":  # `import a.b as c` takes b from a
            name = step.argval
            value = getattr(sys.modules.get(str(imported)), name, getattr(value, name, None))
        elif step.opname != "EXTENDED_ARG":
            name, value = "", None
        if value is not None:
            yield name, value, step.positions.lineno if step.positions else None


def _contents(value: object) -> list[object]:
    """What a container or an object holds. Functions and modules are read in their own turn."""
    if isinstance(value, FunctionType | ModuleType):
        return [value]
    return list(walk(value, set()))


def _is_data(value: object, rows: int, size: int) -> bool:
    """Whether it holds a matrix, or a number for each row or for each weight."""
    if isinstance(value, list | tuple) and len(value) in (rows, size) and len(value) > FEW:
        return True
    shapes = (getattr(part, "shape", None) for part in _contents(value))
    return any(
        isinstance(shape, tuple) and (len(shape) > 1 or shape in ((rows,), (size,)))
        for shape in shapes
    )


def _is_costly(value: object) -> bool:
    if not callable(value) or isinstance(value, np.ufunc):
        return False
    module, name = library_of(value), getattr(value, "__name__", "")
    top = module.partition(".")[0]
    if top == "gradrace":
        return not module.startswith((rules.__name__, descent.__name__))
    if not is_library(module) or name in CHEAP_FUNCTIONS:
        return False
    plain = top.lstrip("_") in PLAIN_LIBRARIES and not module.startswith(COSTLY_MODULES)
    return not plain or name in COSTLY_FUNCTIONS
