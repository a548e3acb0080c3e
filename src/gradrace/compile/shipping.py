"""Users' code, made to work away from the file that it came from."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import cloudpickle

from gradrace.compile.fingerprint import is_library


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A functools cache is pickled as its name, under which no other process could find it.
        if isinstance(value, functools._lru_cache_wrapper) and not is_library(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def dumps(value: object) -> bytes:
    """Pickle the value, with the code of what cannot be imported."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def by_value(record: Any) -> tuple[object, ...]:
    """For `__reduce__`. Plain pickle would look a function up by its name, which may be taken."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return _rebuilt, (type(record), dumps(values))


def _rebuilt(kind: Callable[..., object], data: bytes) -> object:
    return kind(**pickle.loads(data))


@contextlib.contextmanager
def with_neighbours(function: object) -> Iterator[None]:
    """Let the function import the modules that were read with its file, which it carries along."""
    neighbours = getattr(function, "neighbours", {})
    hidden = {name: sys.modules[name] for name in neighbours if name in sys.modules}
    sys.modules.update(neighbours)
    try:
        yield
    finally:
        for name in neighbours:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
