"""One copy of the project goes through `dvc repro`, at a path with a space. The tests share it."""

import contextlib
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from dvc.repo import Repo

pytestmark = pytest.mark.xdist_group("slow_a")

FIGURES = """newton_blobs_loss decision_boundary newton_vs_gd adam_vs_sgd time_to_threshold
xor_adam_vs_gd adam_vs_minibatch_sgd loss_curves threshold_bars sensitivity_alpha sensitivity_beta
sensitivity_batch_size noise_heatmap race_bars race_effort"""
COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.org commit -qm a"
FEW = {"studies": 2, "trials": 4, "seeds": 3, "budget": 100}
# For each key of params.yaml, a value that would change any result that depends on it.
OTHER = yaml.safe_load("""{
    data: blobs, label: sex, positive: 0, drop: [age], missing: impute, gaps: 3, sheet: a,
    encoding: utf-16, test_size: 0.5, scale_on: all, model: sigmoid_net, hidden: [2], l2: 0.1,
    threshold: 0.5, alpha: 0.02, beta: 0.1, batch_size: 7, steps: 9, seed: 9, init: zeros,
    sampling: ordered, schedule: cosine, warmup: 2, clip: 0.5, score_every: 3, stop: true,
    activation: tanh, dimension: 3, condition: 5, budget: 20, studies: 1,
    trials: 2, tuning_seeds: 2, seeds: 2, tuning_work: 50, points: 20,
    pipeline: {url: "http://127.0.0.1:9/", optimizers: [lbfgs], seeds: 2,
               pins: {beta: 0.5}, own: src}
}""")
STAGES = [
    "download",
    "preprocess@data",
    "sources",
    "train@newton",
    "posts",
    "sweeps",
    "race",
    "times",
]


@contextlib.contextmanager
def edited(path, pattern, replacement):
    before = path.read_bytes()
    after = re.sub(pattern, replacement, before.decode(), count=1, flags=re.MULTILINE).encode()
    assert after != before
    path.write_bytes(after)
    try:
        yield
    finally:
        path.write_bytes(before)


def stale(folder):
    with contextlib.chdir(folder), Repo() as repo:
        return set(repo.status())


def contents(path):
    files = [path] if path.is_file() else path.rglob("*.*")
    return {file.relative_to(path): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def project(copy_checkout, shell, tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("pipeline") / "a copy")
    params = yaml.safe_load((folder / "params.yaml").read_bytes()) | FEW
    params["pipeline"] |= {"optimizers": ["newton", "adam"], "seeds": 3}
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    (folder / "outputs/runs/mine").mkdir(parents=True)
    run = f"git init -q . && {COMMIT} && python -m compileall -q src && dvc repro"
    assert "packaged with gradrace" in shell(run, folder)
    assert shell("git status --short", folder) == " M dvc.lock\n"
    shell(COMMIT, folder)
    return folder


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
    page = (project / "outputs/report.html").read_text("utf-8")
    assert "it is gradient noise" in page[: page.index("<nav")]
    assert page.count('class="claim"') == 15
    assert "could not be drawn" not in page


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_needs_only_what_it_names(project, shell, tmp_path, name):
    """With no git, no other file, and every other key changed, it writes the same bytes.

    If this fails on an import, add that module to the stage's deps in dvc.yaml.
    """
    stage = yaml.safe_load((project / "dvc.lock").read_bytes())["stages"][name]
    keys = stage.get("params", {})
    paths = [(project / dep["path"]).resolve() for dep in stage["deps"]]
    paths += [project / file for file in [*keys, "dvc.yaml"]]
    if name == "train@newton":  # its note stands for the files that it lists
        note = json.loads((project / "data/sources/optimizer/newton.json").read_bytes())
        paths += [project / file for file in note]
    for path in paths:
        copy = tmp_path / path.relative_to(project.resolve())
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(but_for(keys.get("params.yaml", {}))))
    if not (tmp_path / "conf/optimizer/adam.yaml").exists():  # Hydra's default, which it opens
        (tmp_path / "conf/optimizer").mkdir(exist_ok=True)
        (tmp_path / "conf/optimizer/adam.yaml").write_text("rule: none")
    if not (tmp_path / "conf/model").exists():
        (tmp_path / "conf/model").mkdir()
        (tmp_path / "conf/model/sigmoid_net.yaml").write_text("_target_: none")
    shell(stage["cmd"], tmp_path)
    for out in (Path(out["path"]) for out in stage["outs"]):
        again, first = contents(tmp_path / out), contents(project / out)
        assert again.keys() == first.keys()
        if name != "times":
            assert [file for file in first if again[file] != first[file]] == []


def but_for(named):
    """Every key's other value, but for those that a stage names."""
    pipeline = {key: named.get(f"pipeline.{key}", v) for key, v in OTHER["pipeline"].items()}
    return {key: named.get(key, value) for key, value in OTHER.items()} | {"pipeline": pipeline}


