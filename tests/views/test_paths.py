import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from scipy.optimize import rosen, rosen_der

import gradrace
from gradrace.views import method
from gradrace.views.figures import marks

pytestmark = pytest.mark.xdist_group("views")


def descent(alpha, beta, updates):
    path, velocity = [np.array([-1.2, 1.0])], 0
    for _ in range(updates):
        velocity = beta * velocity + rosen_der(path[-1])
        path.append(path[-1] - alpha * velocity)
    return np.array(path)


def test_a_path_has_every_early_update_however_seldom_the_run_was_scored():
    run = gradrace.fit(model="rosenbrock", optimizer="gd", alpha=1e-3, steps=5000, score_every=500)
    ax = run.plot(Figure().add_subplot(), kind="paths")
    path, start, optimum = (line.get_xydata() for line in ax.lines)
    np.testing.assert_allclose(path[:500], descent(1e-3, 0, 499), atol=1e-9)
    np.testing.assert_array_equal(path[-1], run.w)
    np.testing.assert_allclose([*start, *optimum], [[-1.2, 1], [1, 1]], atol=1e-4)


def test_contours_are_stored_and_a_diverged_path_leaves_their_frame(cli, tmp_path):
    cli("train", "-m", "model=rosenbrock", "optimizer=gd", "alpha=0.001,1", "out=both")
    results = gradrace.read_results("both")
    assert list(results.runs.status) == ["finished", "diverged"]
    grid = results.tables["contours"]
    np.testing.assert_allclose(grid.loss, rosen([grid.w1, grid.w2]))
    assert grid[["w1", "w2"]].abs().to_numpy().max() < 3
    cli("report", "both", "out=again")
    drawn = [(tmp_path / name / "figures/paths.png").read_bytes() for name in ("both", "again")]
    assert drawn[0] == drawn[1]


def test_a_race_without_data_draws_paths_and_speaks_of_no_rows(quick, tmp_path):
    keys = quick | {"schedule": "cosine"}
    race = gradrace.compare(model="rosenbrock", optimizer=["adam", "lbfgs"], **keys)
    assert race.tables["paths"].run.nunique() == 4
    for run, path in race.tables["paths"].groupby("run"):
        assert list(path["update"]) == list(range(race.runs.updates[run] + 1))
        np.testing.assert_array_equal(path[["w1", "w2"]].iloc[-1], race.weights.iloc[run])
    assert 'id="figure-race_paths"' in race.report(tmp_path / "page.html").read_text("utf-8")
    for word in ("batch", "rows", "training", "random", "prediction"):
        assert word not in method.paragraph(race) + repr(race)


def test_a_function_with_no_known_optimum_and_holes_in_its_domain():
    @gradrace.model(start=[3.0, 2.0])
    def entropy(w):
        return np.sum(w * np.log(w)) - 5, np.log(w) + 1

    results = gradrace.sweep(model=entropy, optimizer="gd", alpha=0.1, steps=200)
    assert 0 < results.tables["contours"].loss.isna().mean() < 0.5
    legend = results.plot(Figure().add_subplot(), kind="paths").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["gd", "start", "lowest point seen"]


def test_no_two_optimizers_look_alike():
    colors, markers = zip(*marks.LOOKS.values(), *marks.OTHER_LOOKS, strict=True)
    assert len(set(colors)) == len(set(markers)) == len(colors)
    assert all(MarkerStyle(marker).is_filled() for marker in markers)
