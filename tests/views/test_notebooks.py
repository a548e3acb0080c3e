import io

import matplotlib as mpl
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

import gradrace

pytestmark = pytest.mark.xdist_group("views")


def drawn(result):
    """On axes of the user's own, whose settings must stay as they were."""
    ax = Figure().add_subplot()
    with mpl.rc_context({"font.size": 17}):
        before = dict(mpl.rcParams)
        assert result.plot(ax=ax) is ax
        assert dict(mpl.rcParams) == before
    assert ax.get_legend().get_texts()[0].get_fontsize() == 17
    ax.figure.savefig(io.BytesIO())
    return ax


def test_a_run_plots_its_losses_and_shows_its_outcome(cleveland):
    run = gradrace.fit(cleveland, optimizer="newton", alpha=0.1, steps=60)
    np.testing.assert_array_equal(drawn(run).lines[0].get_xydata(), np.c_[run.updates, run.losses])
    assert f">{run.updates_to_threshold}</td>" in run._repr_html_()
    assert "not reached" in gradrace.fit(cleveland, steps=2)._repr_html_()


def test_a_sweep_plots_and_shows_a_few_of_its_settings(cleveland, tmp_path):
    gradrace.sweep(cleveland, alpha=np.geomspace(1e-3, 1, 30), steps=20, out=tmp_path)
    results = gradrace.read_results(tmp_path)
    ends = sorted(line.get_ydata()[-1] for line in drawn(results).lines[:-1])
    assert ends == sorted(results.runs.loss)[:6]
    assert results._repr_html_().count("<tr>") == 1 + 10


def test_a_race_plots_its_ranking_and_keeps_names_as_text(race):
    race.manifest["data"]["name"] = r"<b>$\nothing$"
    ax, tuned = drawn(race), race.ranking.query("setting == 'tuned'")
    assert [label.get_text() for label in ax.get_yticklabels()] == list(tuned.optimizer)
    assert [line.get_xdata()[1] for line in ax.lines[:5]] == list(tuned.work)
    assert race.verdict["work"] in race._repr_html_()


def test_the_example_notebook_runs(root, tmp_path):
    notebook = nbformat.read(root / "examples/from_the_post_to_your_data.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in each for each in shown) == 3
    assert sum("<table" in each.get("text/html", "") for each in shown) == 3
    assert "patients.csv" in (tmp_path / "report.html").read_text("utf-8")
