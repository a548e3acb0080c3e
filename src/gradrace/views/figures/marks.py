"""Colours, markers, and the lines and bands that all figures are made of."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gradrace.views.figures.scales import LARGEST

if TYPE_CHECKING:
    from matplotlib.typing import LineStyleType

Marker = str | tuple[int, Literal[1], int]  # matplotlib's name, or (points, 1, angle) for a star

# Colours from Okabe and Ito and from Paul Tol, which colour-blind readers can tell apart.
# Every marker has an inside, so that it shows on a line and can be filled or hollow.
LOOKS: dict[str, tuple[str, Marker]] = {
    "gd": ("#0072B2", "o"),
    "sgd": ("#009E73", "s"),
    "newton": ("#D55E00", "X"),
    "adam": ("#AA4499", "^"),
    "nesterov": ("#56B4E9", "D"),
    "rmsprop": ("#999933", "P"),
    "adagrad": ("#44AA99", "h"),
    "adamw": ("#CC6677", "v"),
    "amsgrad": ("#882255", "<"),
    "newton_ls": ("#E69F00", "d"),
    "lbfgs": ("#332288", "p"),
    "svrg": ("#117733", ">"),
    "saga": ("#997700", "H"),
    "newton_cg": ("#CC3311", (4, 1, 45)),
    "muon": ("#EE3377", "8"),
    "schedule_free": ("#6699CC", (4, 1, 0)),
}
OTHER_LOOKS: list[tuple[str, Marker]] = [
    *(("#000000", "*"), ("#EE7733", (6, 1, 0)), ("#663333", (8, 1, 0)), ("#225522", (5, 1, 180))),
    *(("#222255", (6, 1, 30)), ("#33BBEE", (7, 1, 0)), ("#666666", "."), ("#994455", (3, 1, 45))),
]
INK, GREY, STRIP = "#1c1c1c", "#8c8c8c", "#efefef"
SHADES = ("#ffffcc", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494")  # Brewer's, for magnitudes
DASHES: Sequence["LineStyleType"] = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
LINE_POINTS, BAND_POINTS, MARKERS = 2000, 120, 7


@dataclass(frozen=True)
class Style:
    color: str
    marker: Marker = ""
    dashes: "LineStyleType" = "-"
    width: float = 1.2
    size: float = 3.5
    hollow: bool = False

    def line(self, x: ArrayLike, y: ArrayLike, marked: Sequence[int] | None = None) -> Line2D:
        return Line2D(
            np.asarray(x, float).clip(-LARGEST, LARGEST),
            np.asarray(y, float).clip(-LARGEST, LARGEST),
            color=self.color,
            linestyle=self.dashes,
            linewidth=self.width,
            marker=self.marker,
            markersize=self.size,
            markeredgewidth=0.8,
            markerfacecolor="none" if self.hollow else self.color,
            markevery=None if marked is None else list(marked),
        )


THRESHOLD = Style("#555555", dashes=":", width=0.9)
UNTUNED = Style(GREY, dashes="--", width=0.9)


def look(optimizer: object, among: Iterable[str] = ()) -> Style:
    """An optimizer's colour and marker, the same in every figure unless a rival has taken them."""
    looks, free = dict(LOOKS), list(OTHER_LOOKS)
    for name in sorted({str(optimizer), *among} - LOOKS.keys()):
        wanted = zlib.crc32(name.encode()) % len(OTHER_LOOKS)
        free = free or list(OTHER_LOOKS)
        looks[name] = OTHER_LOOKS[wanted] if OTHER_LOOKS[wanted] in free else free[0]
        free.remove(looks[name])
    return Style(*looks[str(optimizer)])


def points(style: Style, hollow: bool = False, size: float = 4.5) -> Style:
    return Style(style.color, style.marker or "o", "", size=size, hollow=hollow)


def swatch(color: str) -> Style:
    return Style(color, "s", "", size=7)


def draw_line(ax: Axes, x: ArrayLike, y: ArrayLike, style: Style) -> None:
    ax.add_artist(style.line(x, y))


def draw_level(ax: Axes, value: float) -> None:
    draw_line(ax, ax.get_xlim(), [value, value], THRESHOLD)


def draw_band(ax: Axes, band: pd.DataFrame, x: str, style: Style, stagger: float = 0.5) -> None:
    """The column `median` as a line, between `low` and `high`. `stagger` shifts its markers."""
    along, middle, low, high = (
        band[name].to_numpy(float).clip(-LARGEST, LARGEST) for name in (x, "median", "low", "high")
    )
    if not along.size:
        return
    across = ax.xaxis.get_transform().transform(along)
    if (low < high).any():
        kept = _evenly(across, np.linspace(0, 1, BAND_POINTS))
        outline = np.r_[np.c_[along, low][kept], np.c_[along, high][kept[::-1]]]
        shade = PolyCollection([outline], facecolors=style.color, alpha=0.2, linewidths=0)
        ax.add_collection(shade, autolim=False)
    kept = _evenly(across, np.linspace(0, 1, LINE_POINTS))
    marked = _evenly(across[kept], (np.arange(MARKERS) + stagger) / MARKERS)
    ax.add_artist(style.line(along[kept], middle[kept], marked.tolist()))


def _evenly(across: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points that lie at these shares of the curve's width, or all if there are few."""
    if len(across) <= max(len(shares), 12):
        return np.arange(len(across))
    places = np.searchsorted(across, across[0] + shares * (across[-1] - across[0]))
    return np.unique(places.clip(max=len(across) - 1))
