"""A compiler pass that makes reading an unset variable an error, as it is in Python."""

from collections.abc import Iterator
from typing import Any

from numba.core import ir
from numba.core.analysis import compute_use_defs
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.extending import register_jitable

from gradrace.errors import InputError


@register_jitable  # type: ignore[untyped-decorator]
def _require(is_set: bool, message: str) -> None:
    if not is_set:
        raise InputError(message)


@register_pass(mutates_CFG=False, analysis_only=False)
class CheckUnsetVariables(FunctionPass):  # type: ignore[misc]
    """Numba reads a variable that was never set as 0. So each that may be unset gets a flag."""

    _name = "gradrace_check_unset_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        first = blocks[min(blocks)]
        flags = {name: first.scope.redefine("$is_set", first.loc) for name in _maybe_unset(blocks)}
        for block in blocks.values():
            block.body = [new for line in block.body for new in _with_flags(line, flags)]
        first.body[:0] = [_set(flag, False) for flag in flags.values()]
        state.func_ir._definitions = build_definitions(blocks)
        return bool(flags)


def _maybe_unset(blocks: dict[int, Any]) -> list[str]:
    """The variables that some path from the start reads before it sets them."""
    variables = compute_use_defs(blocks)
    needed = {label: set(read) for label, read in variables.usemap.items()}
    for _ in blocks:  # no path without a repeat is longer
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                needed[label] |= needed[successor] - variables.defmap[label]
    return sorted(name for name in needed[min(blocks)] if name.isidentifier())


def _set(variable: Any, constant: object) -> Any:
    return ir.Assign(ir.Const(constant, variable.loc), variable, variable.loc)


def _with_flags(line: Any, flags: dict[str, Any]) -> Iterator[Any]:
    """Checks of the variables that the statement reads, the statement, and the flag it sets."""
    target = line.target if isinstance(line, ir.Assign) else None
    place = f"{line.loc.filename}, line {line.loc.line}"
    for variable in line.list_vars():
        if variable.name in flags and variable is not target:
            check, text, result = (variable.scope.redefine("$check", line.loc) for _ in range(3))
            call = ir.Expr.call(check, [flags[variable.name], text], (), line.loc)
            yield ir.Assign(ir.Global("_require", _require, line.loc), check, line.loc)
            yield _set(text, f"{place}: {variable.name} is read before it is set.")
            yield ir.Assign(call, result, line.loc)
    yield line
    if target and target.name in flags:
        yield _set(flags[target.name], True)
