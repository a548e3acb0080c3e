"""Hydra's features, through the real commands."""

import shlex
import shutil

import pytest
import yaml

import gradrace

QUICK = ["budget=60", "studies=5", "trials=4", "tuning_seeds=1", "seeds=1"]
OWN_FILES = {
    "optimizer/bold.yaml": "defaults: [adam, _self_]\nalpha: 0.05",
    "optimizer/gd.yaml": "{rule: descent, alpha: 0.7, beta: 0}",
    "optimizer/typo.yaml": "{rule: descent, alpha: 0.7, beta: 0, btea: 1}",
    "model/tiny.yaml": "{_target_: gradrace.models.sigmoid_net.SigmoidNet, hidden: [3]}",
    "sweep/ridge.yaml": "# @package _global_\nsteps: 7\nhydra: {sweeper: {params: {l2: '0,0.1'}}}",
    "experiment/short.yaml": "# @package _global_\ndefaults: [override /optimizer: sgd]\nsteps: 5",
    "study.yaml": "defaults: [config, override optimizer: bold, _self_]\nsteps: 12\n"
    "out: ${hydra:runtime.choices.optimizer}_${seed}",
    "bare.yaml": "{steps: 13, model: tiny}",
    "overruling.yaml": "{defaults: [config, _self_], model: tiny}",
    "typo.yaml": "{defaults: [config, _self_], stpes: 3}",
    "broken.yaml": "steps: [",
    "loop.yaml": "defaults: [loop]",
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path):
    for name, text in OWN_FILES.items():
        (path := tmp_path / "my conf" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture
def train(cli):
    """Returns the table of runs."""

    def run(command):
        cli("train", *shlex.split(command), "out=here")
        return gradrace.read_results("here").runs

    return run


def test_an_interpolation_follows_a_swept_key(train, cleveland):
    runs = train("-m +rate=0.1,0.2 alpha=${rate} optimizer.eps=${alpha} seed=0,1 steps=5")
    assert list(runs.alpha) == list(runs.eps) == [0.1, 0.1, 0.2, 0.2]
    assert runs.loss[3] == gradrace.fit(cleveland, alpha=0.2, eps=0.2, seed=1, steps=5).loss


def test_an_unset_key_interpolates_as_the_optimizers_value(train):
    runs = train("-m optimizer=gd,adam l2=${alpha} steps=1")
    assert list(runs.l2) == [0.1, 0.01]


@pytest.mark.parametrize("swept", ["alpha", "optimizer.alpha"])
@pytest.mark.parametrize("used", ["alpha", "optimizer.alpha"])
def test_both_names_of_a_setting_interpolate_alike(train, swept, used):
    runs = train(f"-m {swept}=0.2,0.3 l2=${{{used}}} steps=1")
    assert list(runs.l2) == list(runs.alpha) == [0.2, 0.3]


def test_glob_chooses_optimizers(train):
    runs = train("-m optimizer=glob(ada*,exclude=adamw) steps=1")
    assert list(runs.optimizer) == ["adagrad", "adam"]


def test_two_sweep_files_run_both_grids(train):
    runs = train("-m sweep=alpha,beta steps=1")
    assert (len(runs), runs.alpha.nunique(), runs.beta.nunique()) == (9 + 8, 9, 8)


def test_the_command_line_overrules_a_sweep_file(train):
    runs = train("-m sweep=noise optimizer=sgd optimizer.alpha=0.5 batch_size=4 steps=1")
    assert runs[["optimizer", "alpha", "sampling"]].to_numpy().tolist() == [
        ["sgd", 0.5, "random"],
        ["sgd", 0.5, "shuffle"],
    ]


def test_a_setting_that_one_optimizer_lacks_adds_no_runs(train, root):
    shutil.copy(root / "examples/lion.py", "my lion.py")
    runs = train("-m 'optimizer=my lion.py,gd' optimizer.beta2=0.9,0.8 steps=1")
    assert list(runs.optimizer) == ["lion", "lion", "gd"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("optimizer=bold", {"optimizer": "bold", "alpha": 0.05, "beta2": 0.999}),
        ("optimizer=gd", {"alpha": 0.7}),
        ("-m sweep=ridge", {"steps": 7, "l2": 0.1}),
        ("+experiment=short", {"optimizer": "sgd", "steps": 5}),
        ("-cn study", {"optimizer": "bold", "steps": 12}),
        ("-cn study ~steps ~threshold", {"steps": 1000}),
        ("-cn bare optimizer=sgd", {"optimizer": "sgd", "steps": 13}),
    ],
)
def test_the_users_own_config_folder(train, arguments, expected):
    last = train(f"--config-dir 'my conf' {arguments}").iloc[-1]
    assert last[list(expected)].to_dict() == expected


