"""The posts' figures, from the studies in conf/experiment/."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gradrace.results.store import Results
from gradrace.results.summary import bands
from gradrace.views.figures import plot
from gradrace.views.figures.plot import Plot, look, styled
from gradrace.views.figures.sweeps import BAND

Studies = Mapping[str, Results]

NAMES = {"gd": "Gradient descent", "newton": "Newton's method", "adam": "Adam"}


@styled()
def newton_blobs_loss(studies: Studies) -> Plot:
    blobs = studies["blobs"]
    data = blobs.curves[["update", "loss"]]
    figure, ax = plot.canvas(f"Newton's method on the blobs, α = {blobs.runs.alpha[0]:g}", (6, 4))
    ax.plot(data["update"], data.loss, markevery=10, **look("newton"))
    ax.set(xlabel="Updates", ylabel="Training loss")
    return Plot(figure, data)


@styled()
def decision_boundary(studies: Studies) -> Plot:
    points, (a, b, bias) = studies["blobs"].tables["points"], studies["blobs"].weights.iloc[0]
    figure, ax = plot.canvas("The boundary that Newton's method fits to the blobs", (6.4, 4.6))
    handles = [
        ax.scatter(rows.x1, rows.x2, 18, colour, marker, alpha=0.6, label=f"Class {label:g}")
        for (label, rows), colour, marker in zip(
            points.groupby("label"), ("#A6761D", "#1B9E77"), "os", strict=True
        )
    ]
    x = np.array([points.x1.min(), points.x1.max()])
    line = pd.DataFrame({"x1": x, "x2": -(a * x + bias) / b})
    handles += ax.plot(line.x1, line.x2, color=look("newton")["color"], label="Boundary")
    ax.set(xlabel="x₁", ylabel="x₂", aspect="equal")
    plot.legend(figure, handles)
    return Plot(figure, pd.concat([points.assign(kind="point"), line.assign(kind="boundary")]))


@styled()
def newton_vs_gd(studies: Studies) -> Plot:
    study = studies["newton_vs_gd"]
    title = f"Newton's method and gradient descent on Cleveland, α = {study.runs.alpha[0]:g}"
    data = bands(study, study.runs, ["optimizer"], "update")
    figure, ax = plot.canvas(f"{title}\n{BAND.capitalize()}", (6.6, 4.4))
    optimum = study.manifest["optimum"]["loss"]
    lines = [
        *_lines(ax, data, "update"),
        plot.draw_threshold(ax, optimum, f"Optimum {optimum:.4f}"),
    ]
    ax.set(xlabel="Updates", ylabel="Training loss")
    plot.legend(figure, lines, columns=3)
    return Plot(figure, data)


@styled()
def xor_adam_vs_gd(studies: Studies) -> Plot:
    study = studies["xor"]
    data = bands(study, study.runs, ["optimizer"], "update")
    data["epoch"] = data["update"] // study.manifest["data"]["rows"]
    title = f"Adam and gradient descent on XOR, α = {study.runs.alpha[0]:g}, from the same weights"
    figure, both = plot.canvas(f"{title}\n{BAND.capitalize()}", (8.4, 4.2), ncols=2)
    for ax, scale in zip(both, ("Linear scale", "Log scale"), strict=True):
        lines = _lines(ax, data, "epoch")
        ax.set(title=scale, xlabel="Epochs")
    both[0].set_ylabel("Half the squared error")
    plot.log_axis(both[1].yaxis, *plot.limits(data[["low", "high"]]), ticks=9)
    plot.legend(figure, lines, columns=2)
    return Plot(figure, data)


@styled()
def adam_vs_sgd(studies: Studies, batch_size: int | str = "full") -> Plot:
    """As published, where "SGD" sees every row, or with true mini-batches."""
    adam, sgd, keys = studies["adam_by_alpha"], studies["sgd_by_alpha"], ["optimizer", "alpha"]
    chosen = sgd.runs[sgd.runs.batch_size == batch_size]
    data = pd.concat([bands(adam, adam.runs, keys, "update"), bands(sgd, chosen, keys, "update")])
    published = batch_size == "full"
    rival = '"SGD" on all rows, as published' if published else f"SGD on batches of {batch_size}"
    data["optimizer"] = data.optimizer.replace("gd", "gd" if published else "sgd")
    names = {"adam": f"Adam on batches of {adam.runs.batch_size[0]}", "gd": rival, "sgd": rival}
    title = f"Adam and SGD on Cleveland\n{BAND.capitalize()}"
    figure, grid = plot.canvas(title, (9, 4.2), ncols=data.alpha.nunique(), sharey=True)
    for ax, (alpha, rows) in zip(grid, data.groupby("alpha"), strict=True):
        lines = _lines(ax, rows, "update", names)
        ax.set(title=f"α = {alpha:g}", xlabel="Updates")
    grid[0].set_ylabel("Training loss")
    plot.legend(figure, lines, columns=2)
    return Plot(figure, data)


def _lines(ax: Any, data: pd.DataFrame, x: str, names: Mapping[Any, str] = NAMES) -> list[Any]:
    return [
        plot.draw_band(ax, band[x], band, label=names[name], **look(name))
        for name, band in data.groupby("optimizer", sort=False)
    ]
