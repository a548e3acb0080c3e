import subprocess
import sys
from types import ModuleType

import numba
import pytest

from gradrace.compile.jit import FLOAT, compile_entry, jitable_copy

LOSS = """
import numpy as np
from gradrace.models.sigmoid_net import SigmoidNet  # whose kernel is the quickest to compile
print(SigmoidNet(np.ones((1, 1)), np.ones(1), hidden=()).objective().loss(np.arange(4.0)))
"""
LARGE = """
import gradrace, numpy as np
X = np.random.default_rng(0).normal(size=(42_000, 50))  # enough to be shared among threads
gradrace.fit(X, X[:, 0] > X[:, 1] ** 3, "newton", steps=1)
"""
ENGINE = "from gradrace.compile.cache import ENGINE; print(ENGINE)"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.xdist_group("slow_b")
def test_the_cache_holds_across_processes_and_never_goes_stale(copy_checkout, shell, tmp_path):
    source = copy_checkout(tmp_path / "copy") / "src"

    def run():
        said = shell(f"python -c '{LOSS}'", source, NUMBA_CACHE_DIR=tmp_path / "cache")
        return "Compiling" in said, said.split()[-1]

    cold = run()
    assert cold[0]
    (source / "gradrace/core/unrelated.py").write_text("X = 1")
    assert run() == (False, cold[1])
    helper = next(source.rglob("exp.py"))  # not the file of the function that is cached
    edit(helper, "series * power_of_two", "series * power_of_two / 2")
    assert run()[1] != cold[1]


def test_a_second_process_compiles_nothing(shell, tmp_path):
    (tmp_path / "large.py").write_text(LARGE)
    shell("python large.py", tmp_path)
    assert "Compiling" not in shell("python large.py", tmp_path)


def test_results_are_filed_under_all_code_but_the_rules(copy_checkout, shell, tmp_path):
    source = copy_checkout(tmp_path / "copy") / "src"
    first = shell(f"python -c '{ENGINE}'", source)
    edit(next(source.rglob("first_order.py")), "def adam(", "def new_rule(): ...\ndef adam(")
    assert shell(f"python -c '{ENGINE}'", source) == first
    (source / "gradrace/new/folder").mkdir(parents=True)
    (source / "gradrace/new/folder/model.py").write_text("X = 1")
    assert shell(f"python -c '{ENGINE}'", source) != first


def test_functions_of_one_name_are_told_apart(cache):
    def times(factor):
        scope = {"__name__": __name__, "FACTOR": factor}
        exec("def helper(x): return FACTOR * x\ndef model(x): return helper(x)", scope)
        return jitable_copy(scope["model"], checked=False)

    for _ in ("compiled", "loaded"):
        assert [compile_entry(times(k), FLOAT(FLOAT))(1.0) for k in (2, 3)] == [2, 3]
    assert len(list(cache.rglob("*/*"))) == 2


def test_an_edit_to_an_overload_is_noticed(cache, tmp_path):
    file = tmp_path / "model.py"
    for factor in (2, 3):
        file.write_text(
            "from numba.extending import overload\n"
            "def helper(x): ...\n"
            f"overload(helper)(lambda x: lambda x: {factor} * x)\n"
            "def model(x): return helper(x)\n"
        )
        scope = {"__name__": __name__}
        exec(compile(file.read_text(), file, "exec"), scope)
        assert compile_entry(scope["model"], FLOAT(FLOAT))(1.0) == factor


def test_an_edit_to_the_methods_of_an_argument_is_noticed(cache, tmp_path, monkeypatch):
    file = tmp_path / "bowl.py"
    monkeypatch.setitem(sys.modules, "bowl", bowl := ModuleType("bowl"))
    bowl.__file__ = str(file)
    for factor in (2, 3):
        file.write_text(
            "from typing import NamedTuple\n"
            "class Bowl(NamedTuple):\n"
            "    x: float\n"
            f"    def loss(self): return {factor} * self.x\n"
        )
        exec(compile(file.read_text(), file, "exec"), vars(bowl))
        compile_entry(lambda f: f.x, FLOAT(numba.typeof(bowl.Bowl(1.0))))
    assert len(list(cache.rglob("*/*"))) == 2


def test_a_damaged_file_is_rebuilt(cache):
    def cube(x):
        return x**3

    compile_entry(cube, FLOAT(FLOAT))
    [file] = cache.rglob("*/*")
    whole = file.read_bytes()
    cut = [whole[:length] for length in (0, 20, len(whole) // 2, len(whole) - 1)]
    places = range(0, len(whole), len(whole) // 6)
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in places]
    for damaged in cut + flipped:
        file.write_bytes(damaged)
        assert compile_entry(cube, FLOAT(FLOAT))(2.0) == 8
        assert file.read_bytes() != damaged


def test_a_disabled_compiler_is_refused_by_name(shell, tmp_path):
    said = shell("gradrace train", tmp_path, fails=True, NUMBA_DISABLE_JIT=1)
    assert "Unset NUMBA_DISABLE_JIT" in said


@pytest.mark.xdist_group("slow_b")
def test_two_runs_at_once_on_a_cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    command = [sys.executable, "-c", "from gradrace.cli.main import main; main()", "train"]
    runs = [
        subprocess.Popen([*command, f"alpha={alpha}"], cwd=tmp_path, stdout=subprocess.DEVNULL)
        for alpha in (0.25, 0.5)
    ]
    assert [run.wait() for run in runs] == [0, 0]
    tables = [path.read_text() for path in tmp_path.glob("outputs/runs/*/runs.csv")]
    assert sorted(table.splitlines()[1].split(",")[2] for table in tables) == ["0.25", "0.5"]
