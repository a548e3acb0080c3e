"""Compiled code on disk, filed under a hash of everything that went into it.

Numba's own cache watches one file per function, so it serves stale code after an edit to a helper.
It also writes beside the source, which may be read-only.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from gradrace.files import write_bytes

log = logging.getLogger("gradrace")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


# Rules are hashed one by one, so that a new rule leaves the other rules' code and results valid.
ENGINE = digest(
    numba.__version__,
    *(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py")) if p.name != "rules.py"),
)


@functools.cache
def announce() -> None:
    log.warning("Compiling. This takes some seconds, and is paid once.")


class Cache(NullCache):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, codegen: Any) -> Path:
        folder = numba.config.CACHE_DIR or platformdirs.user_cache_dir("gradrace")
        return Path(folder, ENGINE, digest(self.name, sys.version, codegen.magic_tuple()))

    def load_overload(self, _: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            parts = pickle.loads(self._path(context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            announce()
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, _: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that die with this process
            return
        # With no place to write, the next process just compiles again.
        with contextlib.suppress(OSError):
            write_bytes(self._path(result.codegen), dumps(result._reduce()))
