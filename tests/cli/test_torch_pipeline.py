"""A PyTorch class among the pipeline's optimizers."""

import json
from pathlib import Path

import pytest

import gradrace
from gradrace.cli.config import configure
from gradrace.cli.stages import data, racing, sources, training
from gradrace.cli.stages.layout import CHECKOUT

torch = pytest.importorskip("torch")
NADAM = "torch.optim.NAdam"


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # as `python -m src.stage` does


def test_an_installed_class_is_trained_where_dvc_looks_and_joins_the_race(cleveland):
    config = configure([f"pipeline.optimizers=[{NADAM}]", "pipeline.seeds=1", "steps=20"])
    for stage in (data.download, data.preprocess, sources.sources):
        stage(config, CHECKOUT)
    training.train(config, CHECKOUT, NADAM)
    assert Path(f"data/sources/optimizer/{NADAM}.json").is_file()
    metrics = json.loads(Path(f"outputs/metrics/{NADAM}.json").read_bytes())
    assert metrics[NADAM]["loss"] == gradrace.fit(cleveland, None, torch.optim.NAdam, steps=20).loss
    assert racing.pipeline_field(config).racers[-1].name == "NAdam"


@pytest.mark.parametrize("listed", ["examples.mine.Mine", "examples/variant.yaml"])
def test_a_class_whose_edits_dvc_would_miss_is_refused(listed):
    Path("examples").mkdir()
    Path("examples/mine.py").write_text("import torch\nclass Mine(torch.optim.SGD): ...")
    Path("examples/variant.yaml").write_text("rule: examples.mine.Mine")
    with pytest.raises(ValueError, match=r"not notice an edit to examples\.mine\.Mine"):
        sources.sources(configure([f"pipeline.optimizers=[{listed}]"]), CHECKOUT)
