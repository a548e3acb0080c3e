"""Figures of runs and sweeps, in which a run reaches the threshold when it first gets below it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from gradrace.results.store import Results
from gradrace.results.summary import bands, by_setting, lowest_settings, varying
from gradrace.units import in_seconds
from gradrace.views import text
from gradrace.views.figures import held_out, legends, marks, paths, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import SHADES, THRESHOLD, Style, look
from gradrace.views.figures.pictures import Charts
from gradrace.views.figures.scales import Scale

BAND = "Median and 10–90% band over seeds."
MOST_MISSES = 500  # marks in a row, which by then form a bar
MOST_TOGETHER = 4  # optimizers in one panel
GAP_EDGES = (1e-4, 1e-3, 1e-2, 1e-1)  # between the heatmap's shades, for a whole gap of 0.1 to 1


def charts(sweep: Results) -> Charts:
    made = {"curves": partial(curves, sweep)}
    if metrics := held_out.metrics(sweep):
        made["test_curves"] = partial(held_out.of_sweep, sweep, metrics)
    if paths.are_in(sweep):
        made["paths"] = partial(paths.of_sweep, sweep)
    swept = [key for key in varying(sweep) if key in scales.KEYS]
    return made | {f"sensitivity_{key}": partial(sensitivity, [sweep], key) for key in swept}


def curves(sweep: Results) -> Chart:
    """Of all the settings, or of the few that ended lowest."""
    keys, settings = varying(sweep), lowest_settings(sweep)
    lowest, captions = pd.concat(settings).sort_values("run"), []
    if len(lowest) < len(sweep.runs):
        count = sweep.runs.groupby(keys, dropna=False).ngroups
        captions.append(f"The {len(settings)} of {count:,} settings that ended lowest.")
    if len(lowest) > len(settings):
        captions.append(BAND)
    data = bands(sweep, lowest, keys, "update")
    return _curves(*_heading(sweep), " ".join(captions), lowest, data, keys)


def one_run(optimizer: str, status: str, loss: str, curve: pd.DataFrame, threshold: float) -> Chart:
    """`curve` has the updates and the losses, and `loss` is what to call them."""
    band = dict.fromkeys(("median", "low", "high"), curve.loss.fillna(np.inf))
    data = pd.DataFrame({"optimizer": optimizer, "update": curve["update"], **band})
    run = pd.DataFrame([{"optimizer": optimizer, "status": status, "threshold": threshold}])
    return _curves(loss, loss, "", run, data, ["optimizer"])


def loss_curves(trained: Sequence[Results]) -> Chart:
    """Of one setting for each optimizer."""
    keys, runs = ["optimizer", "alpha", "batch_size"], pd.concat(each.runs for each in trained)
    data = pd.concat([bands(results, results.runs, keys, "update") for results in trained])
    return _curves(*_heading(trained[0]), BAND, runs, data, keys, split=True)


def _heading(results: Results) -> tuple[str, str]:
    """The title, and what the loss is called."""
    loss = text.loss_name(results).capitalize()
    return f"{loss} on {text.data_name(results)}", loss


def _curves(
    title: str,
    loss: str,
    caption: str,
    runs: pd.DataFrame,
    data: pd.DataFrame,
    keys: list[str],
    split: bool = False,
) -> Chart:
    thresholds, legend = runs.threshold.unique(), legends.of_settings(runs, keys)
    highest = min(data.high.max(), scales.ceiling(data))
    y = scales.of_losses(loss, [data.low.min(), highest, *thresholds])
    groups = list(data.groupby(keys, sort=False, dropna=False))
    names = [str(values[0]) for values, _ in groups]

    def draw(shown: Sequence[str], ax: Axes) -> None:
        for turn, ((_, band), (_, style)) in enumerate(zip(groups, legend, strict=True)):
            if names[turn] in shown:
                marks.draw_band(ax, band, "update", style, stagger=(turn + 0.5) / len(groups))
        for threshold in thresholds:
            marks.draw_level(ax, threshold)

    x = scales.counts("Updates", data["update"].max(), ticks=4)
    panels = _by_optimizer(names, x, y, draw) if split else [Panel(x, y, partial(draw, names))]
    level = f"threshold {thresholds[0]:.4g}" if len(thresholds) == 1 else "thresholds"
    return Chart(title, caption, panels, [*legend, (level, THRESHOLD)], data)


def _by_optimizer(
    names: Sequence[str], x: Scale, y: Scale, draw: Callable[[Sequence[str], Axes], None]
) -> list[Panel]:
    """A few optimizers share a panel. More would tangle, and get one each."""
    if len(names) <= MOST_TOGETHER:
        return [Panel(x, y, partial(draw, names))]
    return [Panel(x, y, partial(draw, [name]), text.label(name), name) for name in names]


def sensitivity(sweeps: Sequence[Results], key: str) -> Chart:
    """Where other keys are swept too, each point is the cheapest of their values."""
    runs = pd.concat([sweep.runs for sweep in sweeps])
    others = [other for other in varying(sweeps[0]) if other not in ("optimizer", key)]
    table = by_setting(runs[runs[key].notna()], ["optimizer", key, *others])
    table = table.loc[table.groupby(["optimizer", key], sort=False).work_to_threshold.idxmin()]
    columns = {"work_to_threshold": "median", "work_low": "low", "work_high": "high"}
    placed = table.rename(columns=columns).assign(x=key_values(table[key], sweeps[0]))
    names = list(table.optimizer.unique())
    x = scales.of_key(key, placed.x, ticks=5 if len(names) <= MOST_TOGETHER else 3)
    y = scales.log(scales.WORK, placed[list(columns.values())]).with_strip("not\nreached", 0.25)

    def draw(shown: Sequence[str], ax: Axes) -> None:
        lanes = np.geomspace(y.strip or y.high, y.high, len(shown) + 2)[1:-1]
        for name, lane in zip(shown, lanes, strict=True):
            own = placed[placed.optimizer == name].sort_values("x")
            own["high"] = own.high.clip(upper=y.strip)
            missed = np.isinf(own["median"])
            for _, stretch in own[~missed].groupby(missed.cumsum()):
                marks.draw_band(ax, stretch, "x", look(name, names))
            hollow = marks.points(look(name, names), hollow=True, size=3.5)
            places = own.x[missed].iloc[:: 1 + len(own) // MOST_MISSES]
            marks.draw_line(ax, places, np.full(len(places), lane), hollow)

    thresholds = runs.threshold.unique()
    loss = f"a loss of {thresholds[0]:.4g}" if len(thresholds) == 1 else "the threshold"
    caption = f"Within {runs.steps.max():,} updates."
    if table.seeds.max() > 1:
        caption += f" {BAND}"
    if others:
        caption += f" Each point is the cheapest {' and '.join(others)}."
    panels = _by_optimizer(names, x, y, draw)
    legend = [(text.label(name), look(name, names)) for name in names] if len(panels) == 1 else []
    title = f"Work to reach {loss} on {text.data_name(sweeps[0])}"
    return Chart(title, caption, panels, legend, table)


def key_values(values: pd.Series, results: Results) -> pd.Series:
    """As numbers: the full batch is all the rows."""
    rows = results.manifest["data"]["rows"]
    return values.map(lambda value: rows if value == "full" else value).astype(float)


def time_bars(times: pd.DataFrame, data_name: str) -> Chart:
    """A bar for each optimizer's median seed. One that missed is hatched."""
    rows = times.to_dict("records")
    x = scales.linear("Time (ms)", [0, 1e3 * times.slowest.max()], margin=0)
    x = replace(x, high=1.04 * x.high)
    alphas = ["" if pd.isna(alpha) else f"α = {alpha:g}\n" for alpha in times.alpha]
    labels = (
        f"{text.label(row['optimizer'])}\n{alpha}batch {row['batch_size']}"
        for row, alpha in zip(rows, alphas, strict=True)
    )

    def draw(ax: Axes) -> None:
        for i, row in enumerate(rows):
            color, reached = look(row["optimizer"], times.optimizer).color, bool(row["reached"])
            bar = Rectangle((0, i + 0.04), 1e3 * row["seconds"], 0.32, color=color, fill=reached)
            bar.set_hatch("" if reached else "////")
            ax.add_artist(bar)
            ends = [1e3 * row["fastest"], 1e3 * row["slowest"]]
            marks.draw_line(ax, ends, [i + 0.22] * 2, Style(marks.INK, "|", width=0.8))
            outcome = f"{in_seconds(row['seconds'])}," if reached else f"{text.NOT_REACHED} in"
            seeds = f"{row['seeds_reached']} of {row['seeds']} seeds reach it"
            words = f"{outcome} {row['updates']:,} updates\n{seeds}"
            ax.text(0.02 * x.high, i + 0.02, words, verticalalignment="bottom")

    title = f"Time to reach a loss of {times.threshold.iloc[0]:.4g} on {data_name}"
    caption = (
        "The median seed, with its loss checks. "
        f"Median and range of {times.repeats.iloc[0]} timings."
    )
    panel = Panel(x, scales.names("", labels, downward=True), draw)
    return Chart(title, caption, [panel], [], times, height=0.5 + max(0.62 * len(rows), 1.7))


