"""Figures of the test loss and accuracy along the run."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.race import generalization
from gradrace.results.store import METRICS, ON_ARRIVAL, Results
from gradrace.results.summary import bands, lowest_settings, racers, varying
from gradrace.views import text
from gradrace.views.figures import legends, marks, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import INK, UNTUNED, Style, look

LABELS = dict(zip(METRICS, ("Test loss", "Test accuracy (%)"), strict=True))


def metrics(results: Results) -> list[str]:
    """Those that the results have curves of."""
    curves = results.tables.get("test_curves", pd.DataFrame())
    return [name for name in METRICS if name in curves and curves[name].notna().any()]


def of_sweep(sweep: Results, shown: Sequence[str]) -> Chart:
    """A panel for each metric, of the settings whose training loss is drawn."""
    keys, tested = varying(sweep), sweep.tables["test_curves"].run.unique()
    settings = lowest_settings(sweep, among=tested)
    runs = pd.concat(settings).sort_values("run")
    data = {metric: _bands(sweep, runs, keys, "update", metric) for metric in shown}
    legend = legends.of_settings(runs, keys)

    def draw(metric: str, ax: Axes) -> None:
        for turn, (_, band) in enumerate(data[metric].groupby(keys, sort=False, dropna=False)):
            marks.draw_band(ax, band, "update", legend[turn][1], (turn + 0.5) / len(legend))

    x = scales.counts("Updates", runs.updates.max(), ticks=4)
    panels = [Panel(x, _scale(name, data[name], 5), partial(draw, name)) for name in shown]
    captions = ["The settings that ended lowest on the training loss."] * (
        len(runs) < len(sweep.runs)
    )
    if (seeds := max(map(len, settings))) > 1:
        captions.append(f"Median and 10–90% band over {seeds} seeds.")
    title = f"On the test rows of {text.data_name(sweep)}"
    return Chart(title, " ".join(captions), panels, legend, pd.concat(data.values()))


def of_race(race: Results, metric: str, together: bool = False) -> Chart:
    """Of the tuned settings: a panel for each racer, or one for all."""
    names, tuned = racers(race), race.runs[race.runs.setting == "tuned"]
    data = _bands(race, tuned, ["optimizer"], "work", metric)
    curves = dict(iter(data[data.work > 0].groupby("optimizer")))
    arrivals = _arrivals(race, metric)
    x = scales.log(scales.WORK, data.work[data["update"] > 0], ticks=4, margin=1.1)
    y = _scale(metric, data, 4)

    def draw(shown: Sequence[str], ax: Axes) -> None:
        if not together and names[0] in curves:
            leader = curves[names[0]]
            marks.draw_line(ax, leader.work, leader["median"], UNTUNED)
        for name in shown:
            if name in curves:
                marks.draw_band(ax, curves[name], "work", Style(look(name, names).color))
            if name in arrivals:
                marks.draw_line(ax, *arrivals[name], marks.points(look(name, names)))

    if together:
        panels = [Panel(x, y, partial(draw, names))]
        legend = [(text.label(name), look(name, names)) for name in names]
    else:
        panels = [Panel(x, y, partial(draw, [name]), text.label(name), name) for name in names]
        legend = [
            ("tuned (in colour)", Style(INK)),
            (f"{text.label(names[0])}, to compare", UNTUNED),
        ]
    caption = "Median and 10–90% band over the tuned settings' final runs."
    if arrivals:
        caption += " A marker shows the median on arrival."
    title = f"The {metric.replace('_', ' ')} on {text.data_name(race)}"
    return Chart(title, caption, panels, legend, data)


def _arrivals(race: Results, metric: str) -> dict[str, tuple[list[float], list[float]]]:
    """Each racer's work to arrive, and the metric there."""
    if ON_ARRIVAL[0] not in race.runs:
        return {}
    ranking = race.tables["ranking"].set_index(["setting", "optimizer"])
    return {
        name: (
            [ranking.work["tuned", name]],
            [racer.loss if metric == "test_loss" else 100 * racer.accuracy],
        )
        for name, racer in generalization.tested(race).items()
    }


def _bands(
    results: Results, runs: pd.DataFrame, keys: Sequence[str], x: str, metric: str
) -> pd.DataFrame:
    data = bands(results, runs, keys, x, metric).assign(metric=metric)
    if metric == "test_accuracy":
        data[["median", "low", "high"]] *= 100
    return data


def _scale(metric: str, data: pd.DataFrame, ticks: int) -> scales.Scale:
    if metric == "test_accuracy":
        return scales.linear(LABELS[metric], [data["median"].min(), data.high.max()], ticks)
    highest = np.minimum(data.high.max(), scales.ceiling(data))
    return scales.of_losses(LABELS[metric], [data.low.min(), highest], ticks)
