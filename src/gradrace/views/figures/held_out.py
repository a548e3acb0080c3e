"""Figures of the test loss and accuracy along the run."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.race import generalization
from gradrace.results.store import METRICS, Results
from gradrace.results.summary import bands, lowest_settings, racers, varying
from gradrace.views import text
from gradrace.views.figures import legends, marks, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import Style, look

LABELS = dict(zip(METRICS, ("Test loss", "Test accuracy (%)"), strict=True))
MOST_BANDS = 4  # in one panel of a race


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
    panels = [Panel(x, _scale(name, data[name]), partial(draw, name)) for name in shown]
    captions = []
    if len(runs) < len(sweep.runs):
        captions.append("The settings that ended lowest on the training loss.")
    if (seeds := max(map(len, settings))) > 1:
        captions.append(f"Median and 10–90% band over {seeds} seeds.")
    title = f"On the test rows of {text.data_name(sweep)}"
    return Chart(title, " ".join(captions), panels, legend, pd.concat(data.values()))


def of_race(race: Results, shown: Sequence[str]) -> Chart:
    """A panel for each metric. The tuned racers share it, since they differ by little."""
    names, tuned = racers(race), race.runs[race.runs.setting == "tuned"]
    data = {metric: _bands(race, tuned, ["optimizer"], "work", metric) for metric in shown}
    has_bands = len(names) <= MOST_BANDS

    def draw(metric: str, ax: Axes) -> None:
        curves, arrivals = data[metric][data[metric].work > 0], _arrivals(race, metric)
        if not has_bands:
            curves = curves.assign(low=curves["median"], high=curves["median"])
        for name in reversed(names):  # the leader on top
            style = look(name, names)
            line = Style(style.color, width=1.8 if name == names[0] else 0.9)
            marks.draw_band(ax, curves[curves.optimizer == name], "work", line)
            last = curves[curves.optimizer == name].tail(1)
            work, value = arrivals.get(name, (last.work, last["median"]))
            marks.draw_line(ax, work, value, marks.points(style, hollow=name not in arrivals))

    first = data[shown[0]]
    x = scales.log(scales.WORK, first.work[first["update"] > 0], ticks=4, margin=1.2)
    panels = [Panel(x, _scale(name, data[name]), partial(draw, name)) for name in shown]
    caption = (
        f"{'Median and 10–90% band' if has_bands else 'Medians'} over the tuned settings' final "
        "runs. Filled markers: on arrival. Hollow: at the end."
    )
    legend = [(text.label(name), look(name, names)) for name in names]
    title = f"On the test rows of {text.data_name(race)}"
    return Chart(title, caption, panels, legend, pd.concat(data.values()), height=2.8)


def _arrivals(race: Results, metric: str) -> dict[str, tuple[list[float], list[float]]]:
    """Each racer's work to arrive, and the metric there."""
    if not generalization.is_on_arrival(race):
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


def _scale(metric: str, data: pd.DataFrame) -> scales.Scale:
    if metric == "test_accuracy":
        return scales.linear(LABELS[metric], [data["median"].min(), data.high.max()])
    highest = np.minimum(data.high.max(), scales.ceiling(data))
    return scales.of_losses(LABELS[metric], [data.low.min(), highest])
