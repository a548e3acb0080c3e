"""A compiler for users' code that never gives other numbers than Python does.

Numba's integers wrap around, its `2 ** -k` is 0, and its `True + True` is 2 where NumPy's is True.
The inferred types show every such place, whether or not a run ever gets there. Where the meaning
differs, the code is refused, and so runs uncompiled. Where only extreme values do, it is checked.
"""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonRewrites, NopythonTypeInference
from numba.core.untyped_passes import IRProcessing

from gradrace.compile.unset import CheckUnsetVariables
from gradrace.errors import InputError

FLOAT = types.float64
PLAIN_NUMBERS = (types.boolean, types.int64, FLOAT, types.complex128)
LARGEST = 2.0**63 - 2.0**16  # of 64-bit integers, less what a float's estimate may be off by
# For each operation on integers, one on floats whose result is large or NaN if it goes wrong.
ESTIMATES = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    operator.pow: operator.pow,
    operator.truediv: operator.truediv,
    operator.floordiv: operator.truediv,
    operator.mod: operator.truediv,
}
GROWING = (operator.add, operator.sub, operator.mul, operator.pow, np.multiply, np.add, np.subtract)
ROUNDINGS = (int, round, math.floor, math.ceil, math.trunc)
POWERS = (pow, operator.pow, np.power)
LOGIC = {
    *("and_", "or_", "xor", "not_", "eq", "ne", "lt", "le", "gt", "ge", "is_", "is_not"),
    *("logical_and", "logical_or", "logical_xor", "logical_not", "maximum", "minimum"),
}


class NotLikePythonError(Exception):
    """Compiled, the code would mean something else."""


def _element(kind: Any) -> Any:
    kind = kind.type if isinstance(kind, types.Optional) else kind
    return types.unliteral(kind.dtype if isinstance(kind, types.Array) else kind)


def _operation(expression: Any, typemap: Any) -> tuple[Any, list[Any]]:
    """The function that an expression applies, if it applies one, and its arguments."""
    if expression.op == "binop":
        return expression.fn, [expression.lhs, expression.rhs]
    if expression.op == "inplace_binop":
        return expression.immutable_fn, [expression.lhs, expression.rhs]
    if expression.op == "unary":
        return expression.fn, [expression.value]
    if expression.op == "call":
        return getattr(typemap[expression.func.name], "typing_key", None), list(expression.args)
    return None, []


def _may_wrap_around(expression: Any, typemap: Any) -> bool:
    """Whether it adds, subtracts, multiplies or raises arrays of integers."""
    function, arguments = _operation(expression, typemap)
    kinds = [typemap[argument.name] for argument in arguments]
    on_arrays = any(isinstance(kind, types.Array) for kind in kinds)
    return on_arrays and function in GROWING and {*map(_element, kinds)} == {types.int64}


def _difference(expression: Any, typemap: Any) -> str | None:
    """What the expression does that would mean something else compiled."""
    function, arguments = _operation(expression, typemap)
    kinds = [typemap[argument.name] for argument in arguments]
    elements = {_element(kind) for kind in kinds}
    if not elements or not elements <= {types.boolean, types.int64}:
        return None
    name = getattr(function, "__name__", "")
    is_operator = getattr(function, "__module__", None) == "_operator"
    if function in POWERS:
        exponent = getattr(kinds[1], "literal_value", -1)
        if exponent < 0 or expression.op == "call":
            return "raises an integer to a power; make the base a float, as in 2.0 ** -k"
    if (
        name in ("lshift", "rshift")
        or function is divmod
        or (is_operator and expression.op == "call")
    ):
        return f"applies {name} to integers; use *, // or %"
    if elements == {types.boolean} and (is_operator or isinstance(function, np.ufunc)):
        on_arrays = any(isinstance(kind, types.Array) for kind in kinds)
        if name not in LOGIC and not (on_arrays and name in ("invert", "mul")):
            return "does arithmetic on truth values; use & and |, or multiply each by 1.0 first"
    return None


@register_pass(mutates_CFG=False, analysis_only=True)
class RefuseDifferences(AnalysisPass):  # type: ignore[misc]
    _name = "gradrace_refuse_differences"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for line in block.find_insts(ir.Assign):
                element, difference = _element(state.typemap[line.target.name]), None
                if isinstance(element, types.Number) and element not in PLAIN_NUMBERS:
                    difference = f"uses {element}, which Numba widens at other points than NumPy"
                elif isinstance(line.value, ir.Expr):
                    difference = _difference(line.value, state.typemap)
                if difference:
                    raise NotLikePythonError(f"{_place(line.loc)} {difference}")
        return False


