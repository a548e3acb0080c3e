"""What results were made with: the versions, the commit and the processor."""

import functools
import importlib.metadata
import platform
import subprocess

from llvmlite import binding

from gradrace.paths import ROOT
from gradrace.results.manifest import Provenance

PACKAGES = ("gradrace", "numpy", "numba", "scipy", "pandas")


@functools.cache
def provenance() -> Provenance:
    return {
        "python": platform.python_version(),
        "packages": {name: importlib.metadata.version(name) for name in PACKAGES},
        "git_commit": _commit(),
        "cpu": f"{platform.machine()} {binding.get_host_cpu_name()}",
    }


def _commit() -> str | None:
    if not (ROOT / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return None
