import inspect
import re

import numpy as np
import pytest
import yaml

import gradrace
from gradrace.models.catalog import setting_names
from gradrace.settings.keys import KEYS, RECORDS, Pipeline, Table, Training


def test_params_yaml_holds_every_key_at_its_default(root):
    params = yaml.safe_load((root / "params.yaml").read_text())
    assert params.keys() - set(setting_names()) - {"pipeline"} == KEYS.keys() - {
        *("optimizer", "sweep", "out", "cluster")  # conf/config.yaml has these
    }
    assert params["pipeline"].keys() == Pipeline.declared().keys()
    assert Pipeline.of(params["pipeline"]) == Pipeline()
    assert [record.pick(params).changes() for record in RECORDS] == [{}] * len(RECORDS)


@pytest.mark.parametrize(
    ("function", "record"), [(gradrace.load, Table), (gradrace.LogisticClassifier, Training)]
)
def test_signatures_have_the_records_keys_and_defaults(function, record):
    parameters = inspect.signature(function).parameters
    assert {key: parameters[key].default for key in record.declared()} == vars(record())


def test_the_help_and_the_manual_name_every_key(cli, root):
    words = set(re.findall(r"^  ([\w.]+)", cli("--help"), re.MULTILINE))
    manual = (root / "docs/commands.md").read_text()
    for key in (*KEYS, *(f"pipeline.{key}" for key in Pipeline.declared())):
        assert key in words
        assert f"`{key}`" in manual


def test_values_take_their_plain_form():
    given = {"steps": 1e3, "l2": 1, "stop": np.True_, "init": np.ones(2), "seed": None}
    values = {key: repr(getattr(Training.of(given), key)) for key in given}
    assert values == {
        "steps": "1000",
        "l2": "1.0",
        "stop": "True",
        "init": "(1.0, 1.0)",
        "seed": "0",
    }
