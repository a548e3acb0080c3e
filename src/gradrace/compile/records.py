"""Named tuples with methods, and checks on their arguments, in compiled code."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import (
    intrinsic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
)
from numpy.typing import NDArray

from gradrace.compile.jit import MATRIX, OPTIONS, VECTOR

Record = TypeVar("Record")


class RecordType(types.NamedTuple):  # type: ignore[misc]
    """A Numba type of its own, so that the methods do not appear on every named tuple."""


register_model(RecordType)(models.TupleModel)


def record_type(record: type, fields: Sequence[Any], members: Sequence[str]) -> Any:
    """The Numba type of a named tuple with fields of these types, and these of its methods."""
    for name in members:
        _offer(name, getattr(record, name))
    return RecordType(tuple(fields), record)


def _offer(name: str, member: Any) -> None:
    is_property = isinstance(member, property)
    function = member.fget if is_property else member
    offer = overload_attribute if is_property else overload_method
    same_signature = functools.wraps(function)(lambda *_: function)
    offer(RecordType, name, jit_options=OPTIONS)(same_signature)


def with_methods(record: Record, like: Record) -> Record:
    """A named tuple that is made in compiled code has no methods, until it gets another's type.

    Its arrays must outlive it, for it only borrows them: counting their references would take
    longer than a gradient on one row.
    """
    return record


def _retype(_: Any, record: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _uncounted(context, builder, like, values[0])

    return (like(record, like), generate) if record.types == like.types else None


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value, with arrays that have no reference counts."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for i, member in enumerate(kind.types if isinstance(kind, types.BaseTuple) else ()):
        part = _uncounted(context, builder, member, builder.extract_value(value, i))
        value = builder.insert_value(value, part, i)
    return value


retype = intrinsic(_retype)
overload(with_methods, inline="always", strict=False)(
    lambda record, like: lambda record, like: retype(record, like)
)


def plain(array: NDArray[np.float64]) -> NDArray[np.float64]:
    """As entries need it: they check no types, and a rule may pass any array."""
    return np.ascontiguousarray(array, dtype=np.float64)


# Compiled, a rule that passes another kind of array is refused, and so runs uncompiled.
overload(plain, inline="always", strict=False)(
    lambda array: (lambda array: array) if array in (VECTOR, MATRIX) else None
)
