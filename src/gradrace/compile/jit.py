"""How the engine is compiled, and how its separately compiled parts call each other.

The loop, each model and each rule are compiled on their own and meet by address. So a new rule
costs one small compilation, and the loop is compiled once.
"""

import functools
import inspect
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from gradrace.compile.cache import Cache, digest, entry_key
from gradrace.compile.fingerprint import functions, ingredients, is_library, references
from gradrace.compile.semantics import LikePython, NotLikePythonError
from gradrace.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

FLOAT, INT, FLAG = types.float64, types.int64, types.boolean
VECTOR, MATRIX = FLOAT[::1], FLOAT[:, ::1]
ROWS = types.int32[::1]

# Sums may be reordered, so that they vectorize. Full `fastmath` would remove the checks for NaN.
SUMS = {"contract", "reassoc"}
OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


def jitable(**options: Any) -> Callable[[F], F]:
    """Let compiled code call this function. From Python it stays an ordinary function."""
    return cast(Callable[[F], F], register_jitable(**OPTIONS | options))


def jitable_copy(function: Any, checked: bool) -> Callable[..., Any]:
    """A copy of a plain function, and of those that it calls, which compiled code can call.

    Users' code is `checked`: its indices are, and it gives Python's numbers or fails.
    """
    # A failed check names its line, so the lines are part of what is compiled.
    codes = [each.__code__ for each in functions(function)] if checked else []
    lines = [(code.co_filename, code.co_firstlineno, code.co_linetable) for code in codes]
    key = digest(ingredients(function), lines)
    options = {"boundscheck": True, "pipeline_class": LikePython} if checked else {}
    copies: dict[FunctionType, FunctionType] = {}

    def copy(original: FunctionType) -> FunctionType:
        if original not in copies:
            scope = original.__globals__ | {"__name__": __name__}
            copies[original] = _renamed(original, scope, key)
            jitable(forceinline=True, **options)(copies[original])
            for name, helper in references(original).items():
                if isinstance(helper, FunctionType) and not is_library(helper.__module__):
                    scope[name] = copy(helper)
        return copies[original]

    return copy(function)


def _renamed(function: Any, scope: dict[str, Any], key: str) -> FunctionType:
    """Compiled code is linked by name, so an edited function must not share the old one's."""
    code, name = function.__code__, f"{function.__name__}_{key}"
    # Numba takes no keyword-only arguments, so they become ordinary ones.
    count = code.co_argcount + code.co_kwonlyargcount
    code = code.replace(co_argcount=count, co_kwonlyargcount=0, co_qualname=name)
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    return FunctionType(code, scope, None, defaults, function.__closure__)


class Entry(int):
    """The address of a compiled function. Python can call it too, but no types are checked."""

    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def compile_entry(function: Callable[..., Any], signature: Any, **options: Any) -> Entry:
    """Compile `function`, or load it from the cache."""
    if numba.config.DISABLE_JIT:
        raise InputError("gradrace needs Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    options = OPTIONS | {"nogil": True} | options
    # Nothing in the function's code leads to the methods of its arguments.
    records = [arg.instance_class for arg in signature.args if hasattr(arg, "instance_class")]
    files = [__file__, *map(inspect.getfile, records)]
    key = entry_key(function, [str(signature), options], files)
    dispatcher = numba.njit(**options)(_renamed(function, function.__globals__, key))
    dispatcher._cache = Cache(key)
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature.args]
    entry = Entry(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
    entry.function = result.entry_point
    return entry


def compiled(function: Callable[..., Any], signature: Any, **options: Any) -> Entry:
    """Once for each function. Hashing its signature too would outlast many a call."""
    if not (kept := _place_for(function)):
        kept.append(compile_entry(function, signature, **options))
    return kept[0]


@functools.cache
def _place_for(_function: object) -> list[Entry]:
    """A global dictionary would be part of every fingerprint."""
    return []


def why_refused(error: Exception, file: str) -> str:
    """What kept the user's code in this file from being compiled."""
    if isinstance(error, NotLikePythonError):
        return str(error)
    lines = re.findall(rf"{re.escape(file)} \((\d+)\)", str(error))
    return "Numba cannot compile it" + (f" ({file}, line {lines[0]})" if lines else "")


def always_compiled(signature: Any) -> Callable[[F], F]:
    """For a loop over weights or rows: compiled code inlines it, and Python calls its entry."""

    def decorate(function: Any) -> Any:
        def from_python(*arguments: Any) -> Any:
            return compiled(function, signature, _nrt=False).function(*arguments)

        implement(from_python, function, forceinline=True, _nrt=False)
        vars(from_python)["inlined"] = function  # for its fingerprint
        return from_python

    return decorate


def implement(stand_in: Callable[..., Any], function: Callable[..., Any], **options: Any) -> None:
    """Where compiled code calls `stand_in`, let it run `function`."""
    same_signature = functools.wraps(function)(lambda *_: function)
    overload(stand_in, strict=False, jit_options=OPTIONS | options)(same_signature)


def call(entry: Callable[..., Any], arguments: tuple[Any, ...]) -> float:
    """Call an entry that returns a float, from compiled code or from Python."""
    return cast(float, entry(*arguments))


def _jump(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(FLOAT, arguments.types).as_pointer()
        status, result = convention.call_function(
            builder,
            builder.inttoptr(values[0], pointer),
            FLOAT,
            arguments.types,
            cgutils.unpack_tuple(builder, values[1]),
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return FLOAT(address, arguments), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element of a C-ordered array, by its flat index, without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        element = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, values[1:]
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read_soon = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(element, cgutils.voidptr_t), *to_read_soon])

    return types.void(array, INT), generate


jump, prefetch = intrinsic(_jump), intrinsic(_prefetch)
overload(call, inline="always", strict=False)(
    lambda entry, arguments: lambda entry, arguments: jump(entry, arguments)
)
