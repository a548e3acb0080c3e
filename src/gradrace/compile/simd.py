"""Two blocks of vector arithmetic that LLVM does not find by itself. They work on any processor.

A matrix is given as a flat array that starts at its first element, and a stride between its rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gradrace.compile.jit import INT, VECTOR

HEIGHT, WIDTH = 6, 8  # of the largest tile whose sums stay in the registers
SQUARE = 4
CONTRACT = ("contract",)


def _tile(
    _: Any,
    height: Any,
    width: Any,
    depth: Any,
    A: Any,
    a_row: Any,
    a_column: Any,
    B: Any,
    b_row: Any,
    C: Any,
    c_row: Any,
) -> Any:
    """C += A B, for a C of up to HEIGHT × WIDTH. It reads WIDTH numbers of each row of B."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        height, width, depth, A, a_row, a_column, B, b_row, C, c_row = _pointers(
            context, builder, signature, arguments
        )
        lanes = ir.VectorType(ir.DoubleType(), WIDTH)
        for rows in range(1, HEIGHT + 1):  # code for each height, so that its loops are unrolled
            with builder.if_then(builder.icmp_signed("==", height, height.type(rows))):
                sums = [cgutils.alloca_once_value(builder, lanes(None)) for _ in range(rows)]
                with cgutils.for_range(builder, depth) as k:
                    b = builder.load(_vector(builder, _at(builder, B, k.index, b_row)), align=8)
                    column = _at(builder, A, k.index, a_column)
                    for i, total in enumerate(sums):
                        a = _spread(builder, builder.load(_at(builder, column, i, a_row)))
                        _add(builder, total, builder.fmul(a, b, flags=CONTRACT))
                targets = [_at(builder, C, i, c_row) for i in range(rows)]
                _add_rows(builder, targets, list(map(builder.load, sums)), width)

    return types.void(INT, INT, INT, VECTOR, INT, INT, VECTOR, INT, VECTOR, INT), generate


def _add_rows(builder: Any, targets: list[Any], vectors: list[Any], width: Any) -> None:
    with builder.if_else(builder.icmp_signed("==", width, width.type(WIDTH))) as (whole, part):
        with whole:
            for target, vector in zip(targets, vectors, strict=True):
                _add(builder, _vector(builder, target), vector)
        with part, cgutils.for_range(builder, width) as j:
            for target, vector in zip(targets, vectors, strict=True):
                number = builder.extract_element(vector, j.index)
                _add(builder, builder.gep(target, [j.index]), number)


def _flip(_: Any, A: Any, a_row: Any, B: Any, b_row: Any) -> Any:
    """B = Aᵀ, for SQUARE × SQUARE numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        A, a_row, B, b_row = _pointers(context, builder, signature, arguments)

        def row(matrix: Any, i: int, stride: Any) -> Any:
            return _vector(builder, _at(builder, matrix, i, stride), SQUARE)

        a, b, c, d = (builder.load(row(A, i, a_row), align=8) for i in range(SQUARE))
        for j in range(2):
            upper = builder.shuffle_vector(a, b, _indices(j, j + 4, j + 2, j + 6))
            lower = builder.shuffle_vector(c, d, _indices(j, j + 4, j + 2, j + 6))
            for k in (0, 2):
                column = builder.shuffle_vector(upper, lower, _indices(k, k + 1, k + 4, k + 5))
                builder.store(column, row(B, j + k, b_row), align=8)

    return types.void(VECTOR, INT, VECTOR, INT), generate


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with a pointer for each array."""
    return [
        context.make_array(kind)(context, builder, value).data if kind == VECTOR else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _at(builder: Any, pointer: Any, index: Any, stride: Any) -> Any:
    index = stride.type(index) if isinstance(index, int) else index
    return builder.gep(pointer, [builder.mul(index, stride)])


def _vector(builder: Any, pointer: Any, size: int = WIDTH) -> Any:
    return builder.bitcast(pointer, ir.VectorType(ir.DoubleType(), size).as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, WIDTH)(None)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, _indices(*[0] * WIDTH))


def _add(builder: Any, pointer: Any, value: Any) -> None:
    total = builder.fadd(builder.load(pointer, align=8), value, flags=CONTRACT)
    builder.store(total, pointer, align=8)


def _indices(*indices: int) -> Any:
    return ir.VectorType(cgutils.int32_t, len(indices))(list(indices))


tile, flip = intrinsic(_tile), intrinsic(_flip)
