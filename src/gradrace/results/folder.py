"""Taking a folder for results, without ever writing over what someone wants to keep."""

import contextlib
import itertools
import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gradrace.errors import InputError
from gradrace.results.manifest import Request
from gradrace.results.store import MANIFEST, Results, read, read_manifest

RUNS = Path("outputs/runs")
WORKSPACE = ".gradrace"  # marks a folder as ours, and holds its lock and its finished chunks
EARLIER = "earlier"
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Folder:
    path: Path
    finished: Results | None  # if the folder already answers the request

    @property
    def chunks(self) -> Path:
        return self.path / WORKSPACE / "chunks"

    def write(self, results: Results) -> None:
        """Store the results. Any that they extend move to earlier/."""
        if (self.path / MANIFEST).exists():
            kept = _numbered(self.path / EARLIER, "{}")
            files = [path for path in self.path.iterdir() if path.is_file()]
            for path in files:
                shutil.copy2(path, kept)
            (self.path / MANIFEST).unlink()
            log.warning("The earlier results are kept in %s.", kept)
        results.write(self.path)

    def drop_chunks(self) -> None:
        shutil.rmtree(self.chunks, ignore_errors=True)


def fresh(label: str) -> Path:
    """A new folder under outputs/runs/, which is this caller's alone."""
    return _numbered(RUNS, time.strftime(f"%Y-%m-%d_%H-%M-%S_{label}_{{}}"))


def _numbered(parent: Path, pattern: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := parent / pattern.format(number)).mkdir()
            break
    return path


@contextlib.contextmanager
def occupy(path: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or ours."""
    if path.exists() and not path.is_dir():
        raise InputError(f"out={path} is a file. Name a new or empty folder.")
    ours = (path / WORKSPACE).is_dir() or _has_results(path)
    if not ours and path.exists() and any(path.iterdir()):
        raise InputError(f"out={path} holds other files. Name a new or empty folder.")
    (path / WORKSPACE).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / WORKSPACE / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {path}. Wait, or name another out.") from None
    with lock:
        yield


def _has_results(path: Path) -> bool:
    try:
        return bool(read_manifest(path))
    except InputError:
        return False


@contextlib.contextmanager
def claim(
    path: Path, request: Request, extends: Callable[[Request], bool] = lambda _: False
) -> Iterator[Folder]:
    """Hold a folder for the request. `extends` says if other results there may be superseded."""
    with occupy(path):
        earlier = read_manifest(path)["request"] if (path / MANIFEST).exists() else None
        same = earlier == json.loads(json.dumps(request))
        if earlier is not None and not same and not extends(earlier):
            changed = [key for key in request if earlier.get(key) != request[key]]
            raise InputError(
                f"out={path} holds different results (they differ in: {', '.join(changed)}). "
                "Name another folder, or delete that one."
            )
        if same:
            log.warning("%s already holds these results, so nothing is trained.", path)
        yield Folder(path, read(path) if same else None)
