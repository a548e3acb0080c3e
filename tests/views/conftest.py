import shutil
from pathlib import Path

import pytest

import gradrace

RACERS = ["gd", "sgd", "newton", "adam", "lbfgs"]
STORED = Path(__file__).parents[1] / "results"


@pytest.fixture(scope="session")
def race_folder(cleveland, tmp_path_factory):
    """Its budget is too small for untuned descent to arrive."""
    folder = tmp_path_factory.mktemp("race")
    keys = {"budget": 60, "studies": 6, "trials": 16, "tuning_seeds": 1, "seeds": 1}
    gradrace.compare(cleveland, optimizer=RACERS, out=folder, **keys)
    return folder


@pytest.fixture
def race(race_folder):
    return gradrace.read_results(race_folder)


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(STORED / "format_1" / "race", tmp_path / "old")


@pytest.fixture(autouse=True)
def every_figure_draws(caplog):
    """A figure that fails is only logged, which must not pass for success here."""
    yield
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert [line for line in logged if "could not be drawn" in line] == []
