"""Running the user's Python file, and pointing at the line where it went wrong."""

import contextlib
import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from gradrace.compile.fingerprint import functions, imports
from gradrace.errors import InputError

MODULE = "gradrace_users_file"


def run_file(path: Path, what: str) -> tuple[dict[str, Any], dict[str, ModuleType]]:
    """What the file defines, and the modules beside it that its functions import when called.

    All are read afresh each time, so that an edit always takes effect.
    """
    if not path.is_file():
        raise InputError(f"There is no {what} file {str(path)!r}.")
    module = ModuleType(MODULE)
    module.__file__ = str(path)
    try:
        with _importable(module, path.resolve().parent) as neighbours:
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
            defined = [part for value in vars(module).values() for part in _parts(value)]
            reached = functions([value for value in defined if inspect.isfunction(value)])
            late = {_top(each.__name__) for function in reached for each in imports(function)}
    except Exception as error:
        raise blame(error, str(path), getattr(error, "lineno", 1)) from error
    return vars(module), {name: each for name, each in neighbours.items() if _top(name) in late}


def _parts(value: object) -> Iterable[object]:
    """A decorated function lies inside the optimizer or the model that was made of it."""
    return vars(value).values() if type(value).__module__.startswith("gradrace.") else [value]


def _top(module_name: str) -> str:
    return module_name.partition(".")[0]


def blame(error: BaseException, file: str, otherwise: int) -> InputError:
    """The error, placed at the last line that it passed through in the user's file."""
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{file}, line {lines[-1] if lines else otherwise}: {kind}{error}")


@contextlib.contextmanager
def _importable(module: ModuleType, folder: Path) -> Iterator[dict[str, ModuleType]]:
    """Let the file import its neighbours, then forget them all, into the yielded dict.

    So the next run reads them again, and a cluster is sent their code and not just their names.
    """
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.modules[MODULE], sys.dont_write_bytecode = module, True
    forgotten: dict[str, ModuleType] = {}
    sys.path.append(str(folder))
    try:
        yield forgotten
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = no_bytecode
        for name in set(sys.modules) - before:
            top = folder / _top(name)
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if name == MODULE or file == top.with_suffix(".py") or file.is_relative_to(top):
                forgotten[name] = sys.modules.pop(name)