def noise_heatmap(sweep: Results) -> Chart:
    table = by_setting(sweep.runs, ["sampling", "batch_size", "alpha"])
    run = sweep.runs.iloc[0]
    least = sweep.manifest["optimum"]
    table["gap"] = table.loss - least["loss"]
    edges = np.array(GAP_EDGES) * 10 ** np.ceil(np.log10(abs(least["start"] - least["loss"]) or 1))
    sizes, alphas = list(table.batch_size.unique()), list(table.alpha.unique())
    x = scales.names(scales.KEYS["batch_size"], map(str, sizes))
    y = scales.names(scales.KEYS["alpha"], (f"{alpha:g}" for alpha in alphas))

    def draw(cells: pd.DataFrame, ax: Axes) -> None:
        for cell in cells.to_dict("records"):
            column, row = sizes.index(cell["batch_size"]), alphas.index(cell["alpha"])
            shade = int(np.searchsorted(edges, cell["gap"]))
            ink = "white" if shade > 2 else "black"
            ax.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=SHADES[shade]))
            ax.text(column, row, f"{cell['reached']:.0%}", ha="center", va="center", color=ink)
            if cell["loss"] <= run.threshold:
                corner = (column - 0.44, row - 0.4)
                ax.add_artist(Rectangle(corner, 0.88, 0.8, fill=False, color=ink, linewidth=0.7))

    panels = [
        Panel(x, y, partial(draw, cells), f"sampling={sampling}")
        for sampling, cells in table.groupby("sampling")
    ]
    ranges = [f"up to {scales.number(edge)}" for edge in edges] + ["more"]
    ranges[0] = f"Median final gap to the {text.least_loss(sweep)}: {ranges[0]}"
    title = (
        f"Where noise keeps {run.optimizer} above {run.threshold:.4g} on {text.data_name(sweep)}"
    )
    caption = (
        f"Numbers: the share of seeds that reach it within {run.steps:,} updates. "
        "Framed: the median seed also ends below it."
    )
    legend = list(zip(ranges, map(marks.swatch, SHADES), strict=True))
    return Chart(title, caption, panels, legend, table)
