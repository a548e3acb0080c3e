import subprocess
import sys

import pytest

LOSS = "import gradrace; print(gradrace.LogisticRegression(0).loss([[100.0]], [1]))"


@pytest.mark.xdist_group("slow_b")
def test_the_cache_holds_across_processes_and_never_goes_stale(copy_checkout, shell, tmp_path):
    source = copy_checkout(tmp_path / "copy") / "src"

    def run():
        said = shell(f"python -c '{LOSS}'", source, NUMBA_CACHE_DIR=tmp_path / "cache")
        return "Compiling" in said, said.split()[-1]

    cold, warm = run(), run()
    assert (cold[0], warm) == (True, (False, cold[1]))
    helper = source / "gradrace/core/exp.py"  # not the file of the function that is cached
    helper.write_text(
        helper.read_text().replace("series * power_of_two", "series * power_of_two / 2")
    )
    assert run()[1] != cold[1]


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
