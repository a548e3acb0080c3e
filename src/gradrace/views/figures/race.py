"""Figures of a race."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gradrace.race.intervals import FEWEST_STUDIES, level
from gradrace.results.store import DECIDING, Results
from gradrace.results.summary import bands, spread
from gradrace.views.figures import plot
from gradrace.views.figures.plot import GREY, Plot, look, styled
from gradrace.views.figures.sweeps import AXIS, BAND, WORK, mark_missed
from gradrace.views.text import MISSED, printable

COSTS = {"work": WORK, "updates": "Updates", "seconds": "Time (s)"}
UNCONFIRMED = ("best known", "unconfirmed")
FLOOR = 1e-8  # smaller gaps are drawn here


def order(race: Results) -> list[str]:
    return list(race.tables["ranking"].optimizer.unique())


def gaps(race: Results) -> pd.DataFrame:
    """The gap to the optimum against all three costs."""
    data = bands(race, race.runs, ["optimizer", "setting"], "work")
    losses = ["median", "low", "high"]
    data[losses] = (data[losses] - race.manifest["optimum"]["loss"]).clip(lower=FLOOR)
    pace = race.tables["clock"].groupby(["optimizer", "setting"]).seconds_per_work.median()
    data = data.join(pace, on=["optimizer", "setting"]).rename(columns={"update": "updates"})
    return data.assign(seconds=data.work * data.pop("seconds_per_work"))


@styled()
def gap_curves(race: Results, data: pd.DataFrame, cost: str) -> Plot:
    manifest, names = race.manifest, order(race)
    least = "best known loss" if manifest["optimum"]["kind"] in UNCONFIRMED else "optimum"
    title = f"The gap to the {least} on {manifest['data']['name']}\n{BAND.capitalize()}"
    figure, axes = plot.panels(title, len(names), sharex=True, sharey=True)
    optimum, moving = manifest["optimum"], data[data.updates > 0]
    # Before its first update a run is still at its start, which a log axis has no place for.
    shown = moving if cost == "updates" else data[data.work > 0]
    settings = dict(iter(shown.groupby(["optimizer", "setting"])))
    for ax, name in zip(axes, names, strict=True):
        style = look(name, marker="")
        if (tuned := settings.get((name, "tuned"))) is not None:
            plot.draw_band(ax, tuned[cost], tuned, **style)
        if (default := settings.get((name, "default"))) is not None:
            plot.draw_band(
                ax, default[cost], default, color="#999999", linestyle="--", lw=1.2, zorder=1.9
            )
        line = plot.draw_threshold(ax, manifest["settings"]["threshold"] - optimum["loss"])
        ax.set_title(printable(name))
    plot.log_axis(axes[0].xaxis, *plot.limits(moving[cost], 1.1), ticks=4)
    plot.log_axis(axes[0].yaxis, FLOOR / 2, 10 * max(optimum["start"] - optimum["loss"], 0.01))
    for ax in axes[-4:]:
        ax.set_xlabel(COSTS[cost])
    figure.supylabel(f"Loss − {least} (drawn down to {plot.tick(FLOOR)})")
    tuned_key = Line2D([], [], color="black", label="tuned (in colour)")
    default_key = Line2D([], [], color="#999999", linestyle="--", label="default settings")
    plot.legend(figure, [tuned_key, default_key, line], columns=3)
    return Plot(figure, data[["optimizer", "setting", cost, "median", "low", "high"]])


@styled()
def arrival_bars(race: Results) -> Plot:
    names, table, terms = order(race), race.tables["ranking"], race.manifest["settings"]
    title = (
        f"The cost to fall below a loss of {terms['threshold']:.4g} and stay there, on "
        f"{race.manifest['data']['name']}\n{_method(race)}"
    )
    figure, axes = plot.canvas(title, (9.6, 1.9 + 0.36 * len(names)), ncols=3, sharey=True)
    for ax, cost in zip(axes, COSTS, strict=True):
        low, high = plot.limits(table[[f"{cost}_low", cost, f"{cost}_high"]], 2)
        for row in table.to_dict("records"):
            tuned, name = row["setting"] == "tuned", row["optimizer"]
            y, height = names.index(name) + (-0.17 if tuned else 0.24), 0.46 if tuned else 0.3
            colour = look(name)["color"] if tuned else "#c4c4c4"
            if row[cost] < np.inf:
                ax.barh(y, row[cost], height, color=colour)
                ax.hlines(y, row[f"{cost}_low"], min(row[f"{cost}_high"], high), "black", lw=1)
            else:
                ax.barh(y, high, height, fill=False, edgecolor=colour, linestyle=":")
                ax.text(high / 1.1, y, MISSED, ha="right", va="center_baseline", size=7, c=GREY)
        plot.log_axis(ax.xaxis, low, high)
        ax.set_xlabel(COSTS[cost])
        ax.grid(axis="y", visible=False)
    axes[0].set_yticks(range(len(names)), map(printable, names))
    axes[0].set_ylim(len(names) - 0.5, -0.6)
    keys = {"black": "tuned (in colour)", "#c4c4c4": "default settings"}
    plot.legend(figure, [Patch(color=c, label=label) for c, label in keys.items()], columns=2)
    return Plot(figure, table)


@styled()
def profile(races: Sequence[Results]) -> Plot:
    """Dolan and Moré's (2002). A case is one data set, one share of the gap and one seed."""
    shares = []
    for race in races:
        runs = race.tables["arrivals"].merge(race.runs[["run", "seed"]])
        tuned = runs[(runs.setting == "tuned") & (runs.target != DECIDING)]
        work = tuned.pivot(index=["target", "seed"], columns="optimizer", values="work")
        ratios = work.div(work.min(axis=1), axis=0).mask(work == 0, 1).fillna(np.inf)
        shares.append(ratios.melt(value_name="ratio").assign(weight=1 / len(work) / len(races)))
    data = pd.concat(shares).groupby(["optimizer", "ratio"], as_index=False)[["weight"]].sum()
    data["share"] = data.groupby("optimizer").weight.cumsum()
    data = data[data.ratio < np.inf].drop(columns="weight")
    where = races[0].manifest["data"]["name"] if len(races) == 1 else f"{len(races)} data sets"
    title = (
        f"Performance profile of the tuned optimizers on {where}\n"
        "A case is a seed and a target, from 90% to 99.99% of the gap"
    )
    figure, ax = plot.canvas(title, (7.5, 4.4))
    end, lines = 1.3 * max(2, *data.ratio, 2), []
    for name in dict.fromkeys(name for race in races for name in order(race)):
        rows = data[data.optimizer == name]
        x, y = [1, *rows.ratio, end], [0, *rows.share, max(rows.share, default=0)]
        lines += ax.step(x, y, where="post", label=name, markevery=0.2, **look(name))
    plot.log_axis(ax.xaxis, 0.97, end)
    ax.set(xlabel="Work, as a multiple of the best in each case", ylim=(-0.02, 1.02))
    ax.set_ylabel("Share of cases solved within that")
    plot.legend(figure, lines)
    return Plot(figure, data)