def test_that_test_changes_every_key(root):
    params = yaml.safe_load((root / "params.yaml").read_bytes())
    assert params.keys() == OTHER.keys()
    assert params["pipeline"].keys() == OTHER["pipeline"].keys()


def test_an_edit_makes_only_its_stages_stale(project):
    trains, later = {"train@newton", "train@adam"}, {"times", "plot"}
    (project / "src/gradrace/core/__pycache__/loop.cpython-399.pyc").write_text("another Python's")
    assert stale(project) == set()
    with edited(project / "params.yaml", "^alpha: null", "alpha: 0.3"):
        assert stale(project) == trains | later
    with edited(project / "conf/optimizer/newton.yaml", "^alpha: 1", "alpha: 0.3"):
        assert stale(project) == {"sources", "sweeps", "race", "times"}
    with edited(project / "requirements.lock", "^numba==", "numba>="):
        assert stale(project) == {*STAGES, *trains, "plot"}
    for figure in ("posts/figures.py", "views/figures/race.py", "cli/stages/drawing.py"):
        with edited(project / "src/gradrace" / figure, r"\Z", "# an edit\n"):
            assert stale(project) == {"plot"}


@pytest.mark.parametrize(
    ("file", "pattern", "text"),
    [
        ("params.yaml", r"\Z", "beta2: 0.9\n"),
        ("params.yaml", "^l2: 0", "l2: ${oc.env:L2,0}"),
        ("conf/optimizer/newton.yaml", "^alpha: 1", "alpha: ${budget}"),
        ("params.yaml", "^  - newton", "  - src/train.py"),
    ],
)
def test_what_dvc_could_not_follow_is_refused(project, shell, file, pattern, text):
    with edited(project / file, pattern, text):
        assert stale(project)
        said = shell("python -m src.stage sources", project, fails=True)
    assert "DVC would not notice" in said


def test_a_pulled_project_is_up_to_date(project, shell, tmp_path):
    remote = f"dvc remote add --local --force --default shared '{tmp_path}/remote'"
    shell(f"{remote} && dvc push && git clone -q . '{tmp_path}/clone'", project)
    shell(f"{remote} && dvc pull", tmp_path / "clone")
    assert stale(tmp_path / "clone") == set()
    assert contents(tmp_path / "clone/outputs/figures") == contents(project / "outputs/figures")


def test_experiments_use_the_values_that_they_record(project, shell):
    shell("dvc exp run --temp -S conf/optimizer/adam.yaml:alpha=0.7 -n bold train@adam", project)
    shown = shell("dvc exp show --only-changed --md", project)
    assert max(map(len, shown.splitlines())) <= 200
    header, *rows = (map(str.strip, line.split("|")) for line in shown.strip().splitlines())
    bold = dict(zip(header, rows[-1], strict=True))
    assert bold["conf/optimizer/adam.yaml:alpha"] == "0.7"
    alone = "gradrace train -m alpha=0.7 'seed=range(3)' out=outputs/runs/bold"
    shell(alone, project)
    loss = pd.read_csv(project / "outputs/runs/bold/runs.csv").loss.median()
    assert float(bold["adam.loss"]) == pytest.approx(loss, rel=1e-4)


def test_a_copy_of_the_project_notices_an_edit_to_its_own_file(project, shell, tmp_path):
    first = shutil.copytree(project, tmp_path / "first")
    rows = "a,y\n" + "".join(f"{i * 7 % 31 / 3},{i % 3 % 2}\n" for i in range(30))
    (first / "my data.csv").write_text(rows)
    with edited(first / "params.yaml", "^data: cleveland", "data: my data.csv"):
        assert "30 read" in shell("dvc repro preprocess", first)
        copy = shutil.copytree(first, tmp_path / "copy")
    assert "preprocess@data" not in stale(copy)
    (copy / "my data.csv").write_text(rows + "0.5,1\n")
    assert "31 read" in shell("dvc repro preprocess", copy)
    assert (first / "my data.csv").read_text() == rows


def test_a_moved_project_notices_edits_to_the_users_own_rule(project, shell, tmp_path):
    first = shutil.copytree(project, tmp_path / "first")
    files = {
        "slow rule.yaml": "{rule: halved.py, sampling: random}",
        "halved.py": "import gradrace\nfrom share import SHARE\n@gradrace.optimizer\n"
        "def halved(f, w):\n    return w - SHARE * f.grad(w)",
        "share.py": "from deeper import SHARE",
        "deeper.py": "SHARE = 0.5",
    }
    for name, text in files.items():
        (first / "examples" / name).write_text(text)
    mine = "train@examples/slow rule.yaml"
    with edited(first / "params.yaml", "^  - newton", "  - newton\n  - examples/slow rule.yaml"):
        shell(f"dvc repro '{mine}'", first)
        moved = shutil.copytree(first, tmp_path / "moved")
    assert not stale(moved) & {"sources", mine}
    (moved / "examples/deeper.py").write_text("SHARE = 0.0")
    shell("dvc repro sources", moved)
    assert stale(moved) & {mine, "train@adam"} == {mine}
