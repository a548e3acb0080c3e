"""Compiled code on disk, filed under a hash of everything that went into it.

Numba's own cache watches one file per function, so it serves stale code after an edit to a helper.
It also writes beside the source, which may be read-only, and runs a damaged file.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from gradrace.compile.fingerprint import functions, ingredients
from gradrace.files import write_bytes
from gradrace.paths import PACKAGE

VERSIONS = (numba.__version__, llvmlite.__version__, np.__version__)
# The command line and the views change no number. The built-in rules are hashed one by one, so
# that a new rule leaves the other rules' results valid.
OUTSIDE_ENGINE = {"cli", "views", "rules"}
IMPORT = re.compile(rb"^(?:from|import) gradrace([\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)
CHECKSUM_BYTES = 32
log = logging.getLogger("gradrace")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def hash_files(paths: Iterable[Path]) -> list[str]:
    """By content alone, so that it does not matter where the files are."""
    return sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)


def _engine_files() -> Iterable[Path]:
    for path in PACKAGE.rglob("*.py"):
        if OUTSIDE_ENGINE.isdisjoint(path.parts[len(PACKAGE.parts) :]):
            yield path


ENGINE = digest(VERSIONS, hash_files(_engine_files()))  # what results are filed under


def entry_key(function: Callable[..., Any], settings: object, further: Iterable[str]) -> str:
    """A hash of all that the function is compiled from.

    That is the code and the constants that it leads to. Numba also finds overloads, to which
    nothing leads, so the files of that code count too, with what they import from this package.
    So do the `further` files, and the `settings` that it is compiled with.
    """
    reached = functions(function)
    pending = {Path(each.__code__.co_filename) for each in reached} | set(map(Path, further))
    files: set[Path] = set()
    while pending:
        if (path := pending.pop()).is_file():
            files.add(path)
            pending |= _imported_files(path) - files
    made_of = ingredients([function, settings])
    symbols = [(each.__module__, each.__qualname__) for each in reached]
    return digest(VERSIONS, sys.version, made_of, symbols, hash_files(files))


@functools.cache
def _imported_files(path: Path) -> frozenset[Path]:
    """The files of this package that a file imports at its top."""
    candidates = []
    for module, members in IMPORT.findall(path.read_bytes()):
        stem = PACKAGE.joinpath(*module.decode().split("."))
        candidates += [stem.with_suffix(".py"), stem / "__init__.py"]
        if stem.is_dir():
            candidates += [stem / f"{name}.py" for name in re.findall(r"\w+", members.decode())]
    return frozenset(file for file in candidates if file.is_file())


@functools.cache
def announce() -> None:
    log.warning("Compiling. This takes some seconds, and is paid once.")


class Cache(NullCache):  # type: ignore[misc]
    """One compiled function. Its file holds a checksum, and then the pickled code."""

    def __init__(self, key: str) -> None:
        self.key = key

    def _path(self, codegen: Any) -> Path:
        folder = numba.config.CACHE_DIR or platformdirs.user_cache_dir("gradrace")
        processor = codegen.magic_tuple()
        return Path(folder, "compiled", digest(self.key, processor, numba.config.BOUNDSCHECK))

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self.key.encode() + code).digest()

    def load_overload(self, _: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            content = self._path(context.codegen()).read_bytes()
        except OSError:
            content = b""
        checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if checksum != self._checksum(code):
            announce()
            return None
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, _: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that die with this process
            return
        code = dumps(result._reduce())
        # With no place to write, the next process just compiles again.
        with contextlib.suppress(OSError):
            write_bytes(self._path(result.codegen), self._checksum(code) + code)
