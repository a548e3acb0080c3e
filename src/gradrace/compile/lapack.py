"""The BLAS and LAPACK routines that Numba does not offer, taken from SciPy.

Fortran sees a C-ordered matrix transposed: its "lower triangle" is our upper one.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

LOWER, AS_IS = ord("L"), ord("N")


def _routine(library: str, name: str) -> Any:
    """A function for compiled code, which takes the routine's arguments as one tuple."""
    # Linking by name, not by address, keeps the compiled code valid in another process.
    symbol = f"gradrace_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def by_reference(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            pointer = context.make_array(kind)(context, builder, value).data
        else:
            if isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int32)
            pointer = cgutils.alloca_once_value(builder, value)
        return builder.bitcast(pointer, cgutils.voidptr_t)

    def routine(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
            pairs = zip(arguments.types, cgutils.unpack_tuple(builder, values[0]), strict=True)
            pointers = [by_reference(context, builder, *pair) for pair in pairs]
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
            builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), pointers)

        return types.void(arguments), generate

    return intrinsic(routine)


dsyrk = _routine("blas", "dsyrk")  # symmetric product
dpotrf = _routine("lapack", "dpotrf")  # Cholesky factor
dpstrf = _routine("lapack", "dpstrf")  # the same, with pivoting
dpotrs = _routine("lapack", "dpotrs")  # solve with that factor
