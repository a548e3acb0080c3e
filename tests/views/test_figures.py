import re
import shutil
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import gradrace
from gradrace.results.summary import bands
from gradrace.views.figures import pictures, sweeps, tuning
from gradrace.views.figures import race as race_figures
from gradrace.views.figures.sheet import lay_out

pytestmark = pytest.mark.xdist_group("views")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_figures_fit_a_papers_columns_and_embed_their_font(race_folder):
    for stem, inches in (("race_work", 3.4), ("race_bars", 7), ("race_effort", 7)):
        pdf = (race_folder / "figures" / f"{stem}.pdf").read_bytes()
        width = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]
        assert float(width) == pytest.approx(72 * inches)
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
        assert (race_folder / "figures" / f"{stem}.png").read_bytes().startswith(b"\x89PNG")


def test_drawing_again_gives_the_same_bytes_whatever_the_users_style(cli, race_folder, tmp_path):
    with mpl.rc_context({"font.size": 30, "savefig.bbox": "tight", "lines.linewidth": 9}):
        before = dict(mpl.rcParams)
        cli("report", race_folder, "out=again")
        assert dict(mpl.rcParams) == before
    assert contents(tmp_path / "again/figures") == contents(race_folder / "figures")
    assert contents(tmp_path / "again").items() <= contents(race_folder).items()


def with_a_long_name_and_a_miss(race):
    ranking = race.tables["ranking"].replace({"adam": "Adam, cosine decay"})
    ranking.loc[ranking.index[-1], ["work", "updates", "seconds"]] = np.inf
    return replace(race, tables={**race.tables, "ranking": ranking})


def test_no_text_overlaps_other_text_or_leaves_the_sheet(race):
    race.manifest["data"]["name"] = "a_rather_long_name_for_a_file_" * 5
    crowded = race_figures.charts(with_a_long_name_and_a_miss(race))["race_bars"]
    charts = {**race_figures.charts(race), "crowded": crowded}
    for stem, make in charts.items():
        with pictures.paper_style():
            figure = lay_out(make()).figure
        renderer = FigureCanvasAgg(figure).get_renderer()
        shown = [*figure.artists, *(text for ax in figure.axes for text in ax.texts)]
        texts = [text for text in shown if isinstance(text, Text) and text.get_text()]
        with mpl.rc_context(fname=pictures.STYLE):  # its hinting decides the widths
            boxes = [text.get_window_extent(renderer).padded(-0.5) for text in texts]
        assert len(boxes) > 5
        for text, box in zip(texts, boxes, strict=True):
            assert box.count_overlaps(boxes) == 1, (stem, text)
            assert figure.bbox.count_contains(box.corners()) == 4, (stem, text)


def test_a_figure_that_fails_costs_nothing_else(cli, race_folder, tmp_path, monkeypatch, caplog):
    def fail(*_):
        raise OverflowError("too far")

    monkeypatch.setattr(sweeps, "curves", fail)
    monkeypatch.setattr(tuning, "effort", fail)
    assert "curves could not be drawn" in cli("train", "out=run")
    assert len(gradrace.read_results("run").runs) == 1
    copy = shutil.copytree(race_folder, tmp_path / "race")
    cli("report", copy)
    assert "OverflowError: too far" in (copy / "report.html").read_text("utf-8")
    assert not list(copy.glob("figures/race_effort.*"))
    assert (copy / "figures/race_profile.pdf").is_file()
    caplog.clear()


def test_tables_are_stored_before_anything_is_drawn(cleveland, quick, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pictures, "render", interrupt)
    for call, keys in ((gradrace.sweep, {}), (gradrace.compare, quick)):
        with pytest.raises(KeyboardInterrupt):
            call(cleveland, optimizer="gd", out=tmp_path / call.__name__, **keys)
        assert len(gradrace.read_results(tmp_path / call.__name__).runs)


@pytest.mark.parametrize("alpha", [[1e300], [0.1, 1e3, 1e300]])
@pytest.mark.filterwarnings("error")
def test_diverged_runs_are_drawn(cleveland, tmp_path, alpha):
    results = gradrace.sweep(cleveland, optimizer="gd", alpha=alpha, l2=1, out=tmp_path)
    assert (tmp_path / "curves.png").read_bytes() == (tmp_path / "figures/curves.png").read_bytes()
    ax = results.plot(Figure().add_subplot())
    assert ax.get_ylim()[1] < 3
    assert "(diverged)" in " ".join(text.get_text() for text in ax.get_legend().get_texts())


def test_a_band_keeps_runs_that_ended_early(cleveland):
    results = gradrace.sweep(cleveland, alpha=0.03, stop=True, seed=range(11))
    assert results.runs.updates.nunique() > 1
    losses = results.curves.pivot(index="update", columns="run", values="loss").ffill()
    band = bands(results, results.runs, ["optimizer"], "update")
    expected = losses.quantile([0.1, 0.5, 0.9], axis=1).T
    np.testing.assert_allclose(band[["low", "median", "high"]], expected)


def test_sensitivity_shows_the_cheapest_of_the_other_keys(cleveland):
    results = gradrace.sweep(cleveland, alpha=[0.01, 1, 1e300], batch_size=[4, 16], seed=range(3))
    table = sweeps.sensitivity([results], "batch_size").data
    assert list(table.alpha) == [0.01, 0.01]
    assert np.isfinite(table.work_to_threshold).all()


def test_many_optimizers_get_a_panel_each(cleveland, tmp_path):
    names = ["gd", "sgd", "newton", "adam", "lbfgs"]
    results = gradrace.sweep(cleveland, optimizer=names, alpha=[0.1, 1], steps=50, out=tmp_path)
    assert [panel.title for panel in sweeps.sensitivity([results], "alpha").panels] == names


def test_the_effort_curve_is_the_lowest_score_so_far(race):
    scores = [[9, np.inf, 4, 6], [np.inf, 8, 7], [5, 5, 5, 1]]
    rows = [
        {"optimizer": "gd", "study": study, "trial": trial, "work": work}
        for study, own in enumerate(scores)
        for trial, work in enumerate(own)
    ]
    alone = race.only(["gd"])
    alone.tables["trials"] = pd.DataFrame(rows)
    data = tuning.effort(alone).data
    assert list(data["median"]) == [9, 8, 5, 4]
    assert list(data.high) == [np.inf, 9, 7, 7]
