"""Figures of a race's final runs, in which a run arrives when it stays below the threshold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.results.store import DECIDING, Results
from gradrace.results.summary import bands, racers
from gradrace.views import method, text
from gradrace.views.figures import held_out, marks, paths, scales, tuning
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import GREY, INK, THRESHOLD, UNTUNED, Style, look
from gradrace.views.figures.pictures import Charts

COSTS = {"work": scales.WORK, "updates": "Updates", "seconds": "Time (s)"}
BAND = ["median", "low", "high"]
DEPTH = 1e-3  # of the threshold's gap: how far below it the curves are drawn
ROW = 0.19  # inches, for each racer


def charts(race: Results) -> Charts:
    metrics = held_out.metrics(race)
    return {
        "race_work": partial(arrival_costs, race, ["work"]),
        "race_bars": partial(arrival_costs, race, list(COSTS)),
        **{f"race_gap_by_{cost}": partial(gap_curves, race, cost) for cost in COSTS},
        "race_profile": partial(profile, [race]),
        **tuning.charts(race),
        **({"race_test": partial(held_out.of_race, race, metrics)} if metrics else {}),
        **({"race_paths": partial(paths.of_race, race)} if paths.are_in(race) else {}),
    }


def arrival_costs(race: Results, costs: Sequence[str]) -> Chart:
    """A point with its interval for each racer, tuned and untuned."""
    names, table = racers(race), race.tables["ranking"]
    unranked = set(table.optimizer[~table.counted])
    labels = [text.label(name) + " †" * (name in unranked) for name in names]
    y = scales.names("", labels, downward=True)
    untuned = marks.points(Style(GREY), hollow=True, size=3.5)

    def draw(cost: str, x: scales.Scale, ax: Axes) -> None:
        for row in table.to_dict("records"):
            is_tuned = row["setting"] == "tuned"
            style = marks.points(look(row["optimizer"], names)) if is_tuned else untuned
            height = names.index(row["optimizer"]) + (0 if is_tuned else 0.22)
            if row[cost] == np.inf:
                marks.draw_line(ax, [x.missed], [height], replace(style, hollow=True))
                continue
            places = np.clip([row[f"{cost}_low"], row[cost], row[f"{cost}_high"]], x.low, x.missed)
            whisker = replace(style, dashes="-", width=1.2 if is_tuned else 0.7)
            ax.add_artist(whisker.line(places, [height] * 3, marked=[1]))

    if len(costs) == 1:
        ticks, missed = 6, text.NOT_ARRIVED.replace(" arrive", "\narrive")
    else:  # each panel repeats the names, and long ones leave little room
        ticks, missed = 3 if max(map(len, labels)) < 12 else 2, "∞"
    panels = []
    for cost in costs:
        values = table[[f"{cost}_low", cost, f"{cost}_high"]]
        x = scales.log(COSTS[cost], values, ticks, margin=1.4)
        if np.isinf(values.to_numpy(float)).any():
            x = x.with_strip(missed, 0.25)
        panels.append(Panel(x, y, partial(draw, cost, x)))

    captions = [method.intervals(race)]
    if ((table.work_low == 0) & (table.work > 0)).any():
        captions.append("A line to the left edge means at most that cost.")
    if any("∞" in panel.x.ticks.values() for panel in panels):
        captions.append(f"∞: {text.NOT_ARRIVED}.")
    if unranked:
        captions.append("† Not ranked on work, since some of its arithmetic is not counted.")
    if "seconds" in costs:
        captions.append(method.SECONDS)
    threshold = race.manifest["settings"]["threshold"]
    title = (
        f"{'Work' if len(costs) == 1 else 'The cost'} to stay below a loss of {threshold:.4g} "
        f"on {text.data_name(race)}"
    )
    legend = [("tuned (in colour)", Style(INK, "o", size=4.5)), ("default settings", untuned)]
    height = 0.55 + ROW * max(len(names), 3)
    return Chart(title, " ".join(captions), panels, legend, table, height)


def gaps(race: Results) -> pd.DataFrame:
    """The gap to the least loss against all three costs."""
    data = bands(race, race.runs, ["optimizer", "setting"], "work")
    data[BAND] -= race.manifest["optimum"]["loss"]
    pace = race.tables["clock"].groupby(["optimizer", "setting"]).seconds_per_work.median()
    data = data.join(pace, on=["optimizer", "setting"]).rename(columns={"update": "updates"})
    return data.assign(seconds=data.work * data.pop("seconds_per_work"))


def gap_curves(race: Results, cost: str) -> Chart:
    data, optimum, least = gaps(race), race.manifest["optimum"], text.least_loss(race)
    threshold = race.manifest["settings"]["threshold"] - optimum["loss"]
    start = max(optimum["start"] - optimum["loss"], data["median"][data.work == 0].max())
    caption = "Median and 10–90% band over the final runs."
    shown = data[data[cost] > 0].copy()  # a log axis has no place for the start
    if least == text.BEST_KNOWN:  # a run may go below it
        y = scales.linear(f"Loss − {least}", [data.low.min(), threshold, 1.1 * start], ticks=4)
    else:
        floor = 10 ** np.floor(np.log10(DEPTH * threshold))
        y = scales.log(f"Loss − {least}", [floor, 2 * start], ticks=4, margin=2)
        shown[BAND] = shown[BAND].clip(lower=floor)
        caption += f" Gaps under {scales.number(floor)} are drawn there."
    if cost == "seconds":
        caption += f" {method.SECONDS}"
    x = scales.log(COSTS[cost], data[cost][data.updates > 0], ticks=4, margin=1.1)
    curves = dict(iter(shown.groupby(["optimizer", "setting"])))

    def draw(name: str, ax: Axes) -> None:
        marks.draw_level(ax, threshold)
        for setting, style in (
            ("default", UNTUNED),
            ("tuned", Style(look(name, racers(race)).color)),
        ):
            if (name, setting) in curves:
                marks.draw_band(ax, curves[name, setting], cost, style)

    panels = [Panel(x, y, partial(draw, name), text.label(name), name) for name in racers(race)]
    legend = [
        ("tuned (in colour)", Style(INK)),
        ("default settings", UNTUNED),
        ("threshold", THRESHOLD),
    ]
    title = f"The gap to the {least} on {text.data_name(race)}"
    return Chart(title, caption, panels, legend, data[["optimizer", "setting", cost, *BAND]])


def profile(races: Sequence[Results]) -> Chart:
    """Dolan and Moré's (2002), of the racers that are ranked on work."""
    data = pd.concat([_ratios(race) for race in races])
    data = data.groupby(["optimizer", "ratio"], as_index=False)[["weight"]].sum()
    data["share"] = data.groupby("optimizer").weight.cumsum() / len(races)
    data = data[data.ratio < np.inf].drop(columns="weight")
    names = list(dict.fromkeys(name for race in races for name in racers(race)))
    ranked = {name for race in races for name in _ranked(race)}
    x = scales.log("Work, as a multiple of the least", [1, 2, *data.ratio], ticks=4, margin=1.15)
    y = scales.linear("Share of cases solved", [0, 1], ticks=3)

    def steps(name: str) -> tuple[np.ndarray, np.ndarray]:
        own = data[data.optimizer == name]
        return np.repeat([1, *own.ratio, x.high], 2)[1:-1], np.repeat([0, *own.share], 2)

    lines = {name: steps(name) for name in names if name in ranked}
    reference = next(iter(lines), names[0])

    def draw(name: str, ax: Axes) -> None:
        if name in lines:
            marks.draw_line(ax, *lines[reference], UNTUNED)
            marks.draw_line(ax, *lines[name], Style(look(name, names).color))
        else:
            ax.text(0.5, 0.6, "not ranked on work", ha="center", transform=ax.transAxes)

    panels = [Panel(x, y, partial(draw, name), text.label(name), name) for name in names]
    where = text.data_name(races[0]) if len(races) == 1 else f"{len(races)} data sets"
    caption = (
        "Of the tuned settings. A case is a seed and a target, from 90% to 99.99% of the gap. "
        "Higher and further left is better. "
        "Where a curve ends below 1, the rest did not arrive."
    )
    legend = [("tuned (in colour)", Style(INK)), (f"{text.label(reference)}, to compare", UNTUNED)]
    return Chart(f"Performance profile on {where}", caption, panels, legend, data)


def _ratios(race: Results) -> pd.DataFrame:
    """Each racer's work over the least, in each case. The weights of a racer's cases sum to 1."""
    runs = race.tables["arrivals"].merge(race.runs[["run", "seed"]])
    tuned = runs[(runs.setting == "tuned") & (runs.target != DECIDING)]
    work = tuned.pivot(index=["target", "seed"], columns="optimizer", values="work")[_ranked(race)]
    ratios = work.div(work.min(axis=1), axis=0).mask(work == 0, 1).fillna(np.inf)
    return ratios.melt(value_name="ratio").assign(weight=1 / len(work))


def _ranked(race: Results) -> list[str]:
    return [name for name, racer in race.manifest["optimizers"].items() if not racer["uncounted"]]