def test_a_config_can_name_the_result_folder(cli):
    cli("train", "-cd", "my conf", "--config-name=study", "seed=4")
    assert list(gradrace.read_results("bold_4").runs.seed) == [4]


@pytest.mark.parametrize(
    "arguments",
    ["hidden=[3]", "model.hidden=[3]", "model=sigmoid_net model.hidden=[3]", "model=tiny"],
)
def test_each_way_to_name_a_model_trains_the_same(train, arguments):
    runs = train(f"-cd 'my conf' data=xor steps=9 threshold=0.1 {arguments}")
    assert runs.loss[0] == gradrace.fit(gradrace.load("xor"), hidden=[3], steps=9).loss


def test_cfg_job_shows_what_would_run(cli, tmp_path):
    arguments = ["train", "optimizer=lbfgs", "optimizer.memory=5", "l2=${alpha}", "--cfg", "job"]
    assert yaml.safe_load(cli(*arguments))["l2"] == "${alpha}"
    shown = yaml.safe_load(cli(*arguments, "--resolve"))
    assert (shown["l2"], shown["batch_size"], shown["optimizer"]["memory"]) == (1, "full", 5)
    assert not (tmp_path / "outputs").exists()


def test_what_cfg_job_shows_is_a_config_for_the_same_run(cli, train, tmp_path, cleveland):
    shown = cli("train", "optimizer=rmsprop", "decay=0.5", "steps=9", "--cfg", "job")
    (tmp_path / "my conf/kept.yaml").write_text(shown)
    runs = train("-cd 'my conf' -cn kept")
    assert runs.optimizer[0] == "rmsprop"
    assert runs.loss[0] == gradrace.fit(cleveland, optimizer="rmsprop", decay=0.5, steps=9).loss


def test_a_race_runs_the_composed_optimizers_and_can_be_repeated(cli):
    changes = ["optimizer.eps=0.5", "optimizer.tune.alpha=[0.2,0.3]", "~optimizer.tune.beta"]
    cli("compare", "-cd", "my conf", "optimizer=bold,newton", *changes, *QUICK, "out=one")
    race = gradrace.read_results("one")
    trials = race.trials.query("optimizer == 'bold' and trial > 0")
    assert (set(trials.eps), set(trials.beta)) == ({0.5}, {0.9})
    assert trials.alpha.between(0.2, 0.3).all()
    cli(*shlex.split(race.manifest["command"])[1:], "out=two")
    assert gradrace.read_results("two").runs.equals(race.runs)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train -m seed=range(0,3,0)", "a step other than 0"),
        ("train -m seed=range(0)", "has no values"),
        ("train -m model=logistic,sigmoid_net", "model takes one value"),
        ("train -m +width=2,3 hidden=[${width}]", "hidden takes one value"),
        ("train alpha=${nope}", "'nope' not found"),
        ("train +steps=3", "already at 'steps'"),
        ("train +alpah=3", "Did you mean 'alpha'"),
        ("train ~optimizer.eps", "needs a value for eps"),
        ("train model=logistic hidden=[2]", "has no hidden"),
        ("train --resolve", "goes with --cfg job"),
        ("train --launch", "Unrecognized arguments"),
        ("train -cd nowhere", "no folder nowhere"),
        ("train -cd 'my conf' optimizer=typo", "Did you mean 'beta'"),
        ("train -cd 'my conf' -cn typo", "Did you mean 'steps'"),
        ("train -cd 'my conf' -cn broken", "broken.yaml"),
        ("train -cd 'my conf' -cn loop", "lists itself"),
        ("train -cd 'my conf' -cn overruling model=logistic", "override /model"),
        ("compare seed=1,2", "cannot be swept"),
        ("reproduce optimizer=gd", "pipeline.optimizers"),
        ("reproduce pipeline.sedes=2", "Did you mean 'seeds'"),
    ],
)
def test_a_mistake_gets_one_line(cli, tmp_path, command, message):
    said = cli(*shlex.split(command), fails=True)
    assert message in said
    assert "\n" not in said
    assert not (tmp_path / "outputs").exists()


def test_the_pipelines_sweep_keeps_all_of_a_files_grid(tmp_path, cleveland):
    from gradrace.cli.config import configure
    from gradrace.cli.stages.training import _plan_sweep
    from gradrace.runs.task import Task

    grid = "{alpha: '0.2,0.3', batch_size: 4, l2: '${alpha}'}"
    text = f"# @package _global_\nhydra: {{sweeper: {{params: {grid}}}}}"
    (tmp_path / "my conf/sweep/alpha.yaml").write_text(text)
    config = configure(["-cd", str(tmp_path / "my conf"), "alpha=9"])
    used = _plan_sweep(config, Task(cleveland), "alpha", "sgd").settings()["sgd"]
    assert (used["alpha"], used["l2"], used["batch_size"]) == ([0.2, 0.3], [0.2, 0.3], [4])