@styled()
def tuning(race: Results, key: str) -> Plot:
    """Every trial's cost against one of its settings."""
    racers, data = race.manifest["optimizers"], race.manifest["data"]
    names = [name for name in order(race) if key in racers[name]["ranges"]]
    trials = race.tables["trials"].query("optimizer in @names and study == 0")
    title = (
        f"The first study's trials on {data['name']}\n"
        "The other settings vary too. The large mark was kept, and hollow ones were cut off."
    )
    figure, axes = plot.panels(title, len(names), sharex=True, sharey=True)
    x = trials[key].replace("full", data["rows"]).astype(float)
    low, high = plot.limits(trials.work)
    top = high * (high / low) ** 0.25
    y = trials.work.clip(low, (high * top) ** 0.5)
    for ax, name in zip(axes, names, strict=True):
        own, style = trials.optimizer == name, look(name, linestyle="")
        for chosen, face in (
            (trials.work < np.inf, style["color"]),
            (trials.work == np.inf, "none"),
        ):
            ax.plot(x[own & chosen], y[own & chosen], mfc=face, ms=4, alpha=0.7, **style)
        ax.plot(x[own & trials.best], y[own & trials.best], ms=10, mec="black", **style)
        ax.set_title(printable(name))
        mark_missed(ax, low, high, top, ticks=4, label="cut off")
    if key == "beta":
        axes[0].locator_params("x", nbins=3)
    else:
        plot.log_axis(axes[0].xaxis, *plot.limits(x), ticks=4)
    figure.supxlabel(AXIS[key])
    figure.supylabel("Work to arrive (full gradients)")
    return Plot(figure, trials)


@styled()
def effort(race: Results) -> Plot:
    """A tuning curve for each racer: the flatter, the easier it is to tune."""
    names, trials = order(race), race.tables["trials"]
    title = (
        f"The best cost found against the number of trials, on {race.manifest['data']['name']}\n"
        "Median and 10–90% band over studies, on the tuning seeds. A flat curve is easy to tune."
    )
    parts = []
    for name in names:
        best = trials[trials.optimizer == name].pivot(
            index="trial", columns="study", values="best_so_far"
        )
        band = spread(best.ffill().to_numpy())
        parts.append(pd.DataFrame({"optimizer": name, "trials": best.index + 1} | band))
    data = pd.concat(parts, ignore_index=True)
    figure, axes = plot.panels(title, len(names), sharex=True, sharey=True)
    low, high = plot.limits(data[["low", "median", "high"]])
    for ax, name, part in zip(axes, names, parts, strict=True):
        shown = part[part["median"] < np.inf]
        plot.draw_band(ax, shown.trials, shown, **look(name, marker=""))
        ax.set_title(printable(name) if len(shown) else f"{printable(name)}: {MISSED}")
    plot.log_axis(axes[0].xaxis, 0.9, 1.1 * max(2, data.trials.max()), ticks=4)
    plot.log_axis(axes[0].yaxis, low, high, ticks=4)
    figure.supxlabel("Trials")
    figure.supylabel("Work to arrive (full gradients)")
    return Plot(figure, data)


def _method(race: Results) -> str:
    studies = race.manifest["settings"]["studies"]
    if studies < FEWEST_STUDIES:
        return "Medians, with their spread over seeds. Too few studies to cover the luck of tuning."
    return f"Median of {studies} independent tunings, with its {level(studies)} interval"


def all_plots(race: Results) -> dict[str, Plot]:
    data = gaps(race)
    tuned = [k for k in AXIS if any(k in o["ranges"] for o in race.manifest["optimizers"].values())]
    return (
        {f"race_gap_by_{cost}": gap_curves(race, data, cost) for cost in COSTS}
        | {"race_bars": arrival_bars(race), "race_profile": profile([race])}
        | {"race_effort": effort(race)}
        | {f"race_tuning_{key}": tuning(race, key) for key in tuned}
    )
