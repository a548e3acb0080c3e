"""Figures of a race's tuning."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.results.store import Results
from gradrace.results.summary import applies, racers, spread
from gradrace.views import text
from gradrace.views.figures import marks, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import INK, SHADES, Style, look
from gradrace.views.figures.pictures import Charts
from gradrace.views.figures.sweeps import key_values

BINS = 28
# A trial's score, as a multiple of its racer's lowest, and the shade up to there.
GRADES = {1.25: SHADES[3], 2.0: SHADES[2], np.finfo(float).max: SHADES[1], np.inf: "#dcdcdc"}
GRADE_NAMES = ("within 1.25× of the row's lowest", "within 2×", "more", "all cut off")
KEPT = Style(INK, "|", "", size=9)


def charts(race: Results) -> Charts:
    tuned = {key for racer in race.manifest["optimizers"].values() for key in racer["ranges"]}
    keys = [key for key in scales.KEYS if key in tuned and applies(key, race)]
    by_key = {f"race_tuning_{key}": partial(good_values, race, key) for key in keys}
    return {"race_effort": partial(effort, race), **by_key}


def effort(race: Results) -> Chart:
    """A tuning curve for each racer: the sooner it is flat, the easier the racer is to tune."""
    trials = dict(iter(race.tables["trials"].groupby("optimizer")))
    curves = {}
    for name in racers(race):
        scores = trials[name].pivot(index="trial", columns="study", values="work")
        band = spread(np.fmin.accumulate(scores.to_numpy()))  # a shorter study stays at its last
        curves[name] = pd.DataFrame({"optimizer": name, "trials": scores.index + 1, **band})
    data = pd.concat(curves.values(), ignore_index=True)
    x = scales.log("Trials", [1, 2, data.trials.max()], ticks=4, margin=1.3)
    y = scales.log("Lowest score so far (work)", data[["low", "median"]], ticks=4)
    if np.isinf(data["median"]).any():
        y = y.with_strip("none", 0.2)

    def draw(name: str, ax: Axes) -> None:
        band = curves[name][["low", "median", "high"]].replace(np.inf, y.missed)
        band["trials"] = curves[name].trials
        marks.draw_band(ax, band, "trials", Style(look(name, curves).color))

    studies = race.manifest["settings"]["studies"]
    over = f"Median and 10–90% band of {studies} studies" if studies > 1 else "One study"
    caption = (
        f"{over}. A trial's score estimates its work to arrive from the tuning seeds that it ran "
        "on, so the lowest is a little lucky. The sooner a curve is flat, the easier the tuning."
    )
    if y.strip:
        caption += " “none” means that no trial has arrived yet."
    panels = [Panel(x, y, partial(draw, name), text.label(name), name) for name in curves]
    title = f"The best cost found against the number of trials, on {text.data_name(race)}"
    return Chart(title, caption, panels, [], data)


def good_values(race: Results, key: str) -> Chart:
    """Along one key's range, how well the trials did, and which value each study kept."""
    names = [name for name in racers(race) if key in race.manifest["optimizers"][name]["ranges"]]
    trials = race.tables["trials"]
    trials = trials.loc[trials.optimizer.isin(names), ["optimizer", "study", key, "work", "best"]]
    values = key_values(trials[key], race).to_numpy()
    x = scales.of_key(key, values)
    edges = (np.geomspace if x.kind == "log" else np.linspace)(x.low, x.high, BINS + 1)
    trials = trials.assign(value=values, bin=np.digitize(values, edges).clip(1, BINS) - 1)

    data = trials.groupby(["optimizer", "bin"], as_index=False).agg(
        trials=("work", "size"), score=("work", "min"), kept=("best", "sum")
    )
    data.insert(1, "low", edges[data.bin])
    data.insert(2, "high", edges[data.pop("bin") + 1])
    ratios = (data.score / data.groupby("optimizer").score.transform("min")).fillna(np.inf)
    grades = np.searchsorted(list(GRADES), ratios)
    rows = {name: i for i, name in enumerate(names)}

    def draw(ax: Axes) -> None:
        for grade, color in enumerate(GRADES.values()):
            own = data[grades == grade]
            gaps = np.full(len(own), np.nan)  # between the cells of one line
            heights = np.repeat(own.optimizer.map(rows).to_numpy(float), 3)
            cells = Style(color, width=7).line(np.c_[own.low, own.high, gaps].ravel(), heights)
            cells.set_solid_capstyle("butt")
            ax.add_artist(cells)
        kept = trials[trials.best]
        marks.draw_line(ax, kept.value, kept.optimizer.map(rows), KEPT)

    y = scales.names("", map(text.label, names), downward=True)
    legend = list(zip(GRADE_NAMES, map(marks.swatch, GRADES.values()), strict=True))
    legend.append(("kept by a study", replace(KEPT, size=7)))
    title = f"Good values of {key} on {text.data_name(race)}"
    caption = "The lowest tuning score among the trials near each value. Other settings vary too."
    return Chart(title, caption, [Panel(x, y, draw)], legend, data, 0.5 + 0.17 * max(len(names), 2))
