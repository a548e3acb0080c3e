"""The posts' figures, from the studies in conf/experiment/."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gradrace.posts.evidence import Evidence
from gradrace.views.figures import marks, scales
from gradrace.views.figures.chart import Chart, Panel
from gradrace.views.figures.marks import THRESHOLD, Style, look
from gradrace.views.figures.pictures import Charts
from gradrace.views.figures.sweeps import BAND, time_bars

NAMES = {"gd": "Gradient descent", "newton": "Newton's method", "adam": "Adam"}
LOSS = "Training loss"


def charts(e: Evidence) -> Charts:
    return {
        "newton_blobs_loss": partial(newton_blobs_loss, e),
        "decision_boundary": partial(decision_boundary, e),
        "newton_vs_gd": partial(newton_vs_gd, e),
        "adam_vs_sgd": partial(adam_vs_sgd, e, "full"),
        "adam_vs_minibatch_sgd": partial(adam_vs_sgd, e, 16),
        "time_to_threshold": partial(time_bars, e.times, "Cleveland"),
        "adam_noise": partial(adam_noise, e),
        "xor_adam_vs_gd": partial(xor_adam_vs_gd, e),
    }


def newton_blobs_loss(e: Evidence) -> Chart:
    blobs, band = e.studies["blobs"], e.bands("blobs")
    x, y = scales.linear("Updates", band["update"]), scales.linear(LOSS, [0, band.high.max()])
    panel = Panel(x, y, partial(_draw_bands, band, "update"))
    title = f"Newton's method on the blobs, α = {blobs.runs.alpha[0]:g}"
    return Chart(title, "", [panel], [], blobs.curves[["update", "loss"]])


def decision_boundary(e: Evidence) -> Chart:
    blobs = e.studies["blobs"]
    points, (a, b, bias) = blobs.tables["points"], blobs.weights.iloc[0]
    ends = np.array([points.x1.min(), points.x1.max()])
    line = pd.DataFrame({"x1": ends, "x2": -(a * ends + bias) / b})
    classes = [
        Style("#A6761D", "o", "", size=2.5),
        Style("#1B9E77", "s", "", size=2.5, hollow=True),
    ]
    boundary = Style(look("newton").color)

    def draw(ax: Axes) -> None:
        for (_, rows), style in zip(points.groupby("label"), classes, strict=True):
            marks.draw_line(ax, rows.x1, rows.x2, style)
        marks.draw_line(ax, line.x1, line.x2, boundary)

    panel = Panel(scales.linear("x₁", points.x1), scales.linear("x₂", points.x2), draw)
    legend = [("Class 0", classes[0]), ("Class 1", classes[1]), ("Boundary", boundary)]
    data = pd.concat([points.assign(kind="point"), line.assign(kind="boundary")])
    return Chart("The boundary that Newton's method fits", "", [panel], legend, data)


def newton_vs_gd(e: Evidence) -> Chart:
    data, optimum = e.bands("newton_vs_gd"), e.optimum("newton_vs_gd")

    def draw(ax: Axes) -> None:
        _draw_bands(data, "update", ax)
        marks.draw_level(ax, optimum)

    x, y = scales.linear("Updates", data["update"]), scales.linear(LOSS, data[["low", "high"]])
    title = f"Newton and descent on Cleveland, α = {e.runs('newton_vs_gd').alpha[0]:g}"
    legend = [*_legend(data, NAMES), (f"Optimum {optimum:.4f}", THRESHOLD)]
    return Chart(title, BAND, [Panel(x, y, draw)], legend, data)


def adam_vs_sgd(e: Evidence, batch_size: int | str) -> Chart:
    """As published, where "SGD" sees every row, or with true mini-batches."""
    rival = e.bands("sgd_by_alpha", "alpha", batch_size=batch_size)
    if batch_size != "full":
        rival["optimizer"] = "sgd"
    data = pd.concat([e.bands("adam_by_alpha", "alpha"), rival])
    names = {
        "adam": f"Adam on batches of {e.runs('adam_by_alpha').batch_size[0]}",
        "gd": "“SGD” on all rows, as published",
        "sgd": f"SGD on batches of {batch_size}",
    }
    x, y = scales.linear("Updates", data["update"]), scales.linear(LOSS, data[["low", "high"]])
    panels = [
        Panel(x, y, partial(_draw_bands, rows, "update"), f"α = {alpha:g}")
        for alpha, rows in data.groupby("alpha")
    ]
    return Chart("Adam and SGD on Cleveland", BAND, panels, _legend(data, names), data, height=1.9)


def adam_noise(e: Evidence) -> Chart:
    """Not in the post, but the answer to its question: the same Adam with less noise."""
    styles = {
        "timed_adam": ("The post's: batches of 4", Style(look("adam").color)),
        "decayed_alpha": ("Batches of 4, α/√t", Style("#E69F00", dashes="--")),
        "full_batch_adam": ("The full batch", Style("#000000", dashes="-.")),
    }
    post, optimum = e.runs("timed_adam").iloc[0], e.optimum("timed_adam")
    gaps = {name: e.bands(name).assign(study=name) for name in styles}
    for band in gaps.values():
        band[["median", "low", "high"]] -= optimum
    gaps["decayed_alpha"] = gaps["decayed_alpha"][1:]  # nothing is known before its second score
    data = pd.concat(gaps.values())

    def draw(ax: Axes) -> None:
        for name, (_, style) in styles.items():
            marks.draw_band(ax, gaps[name], "update", style)
        marks.draw_level(ax, post.threshold - optimum)

    x = scales.counts("Updates", data["update"].max())
    y = scales.log("Loss − optimum", data[["low", "high"]])
    title = f"Noise keeps the post's Adam above {post.threshold:g}"
    caption = f"On Cleveland, α = {post.alpha:g}. {BAND} The full batch stops once there."
    legend = [*styles.values(), (f"A loss of {post.threshold:g}", THRESHOLD)]
    return Chart(title, caption, [Panel(x, y, draw)], legend, data)


def xor_adam_vs_gd(e: Evidence) -> Chart:
    data, alpha = e.bands("xor"), e.runs("xor").alpha[0]
    data["epoch"] = data["update"] // e.rows("xor")
    x, draw = scales.linear("Epochs", data.epoch), partial(_draw_bands, data, "epoch")
    label, errors = "Half the squared error", data[["low", "high"]]
    panels = [
        Panel(x, scales.linear(label, errors), draw, "Linear scale"),
        Panel(x, scales.log(label, errors, ticks=7), draw, "Log scale"),
    ]
    title = f"Adam and gradient descent on XOR, α = {alpha:g}, from the same weights"
    return Chart(title, BAND, panels, _legend(data, NAMES), data)


def _draw_bands(data: pd.DataFrame, x: str, ax: Axes) -> None:
    for name, band in data.groupby("optimizer", sort=False):
        marks.draw_band(ax, band, x, look(name))


def _legend(data: pd.DataFrame, names: Mapping[str, str]) -> list[tuple[str, Style]]:
    return [(names[name], look(name)) for name in data.optimizer.unique()]