def _place(location: Any) -> str:
    return f"{location.filename}, line {location.line}"


class CheckedOperations(Lower):  # type: ignore[misc]
    """Checks that each integer result fits, and keeps `a += b` from reading what it has written."""

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        function, arguments = _operation(expression, self.fndesc.typemap)
        kinds = {types.unliteral(self.typeof(argument.name)) for argument in arguments}
        if function in ROUNDINGS and kinds == {FLOAT}:
            self._require_fit(self._as_float(arguments[0]), expression.loc)
        elif function in list(ESTIMATES) and kinds <= {types.int64, types.boolean}:
            estimate = self.context.get_function(ESTIMATES[function], FLOAT(FLOAT, FLOAT))
            operands = [self._as_float(argument) for argument in arguments]
            self._require_fit(estimate(self.builder, operands), expression.loc)
        elif _may_wrap_around(expression, self.fndesc.typemap):
            self._require_fit(self._largest(function, arguments), expression.loc)
        if expression.op == "inplace_binop" and all(isinstance(k, types.Array) for k in kinds):
            return self._update_from_copy(result_type, expression.fn, arguments)
        return super().lower_expr(result_type, expression)

    def _largest(self, function: Any, arguments: list[Any]) -> Any:
        """In size, of the results on floats."""

        def largest(a: Any, b: Any) -> Any:
            estimates = np.abs(function(1.0 * a, 1.0 * b))
            return estimates.max() if estimates.size else 0.0

        signature = FLOAT(*(self.typeof(argument.name) for argument in arguments[:2]))
        operands = [self.loadvar(argument.name) for argument in arguments[:2]]
        return self.context.compile_internal(self.builder, largest, signature, operands)

    def _update_from_copy(self, result_type: Any, update: Any, arguments: list[Any]) -> Any:
        """As in NumPy, where the two arrays may overlap: a[1:] += a[:-1]."""
        signature = result_type(*(self.typeof(argument.name) for argument in arguments))
        arrays = [self.loadvar(argument.name) for argument in arguments]
        return self.context.compile_internal(
            self.builder, lambda target, source: update(target, source.copy()), signature, arrays
        )

    def _as_float(self, variable: Any) -> Any:
        value, kind = self.loadvar(variable.name), self.typeof(variable.name)
        return self.context.cast(self.builder, value, kind, FLOAT)

    def _require_fit(self, value: Any, location: Any) -> None:
        message = (
            f"{_place(location)}: an integer outgrew 64 bits or was divided by 0. Make it a float."
        )
        too_high = self.builder.fcmp_unordered(">", value, value.type(LARGEST))  # or NaN
        too_low = self.builder.fcmp_unordered("<", value, value.type(-LARGEST))
        with cgutils.if_unlikely(self.builder, self.builder.or_(too_high, too_low)):
            self.call_conv.return_user_exc(self.builder, InputError, (message,))


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):  # type: ignore[misc]
    _name = "gradrace_checked_lowering"
    lowering_class = CheckedOperations


@register_pass(mutates_CFG=True, analysis_only=False)
class CautiousRewrites(NopythonRewrites):  # type: ignore[misc]
    """Numba merges the steps of an array expression, which would hide them from the checks."""

    _name = "gradrace_cautious_rewrites"

    def run_pass(self, state: Any) -> bool:
        expressions = (
            each for block in state.func_ir.blocks.values() for each in block.find_exprs()
        )
        is_safe = not any(_may_wrap_around(each, state.typemap) for each in expressions)
        return is_safe and bool(super().run_pass(state))


class LikePython(CompilerBase):  # type: ignore[misc]
    """Numba's usual pipeline with these passes. Give it as the option `pipeline_class`."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(CheckUnsetVariables, IRProcessing)
        pipeline.add_pass_after(RefuseDifferences, NopythonTypeInference)
        ours = {NativeLowering: CheckedLowering, NopythonRewrites: CautiousRewrites}
        pipeline.passes = [(ours.get(stage, stage), words) for stage, words in pipeline.passes]
        pipeline.finalize()
        return [pipeline]
