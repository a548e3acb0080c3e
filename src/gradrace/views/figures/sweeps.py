"""Figures of runs and sweeps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, NullLocator

from gradrace.results.store import Results
from gradrace.results.summary import bands, by_setting, varying
from gradrace.units import in_seconds
from gradrace.views.figures import plot
from gradrace.views.figures.plot import Plot, look, styled
from gradrace.views.text import MISSED, setting

BAND = "median and 10–90% band over seeds"
AXIS = {"alpha": "Step size α", "beta": "Momentum β", "batch_size": "Batch size (rows)"}
WORK = "Work (full gradients)"
MOST_CURVES = 6
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))


@styled()
def curves(results: Results) -> Plot:
    """The curves of a result folder: of all its settings, or of the few that ended lowest."""
    keys = varying(results)
    settings = by_setting(results.runs, keys).sort_values("loss")
    best = results.runs.merge(settings[keys].head(MOST_CURVES))
    some = f", the best {MOST_CURVES} of {len(settings):,} settings" * (len(settings) > MOST_CURVES)
    data = bands(results, best, keys, "update")
    title = f"Training loss on {results.manifest['data']['name']}{some}"
    return _curves(data, keys, results, title + f"\n{BAND.capitalize()}" * (len(best) > 1))


@styled()
def loss_curves(trained: Sequence[Results]) -> Plot:
    keys, first = ["optimizer", "alpha", "batch_size"], trained[0]
    data = pd.concat([bands(results, results.runs, keys, "update") for results in trained])
    title = f"Training loss on {first.manifest['data']['name']}\n{BAND.capitalize()}"
    return _curves(data, keys, first, title)


def _curves(data: pd.DataFrame, keys: list[str], results: Results, title: str) -> Plot:
    figure, ax = plot.canvas(title, (7.5, 4.8))
    lines: list[Line2D] = []
    threshold, start = results.runs.threshold.iloc[0], data[data["update"] == 0]["median"].max()
    for values, band in data.groupby(keys, sort=False, dropna=False):
        name = str(values[0])
        words = [setting(k, v) for k, v in zip(keys[1:], values[1:], strict=True) if pd.notna(v)]
        # Dashes and staggered markers keep a curve visible when another lies on top of it.
        turn = len(lines)
        style = look(name) | {
            "linestyle": DASHES[turn % len(DASHES)],
            "markevery": (turn / 40, 0.15),
        }
        if data.optimizer.nunique() == 1 and turn:  # settings are what differs
            style["color"] = colormaps["viridis"]((turn - 1) / (MOST_CURVES - 1))
        lines.append(plot.draw_band(ax, band["update"], band, **style))
        gone = ["(diverged)"] if band["median"].iloc[-1] > 3 * start else []
        lines[-1].set_label(" ".join([name, *words, *gone]))
    lines.append(plot.draw_threshold(ax, threshold, f"threshold {threshold:.4g}"))
    low, high = min(data.low.min(), threshold), min(data.high.max(), 3 * start)
    ax.set(xlabel="Updates", ylabel="Training loss", xscale="symlog")
    ax.set(xlim=(0, max(1, data["update"].max())), ylim=(low - (high - low) / 20, high * 1.02))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_locator(NullLocator())
    plot.legend(figure, lines, columns=2)
    return Plot(figure, data)


@styled()
def time_bars(times: pd.DataFrame, data_name: str) -> Plot:
    title = (
        f"Time to a loss of {times.threshold.iloc[0]:.4g} on {data_name}, loss checks included\n"
        f"The median seed; median and range of {times.repeats.iloc[0]} timings"
    )
    figure, ax = plot.canvas(title, (6.4, 4.2))
    names, ms = [], 1e3 * times[["seconds", "fastest", "slowest"]]
    for i, row in enumerate(times.to_dict("records")):
        (middle, low, high), colour = ms.iloc[i], look(row["optimizer"])["color"]
        missed = {} if row["reached"] else {"fill": False, "hatch": "///"}
        error = [[middle - low], [high - middle]]
        ax.bar(i, middle, 0.6, yerr=error, capsize=4, color=colour, edgecolor=colour, **missed)
        took = in_seconds(row["seconds"]) if row["reached"] else MISSED
        label = f"{took}\n{'' if row['reached'] else 'in '}{row['updates']:,} updates"
        ax.annotate(label, (i, high), (0, 4), textcoords="offset points", ha="center", size=9)
        names.append(
            f"{row['optimizer']}\nα = {row['alpha']:g}, batch {row['batch_size']}\n"
            f"{row['seeds_reached']}/{row['seeds']} seeds reach it"
        )
    ax.set_xticks(range(len(times)), names, size=8.5)
    ax.set(ylabel="Time (ms)", ylim=(0, 1.22 * ms.slowest.max()))
    ax.grid(axis="x", visible=False)
    return Plot(figure, times)


@styled()
def sensitivity(sweeps: Sequence[Results], key: str) -> Plot:
    """Where other keys are swept too, each point is the best of their values."""
    runs, data = pd.concat([s.runs for s in sweeps]), sweeps[0].manifest["data"]
    others = [other for other in varying(sweeps[0]) if other not in ("optimizer", key)]
    table = by_setting(runs[runs[key].notna()], ["optimizer", key, *others])
    best = table.groupby(["optimizer", key], sort=False).work_to_threshold.idxmin()
    table, thresholds = table.loc[best], runs.threshold.unique()
    loss = f"a loss of {thresholds[0]:.4g}" if len(thresholds) == 1 else "the threshold"
    title = (
        f"Work to first touch {loss} on {data['name']}\n"
        f"{BAND.capitalize()}, within {runs.steps.max():,} updates"
    ) + f"\nAt each point, the best {' and '.join(others)}" * bool(others)
    figure, ax = plot.canvas(title)
    low, high = plot.limits(table[["work_low", "work_to_threshold", "work_high"]])
    lines, top = [], high * (high / low) ** 0.05
    for i, (name, rows) in enumerate(table.groupby("optimizer", sort=False)):
        rows = rows.assign(x=rows[key].replace("full", data["rows"]).astype(float)).sort_values("x")
        shown = rows.work_to_threshold < np.inf
        band = rows[["work_to_threshold", "work_low", "work_high"]].clip(upper=high).where(shown)
        band.columns = pd.Index(["median", "low", "high"])
        lines.append(plot.draw_band(ax, rows.x, band, label=name, markevery=1, **look(name)))
        lane = np.full((~shown).sum(), top * (high / low) ** (0.04 * i))
        ax.plot(rows.x[~shown], lane, linestyle="", markerfacecolor="none", **look(name))
    mark_missed(ax, low, high, top * (high / low) ** (0.04 * len(lines)))
    if key != "beta":
        values = table[key].replace("full", data["rows"])
        plot.log_axis(ax.xaxis, *plot.limits(values, 1.3))
    ax.set(xlabel=AXIS[key], ylabel=WORK)
    plot.legend(figure, lines)
    return Plot(figure, table)


def mark_missed(
    ax: Axes, low: float, high: float, top: float, ticks: int = 6, label: str = MISSED
) -> None:
    """A log scale of cost up to `high`, and above it a strip for what never arrived."""
    plot.log_axis(ax.yaxis, low, top, ticks)
    ax.axhspan(high, top, color="#f0f0f0", zorder=0)
    values = [value for value in ax.get_yticks() if low <= value <= high]
    labels = [plot.tick(value) for value in values]
    ax.set_yticks([*values, (high * top) ** 0.5], [*labels, label.replace(" ", "\n")])


@styled()
def noise_heatmap(sweep: Results) -> Plot:
    table = by_setting(sweep.runs, ["sampling", "batch_size", "alpha"])
    optimum, run = sweep.manifest["optimum"]["loss"], sweep.runs.iloc[0]
    table["gap"] = (table.loss - optimum).clip(1e-5, 1)
    title = (
        f"Where noise keeps {run.optimizer} above {run.threshold:.4g} on "
        f"{sweep.manifest['data']['name']}, in {run.steps:,} updates\n"
        "Numbers: the share of seeds that ever touch it. Framed: the median seed ends below it."
    )
    count = table.sampling.nunique()
    figure, grid = plot.canvas(title, (9, 4.4), ncols=count, sharey=True, squeeze=False)
    sizes, alphas = list(table.batch_size.unique()), list(table.alpha.unique())
    for ax, (sampling, cells) in zip(grid.flat, table.groupby("sampling"), strict=True):
        gaps = np.full((len(alphas), len(sizes)), np.nan)
        for cell in cells.to_dict("records"):
            x, y = sizes.index(cell["batch_size"]), alphas.index(cell["alpha"])
            gaps[y, x], ink = cell["gap"], "white" if cell["gap"] > 0.01 else "black"
            ax.text(x, y, f"{cell['reached']:.0%}", ha="center", va="center", color=ink, size=9)
            if cell["loss"] <= run.threshold:
                ax.add_patch(Rectangle((x - 0.43, y - 0.41), 0.86, 0.82, fill=False, color=ink))
        image = ax.imshow(gaps, "YlGnBu", LogNorm(1e-5, 1), origin="lower", aspect="auto")
        ax.set_xticks(range(len(sizes)), map(str, sizes))
        ax.set_yticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas])
        ax.set(title=f"sampling={sampling}", xlabel=AXIS["batch_size"])
        ax.grid(visible=False)
    grid.flat[0].set_ylabel(AXIS["alpha"])
    bar = figure.colorbar(image, ax=grid, format=FuncFormatter(plot.tick))
    bar.set_label("Median final gap to the optimum")
    bar.ax.yaxis.set_minor_locator(NullLocator())
    return Plot(figure, table)
