import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gradrace
from gradrace.files import write_csv
from gradrace.results import store
from gradrace.results.folder import occupy

FORMAT_1 = Path(__file__).with_name("format_1")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_stored_results_open_exactly(cleveland, tmp_path):
    keys = {"optimizer": ["gd", "newton"], "alpha": [0.1, 1e300], "batch_size": [8, "full"]}
    made = gradrace.sweep(cleveland, steps=50, out=tmp_path, **keys)
    for name, table in gradrace.read_results(tmp_path).tables.items():
        pd.testing.assert_frame_equal(table, made.tables[name], check_exact=True)
    stored = {path.suffix for path in contents(tmp_path) if ".gradrace" not in path.parts}
    assert stored == {".csv", ".npy", ".parquet", ".json", ".png"}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("name", "runs"), [("sweep", 4), ("race", 20)])
def test_every_released_format_still_opens(cli, tmp_path, version, name, runs):
    folder = shutil.copytree(FORMAT_1.with_name(f"format_{version}") / name, tmp_path / name)
    results = gradrace.read_results(folder)
    assert len(results.runs) == len(results.weights) == results.curves.run.nunique() == runs
    assert list(results.curves.groupby("run").loss.last()) == list(results.runs.loss)
    cli("report", folder)
    page = (folder / "report.html").read_text("utf-8")
    assert "Cleveland" in page
    assert ("intervals leave out tuning" in page) == ((version, name) == (1, "race"))
    assert "could not be drawn" not in page
    for file in folder.glob("*.csv"):
        stored = pd.read_csv(file).select_dtypes("number")
        opened = results.tables[file.stem][stored.columns].astype(float)
        pd.testing.assert_frame_equal(opened, stored.astype(float))


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("runs.csv", lambda data: data[:-20], "damaged: runs.csv"),
        ("curves.parquet", lambda data: b"", "damaged: curves.parquet"),
        ("manifest.json", lambda data: data[:-20], "damaged: manifest.json"),
        ("manifest.json", lambda data: b"[]", "damaged: manifest.json"),
        (
            "manifest.json",
            lambda data: data.replace(b'"data"', b'"date"'),
            "damaged: manifest.json",
        ),
        ("manifest.json", lambda data: json.dumps({"format": 99}).encode(), "Upgrade gradrace"),
    ],
)
def test_a_damaged_or_newer_folder_is_named(cli, tmp_path, file, change, message):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "copy")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    assert message in cli("report", folder, fails=True)


@pytest.mark.parametrize("command", ["train", "compare", "reproduce"])
def test_users_files_are_left_alone(cli, tmp_path, command):
    for name in ("runs.csv", "report.html", "manifest.json"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert "holds other files" in cli(command, "out=.", fails=True)
    assert "is a file" in cli(command, "out=runs.csv", fails=True)
    assert contents(tmp_path) == before


def test_different_results_are_never_served_or_replaced(noisy, tmp_path, caplog):
    X, y = noisy(50, 3)
    gradrace.sweep(X, y, out=tmp_path)
    before = contents(tmp_path)
    gradrace.sweep(X, y, out=tmp_path)
    assert "nothing is trained" in caplog.text
    for arguments, keys, cause in (((X, 1 - y), {}, "data"), ((X, y), {"eps": 1e-7}, "settings")):
        with pytest.raises(ValueError, match=f"differ in: {cause}"):
            gradrace.sweep(*arguments, out=tmp_path, **keys)
    assert contents(tmp_path) == before


def test_a_folder_takes_one_run_at_a_time(cleveland, tmp_path):
    with occupy(tmp_path), pytest.raises(ValueError, match="Another run"):
        gradrace.sweep(cleveland, out=tmp_path)


def test_a_full_disk_leaves_nothing_that_is_accepted(cli, tmp_path, monkeypatch):
    def fill(_, path, **keys):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(pd.DataFrame, "to_parquet", fill)
        assert "No space left" in cli("train", "out=here", fails=True)
    assert not list(tmp_path.rglob("*.parquet"))
    assert "no finished results" in cli("report", "here", fails=True)
    assert "Reused 1 runs" in cli("train", "out=here")


def test_a_new_or_edited_racer_is_the_only_one_trained(
    cleveland, quick, tmp_path, monkeypatch, root
):
    from gradrace.runs.workers import Threads
    from gradrace.views import report

    trained, submit = [], Threads.submit
    monkeypatch.setattr(
        Threads,
        "submit",
        lambda s, w: trained.append(getattr(w, "job", w).step.rule) or submit(s, w),
    )
    monkeypatch.setattr(report, "write_race", lambda *_: None)

    def race(*racers):
        trained.clear()
        results = gradrace.compare(cleveland, optimizer=racers, out=tmp_path / "out", **quick)
        return results.runs, {rule.__name__ for rule in trained}

    lion = shutil.copy(root / "examples/lion.py", tmp_path)
    first, _ = race("gd", "adam")
    second, names = race("gd", "adam", lion)
    assert names == {"lion"}
    pd.testing.assert_frame_equal(gradrace.read_results(tmp_path / "out/earlier/1").runs, first)
    Path(lion).write_text(Path(lion).read_text().replace("np.sign", "np.tanh"))
    third, names = race("gd", "adam", lion)
    assert names == {"lion"}
    assert list(third.loss == second.loss) == [True] * 20 + [False] * 10


@pytest.mark.parametrize("stored_as", ["object", "str"])  # text's dtype in pandas 2, and in 3
def test_text_stays_text_whichever_pandas_stored_it(tmp_path, stored_as):
    names = ["=1+1", "@a", "'quoted", "plain"]
    table = pd.DataFrame({"name": pd.Series(names, dtype=object), "loss": [-1.0, 0, 1, 2]})
    write_csv(tmp_path / "t.csv", table)
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines[1:] == ["'=1+1,-1.0", "'@a,0.0", "''quoted,1.0", "plain,2.0"]
    again = store._read(tmp_path / "t.csv", {"types": {"name": stored_as, "loss": "float64"}})
    assert list(again.name) == names


def test_every_digit_of_a_stored_number_comes_back(tmp_path):
    table = pd.DataFrame({"run": range(1003)})
    table["loss"] = [*np.random.default_rng(0).lognormal(size=1000), np.nan, np.inf, -0.0]
    store.Results({"kind": "times"}, {"numbers": table}).write(tmp_path)
    pd.testing.assert_frame_equal(store.read(tmp_path).tables["numbers"], table, check_exact=True)
