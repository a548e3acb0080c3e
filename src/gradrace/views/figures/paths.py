"""Paths on the contours of a loss of two weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.results.store import AXES, Results
from gradrace.results.summary import racers, varying
from gradrace.views import text
from gradrace.views.figures import legends, marks, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import INK, UNTUNED, Style, look

LEVELS, DEPTH = 10, 1e-3  # the contours, and the lowest one's gap over the highest one's
CONTOUR = "#c4c4c4"
START, LOWEST = Style(INK, "o", "", size=6, hollow=True), Style(INK, "*", "", size=8)
MARKED = 40  # early updates


class Path(NamedTuple):
    points: pd.DataFrame
    style: Style


def are_in(results: Results) -> bool:
    return len(results.tables.get("paths", ())) > 0


def of_sweep(sweep: Results) -> Chart:
    """The first seed of each setting whose loss is drawn."""
    keys, paths = varying(sweep), dict(iter(_points(sweep).groupby("run")))
    runs = sweep.runs[sweep.runs.run.isin(paths)]
    legend = legends.of_settings(runs, keys)
    shown = [
        Path(points, replace(style, dashes="-"))
        for points, (_, style) in zip(paths.values(), legend, strict=True)
    ]
    captions = []
    if len(runs) < len(sweep.runs):
        captions.append("The first seed of the settings that ended lowest.")
    if "l2" in keys:
        captions.append(f"The contours are for l2={sweep.tables['lowest'].l2[0]:g}.")
    legend = [(name, path.style) for (name, _), path in zip(legend, shown, strict=True)]
    return _chart(sweep, captions, [_panel(sweep, shown)], legend, keys)


def of_race(race: Results, together: bool = False) -> Chart:
    """A panel for each racer, tuned and untuned; or one panel for all, tuned."""
    names = racers(race)
    points = _points(race).merge(race.runs[["run", "optimizer", "setting"]])
    paths = dict(iter(points.groupby(["optimizer", "setting"])))
    tuned = {name: Path(paths[name, "tuned"], look(name, names)) for name in names}
    if together:
        panels = [_panel(race, list(tuned.values()))]
        legend = [(text.label(name), path.style) for name, path in tuned.items()]
    else:
        panels = [
            replace(
                _panel(race, [Path(paths[name, "default"], UNTUNED), tuned[name]], ticks=3),
                title=text.label(name),
                optimizer=name,
            )
            for name in names
        ]
        legend = [("tuned (in colour)", Style(INK)), ("default settings", UNTUNED)]
    return _chart(race, ["The final run of median cost."], panels, legend, ["optimizer", "setting"])


def _points(results: Results) -> pd.DataFrame:
    """A diverged path ends where it leaves the frame, or its swings would cover the others."""
    paths, grid = results.tables["paths"], results.tables["contours"]
    is_out = ((paths[AXES] < grid[AXES].min()) | (paths[AXES] > grid[AXES].max())).any(axis=1)
    has_left = is_out.groupby(paths.run).cumsum() > is_out
    return paths[~(has_left & (paths.run.map(results.runs.status) == "diverged"))]


def _chart(
    results: Results,
    captions: list[str],
    panels: list[Panel],
    legend: list[tuple[str, Style]],
    keys: list[str],
) -> Chart:
    lowest = "optimum" if results.tables["lowest"].is_optimum[0] else "lowest point seen"
    caption = " ".join([*captions, f"Markers show the first {MARKED} updates."])
    data = results.runs[["run", *keys]].merge(results.tables["paths"])
    legend = [*legend, ("start", START), (lowest, LOWEST)]
    return Chart(f"Paths on {text.data_name(results)}", caption, panels, legend, data, height=2.8)


def _panel(results: Results, paths: Sequence[Path], ticks: int = 5) -> Panel:
    grid, names = results.tables["contours"], results.weights.columns
    labels = ["w₁", "w₂"] if names.dtype.kind == "i" else [f"Weight of {n}" for n in names]
    x, y = (
        scales.linear(text.label(label, 40), grid[axis], ticks, margin=0)
        for label, axis in zip(labels, AXES, strict=True)
    )
    return Panel(x, y, partial(_draw, results, paths))


def _draw(results: Results, paths: Sequence[Path], ax: Axes) -> None:
    grid = results.tables["contours"]
    across, up = (grid[axis].unique() for axis in AXES)
    gaps = np.ma.masked_invalid(grid.loss.to_numpy()).reshape(len(up), len(across))
    gaps = gaps - gaps.min()
    if (top := np.quantile(gaps.compressed(), 0.9) if gaps.count() else 0) > 0:
        levels = np.geomspace(DEPTH * top, top, LEVELS)
        ax.contour(across, up, gaps, levels, colors=CONTOUR, linewidths=0.5, zorder=0.7)
    for points, style in paths:
        thin = replace(style, width=0.8, size=2.2)
        ax.add_artist(thin.line(points.w1, points.w2, range(1, min(len(points), MARKED + 1))))
    starts = pd.concat(points.head(1) for points, _ in paths)
    for points, style in ((starts, START), (results.tables["lowest"], LOWEST)):
        marks.draw_line(ax, points.w1, points.w2, style)
