"""One copy of the project goes through `dvc repro`, at a path with a space. The tests share it."""

import contextlib
import json
import re

import pandas as pd
import pytest

pytestmark = pytest.mark.xdist_group("slow_a")

FIGURES = """newton_blobs_loss decision_boundary newton_vs_gd adam_vs_sgd time_to_threshold
xor_adam_vs_gd adam_vs_minibatch_sgd loss_curves threshold_bars sensitivity_alpha sensitivity_beta
sensitivity_batch_size noise_heatmap race_bars race_effort"""
GIT = "git init -q . && git add -A && git -c user.name=a -c user.email=a@example.org commit -qm a"


@contextlib.contextmanager
def edited(path, pattern, replacement):
    before = path.read_text()
    after = re.sub(pattern, replacement, before, count=1, flags=re.MULTILINE)
    assert after != before
    path.write_text(after)
    yield
    path.write_text(before)


@pytest.fixture(scope="module")
def project(copy_checkout, shell, tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("pipeline") / "a copy")
    params = (folder / "params.yaml").read_text().replace("seeds: null", "seeds: 5")
    params = params.replace("trials: null", "trials: 4").replace("studies: null", "studies: 2")
    params = params.replace("gd, sgd, newton,", "newton,")
    (folder / "params.yaml").write_text(params)
    (folder / "outputs/runs/mine").mkdir(parents=True)
    assert "packaged with gradrace" in shell(f"{GIT} && dvc repro", folder)
    return folder


@pytest.fixture
def stale(project, shell):
    return lambda: set(json.loads(shell("dvc status --json", project)))


def test_every_figure_comes_three_ways(project):
    for name in FIGURES.split():
        stem = project / "outputs/figures" / name
        assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        assert b"CreationDate" not in stem.with_suffix(".pdf").read_bytes()
        assert len(pd.read_csv(stem.with_suffix(".csv")))
    assert (project / "outputs/runs/mine").is_dir()


def test_the_figures_show_the_posts_numbers(project):
    def at(name, update):
        table = pd.read_csv(project / f"outputs/figures/{name}.csv")
        return list(table[table["update"] == update]["median"])

    assert at("newton_vs_gd", 99) == pytest.approx([0.372, 0.3576], abs=1e-3)
    assert at("adam_vs_sgd", 49) == pytest.approx(
        [0.626, 0.408, 0.385, 0.68, 0.57, 0.392], abs=5e-3
    )
    assert at("xor_adam_vs_gd", 4000) == pytest.approx([0.25, 7e-6], rel=0.1)
    assert list(pd.read_csv(project / "outputs/figures/time_to_threshold.csv").reached) == [0, 1]


def test_the_claims(project):
    claims = (project / "outputs/claims.md").read_text()
    assert claims.count("**") == 2 * 15
    for finding in ("32 updates", "0.359668", "in 41 updates", "7,582", "it is gradient noise"):
        assert finding in claims
    assert "it is gradient noise" in (project / "outputs/report.html").read_text()


def test_an_edit_makes_only_its_stages_stale(project, stale):
    assert stale() == set()
    with edited(project / "params.yaml", "^alpha: null", "alpha: 0.3"):
        assert stale() == {"train@newton", "train@adam"}
    with edited(project / "conf/optimizer/newton.yaml", "^alpha: 1", "alpha: 0.3"):
        assert stale() == {"train@newton", "sweep@newton", "race"}
    with edited(project / "src/gradrace/posts/figures.py", "Updates", "Steps"):
        assert stale() == {"plot"}


def test_experiments_use_the_values_that_they_record(project, shell):
    shell("git add -A && git -c user.name=a -c user.email=a@example.org commit -qm b", project)
    shell("dvc exp run --temp -S alpha=0.7 -n bold train@adam", project)
    shown = json.loads(shell("dvc metrics diff HEAD bold --json", project))
    assert shown["outputs/metrics/adam.json"]["alpha"]["new"] == 0.7


def test_a_forced_rerun_is_identical(project, shell):
    tables = [project / "outputs/train/adam" / name for name in ("runs.csv", "curves.parquet")]
    before = [path.read_bytes() for path in tables]
    shell("dvc repro --force --single-item train@adam", project)
    assert [path.read_bytes() for path in tables] == before


def test_an_edit_to_the_users_file_is_noticed(project, shell, stale):
    file = project / "my data.csv"
    file.write_text("a,y\n" + "".join(f"{i},{i % 3 % 2}\n" for i in range(30)))
    with edited(project / "params.yaml", "^data: cleveland", "data: my data.csv"):
        assert "30 read" in shell("dvc repro preprocess", project)
        assert "preprocess" not in stale()
        file.write_text(file.read_text() + "30,1\n")
        assert "31 read" in shell("dvc repro preprocess", project)
    assert "303 read" in shell("dvc repro preprocess", project)
    assert len(file.read_text().splitlines()) == 32
