import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import gradrace
from gradrace.cli.main import main

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def cleveland():
    return gradrace.load("cleveland")


@pytest.fixture(scope="session")
def noisy():
    """Makes data that no line separates, with a bias last."""

    def make(rows, columns, seed=0):
        random = np.random.default_rng(seed)
        X = np.c_[random.normal(size=(rows, columns - 1)), np.ones(rows)]
        scores = X @ random.normal(size=columns) / columns**0.5
        return X, (random.logistic(size=rows) < scores).astype(float)

    return make


@pytest.fixture
def quick():
    """The keys of a race that takes a moment."""
    return {"budget": 60, "studies": 5, "trials": 4, "tuning_seeds": 1, "seeds": 1}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, caplog):
    """Runs `gradrace` in this process, in an empty folder. Returns what it said."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        caplog.clear()
        if not fails:
            main(list(map(str, arguments)))
            return capsys.readouterr().out + caplog.text
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert stop.value.code.startswith("Error: ")
        return stop.value.code

    return run


@pytest.fixture(scope="session")
def shell():
    """Runs a command as a user would. Returns what it said."""

    def run(command, cwd, fails=False, **variables):
        done = subprocess.run(
            [shutil.which("bash"), "-ec", command],  # on Windows, not the one that starts WSL
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        assert (done.returncode != 0) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def copy_checkout():
    """Copies what a ZIP of the project would hold."""

    def copy(target):
        local = (
            ".git",
            ".venv",
            ".*_cache",
            ".hypothesis",
            "cache",
            "tmp",
            "config.local",
            "tests",
        )
        shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns(*local, "data", "outputs"))
        for name in ("data", "outputs"):
            (target / name).mkdir()
            shutil.copy(ROOT / name / ".gitignore", target / name)
        return target

    return copy


@pytest.fixture
def ctrl_c():
    """Heeds Ctrl-C, which tests that a shell has started in the background would ignore."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
