import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import gradrace

QUICK = ["budget=60", "studies=5", "trials=4", "tuning_seeds=1", "seeds=1"]


@pytest.fixture
def table(noisy):
    X, y = noisy(60, 3)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})


def test_train_prints_a_summary_and_stores_a_folder(cli, tmp_path, cleveland):
    said = cli("train", "optimizer=adam", "alpha=1e-1", "optimizer.eps=1e-6")
    run = gradrace.fit(cleveland, alpha=0.1, eps=1e-6)
    assert f"Loss {run.loss:.6g}" in said
    assert f"reached after {run.updates_to_threshold} updates" in said
    assert "Test accuracy" in said
    (folder,) = tmp_path.glob("outputs/runs/*")
    assert gradrace.read_results(folder).runs.loss[0] == run.loss
    assert list(pd.read_parquet(folder / "curves.parquet")) == ["run", "update", "loss"]
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["settings"]["adam"]["batch_size"] == [16]
    assert manifest["provenance"]["packages"]["numpy"] == np.__version__


def test_a_sweep_in_hydras_syntax(cli):
    grid = ["optimizer=adam,newton", "alpha=0.01,0.1", "beta=0,0.9", "seed=range(3)", "steps=20"]
    assert "18 runs" in cli("train", "-m", *grid, "out=here")
    cli("report", "here")


@pytest.mark.parametrize("name", ["alpha", "beta", "batch_size", "noise"])
def test_every_sweep_file_composes(cli, name):
    assert f"{name if name != 'noise' else 'sampling'}:" in cli(
        "train", "-m", f"sweep={name}", "--cfg", "job"
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train alpah=1", "Did you mean 'alpha'"),
        ("train optimizer=adma", "Choose from: adagrad, adam"),
        ("train optimizer.epsilon=1", "Did you mean 'eps'"),
        ("train optimizer=missing.py", "no optimizer file"),
        ("train alpha=-1", "a number above 0"),
        ("train alpha=abc", "a number above 0"),
        ("train alpha=[1", "Cannot read alpha"),
        ("train alpha", "Expected key=value"),
        ("train batch_size=0", "full or a whole number"),
        ("train sampling=sorted", "shuffle, random, ordered"),
        ("train alpha=1,2", "Add -m"),
        ("train -m test_size=0.1,0.2", "cannot be swept"),
        ("train -m seed=range(10000000000)", "the limit is"),
        ("train -m hydra/launcher=joblib", "cluster=local"),
        ("train data=xor optimizer=newton", "needs a Hessian"),
        ("compare nothing.csv", "no such file"),
        ("compare steps=10", "budget"),
        ("reproduce alpha=-1", "above 0"),
        ("report nowhere", "no finished results"),
        ("trian", "Did you mean 'train'"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(cli, tmp_path, command, message):
    assert message in cli(*command.split(), fails=True)
    assert not list(tmp_path.iterdir())


def test_an_unreachable_threshold(cli):
    assert "the optimum, 0.3576, lies above it" in cli("train", "threshold=0.35")


def test_names_are_taken_literally(cli, table, tmp_path):
    file, label = "données (1), v=[2].csv", "Income [k$], > 50?"
    table.insert(0, label, np.where(table.pop("y"), ">50K, high", "<=50K"))
    table.assign(copy=table.a).to_csv(file, index=False)
    said = cli("train", f"data={file}", f"label={label}", "positive=>50K, high", "out=a b/${c}[1]")
    assert "'>50K, high' as 1" in said
    assert re.search("Redundant columns .*: copy", said)
    assert (tmp_path / "a b/${c}[1]/runs.csv").is_file()


def test_users_text_stays_text(cli, table, tmp_path):
    files = ["=1+1 <script>$x_{1$\x1b[31m.csv", "[bold]plain.csv"]
    table.columns = ["<script>alert(1)</script>", "=1+1", "$\\nothing$"]
    for file in files:
        table.to_csv(file, index=False)
    said = cli("compare", *files, "optimizer=newton", "out=here", *QUICK)
    assert "\x1b" not in said
    assert "[bold]plain.csv" in said
    assert said.count("On work") == 2
    pages = [path.read_text() for path in tmp_path.rglob("report.html")]
    assert [page.count("<script>") for page in pages] == [1, 1, 1]
    assert "&lt;script&gt;alert(1)" in "".join(pages)
    assert not re.search(r'(src|href)="(?!data:|#|\.\.?/)', "".join(pages))
    for path in (tmp_path / "here").rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text(), re.MULTILINE)
    assert set(gradrace.read_results("here").tables["rankings"].data) == set(files)


def test_the_report_gives_a_command_that_reproduces_it(cli, table, tmp_path):
    table.to_csv("my data.csv", index=False)
    cli("compare", "my data.csv", "optimizer=gd", "l2=0.1", "drop=[b]", "out=one", *QUICK)
    first = gradrace.read_results("one")
    cli(*shlex.split(first.manifest["command"])[1:], "out=two")
    assert gradrace.read_results("two").runs.equals(first.runs)


def test_help_imports_nothing_heavy(shell, tmp_path):
    said = shell("gradrace --help", tmp_path, PYTHONPROFILEIMPORTTIME=1)
    assert "gradrace compare" in said
    assert "numpy" not in said
