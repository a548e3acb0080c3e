"""Running the user's Python file, and pointing at the line where it went wrong."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from gradrace.errors import InputError

MODULE = "gradrace_own_optimizer"


def run_file(path: Path) -> dict[str, Any]:
    """What the file defines. It is read afresh each time, so that an edit always takes effect."""
    if not path.is_file():
        raise InputError(f"There is no optimizer file {str(path)!r}.")
    module = ModuleType(MODULE)
    module.__file__ = str(path)
    try:
        with _importable(module, path.resolve().parent):
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except Exception as error:
        raise blame(error, str(path), getattr(error, "lineno", 1)) from error
    return vars(module)


def blame(error: BaseException, file: str, otherwise: int) -> InputError:
    """The error, placed at the last line that it passed through in the user's file."""
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{file}, line {lines[-1] if lines else otherwise}: {kind}{error}")


@contextlib.contextmanager
def _importable(module: ModuleType, folder: Path) -> Iterator[None]:
    """Let the file import its neighbours, then forget them all.

    So the next run reads them again, and a cluster is sent their code and not just their names.
    """
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.modules[MODULE], sys.dont_write_bytecode = module, True
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = no_bytecode
        for name in set(sys.modules) - before:
            top = folder / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if name == MODULE or file == top.with_suffix(".py") or file.is_relative_to(top):
                del sys.modules[name]
