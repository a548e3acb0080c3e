"""A figure with its data, and the parts that all figures share."""

import contextlib
import io
import math
import textwrap
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from gradrace.files import write_bytes, write_csv
from gradrace.views.text import printable

# Colours from Okabe and Ito and from Paul Tol, which colour-blind readers can tell apart.
LOOKS = {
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
}
OTHER_LOOKS = [("#000000", "*"), ("#666666", ">"), ("#663333", "H"), ("#225522", "8")]
GREY = "#555555"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Also a decorator."""
    with (
        mpl.rc_context(fname=Path(__file__).with_name("paper.mplstyle")),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        warnings.filterwarnings("ignore", "overflow")  # a value far outside the axes
        yield


@dataclass
class Plot:
    figure: Figure
    data: pd.DataFrame
    _png: bytes = b""

    def png(self) -> bytes:
        self._png = self._png or self._render("png")
        return self._png

    def save(self, stem: Path) -> bytes:
        """As PNG, PDF and CSV. Returns the PNG."""
        write_bytes(stem.with_suffix(".png"), self.png())
        write_bytes(stem.with_suffix(".pdf"), self._render("pdf"))
        write_csv(stem.with_suffix(".csv"), self.data)
        return self.png()

    @styled()
    def _render(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        undated = {"CreationDate": None} if kind == "pdf" else None
        self.figure.savefig(buffer, format=kind, metadata=undated)
        self.figure.set_layout_engine("none")  # laid out once is enough
        return buffer.getvalue()


def save_all(plots: Mapping[str, Plot], folder: Path) -> None:
    """On several cores, since drawing takes most of the pipeline's time."""
    import joblib

    tasks = (joblib.delayed(plot.save)(folder.absolute() / stem) for stem, plot in plots.items())
    pictures = joblib.Parallel(min(4, joblib.cpu_count()), max_nbytes=None)(tasks)
    for plot, png in zip(plots.values(), pictures, strict=True):
        plot._png = png


def canvas(title: str, size: tuple[float, float] = (7, 4.2), **grid: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=size)
    lines = (textwrap.fill(printable(line), int(11 * size[0])) for line in title.split("\n"))
    figure.suptitle("\n".join(lines), x=0.012, ha="left")
    return figure, figure.subplots(**grid)


def panels(title: str, count: int, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """Small panels, up to four in a row."""
    columns, rows = min(4, count), math.ceil(count / 4)
    size = (max(6, 2.35 * columns + 0.5), 1.9 * rows + 1.4)
    figure, grid = canvas(title, size, nrows=rows, ncols=columns, squeeze=False, **sharing)
    for spare in range(count, grid.size):
        grid.flat[spare].remove()
        grid.flat[spare - columns].tick_params(labelbottom=True)
    return figure, list(grid.flat[:count])


def look(optimizer: Any, **changes: Any) -> dict[str, Any]:
    """An optimizer's colour and marker, the same in every figure."""
    other = OTHER_LOOKS[zlib.crc32(optimizer.encode()) % len(OTHER_LOOKS)]
    return dict(zip(("color", "marker"), LOOKS.get(optimizer, other), strict=True)) | changes


def draw_band(ax: Axes, x: Any, band: Any, **style: Any) -> Any:
    """The median as a line, inside its band. Returns the line."""
    keep = np.unique(np.linspace(0, len(x) - 1, min(len(x), 2000)).astype(int))
    x, middle, low, high = (
        np.asarray(values, float)[keep] for values in (x, band["median"], band["low"], band["high"])
    )
    middle, low, high = (values.clip(max=1e30) for values in (middle, low, high))
    ax.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
    style.setdefault("markevery", max(1, len(x) // 10))
    return ax.plot(x, middle, **style)[0]


def draw_threshold(ax: Axes, value: float, label: str = "threshold") -> Any:
    return ax.axhline(value, color=GREY, linestyle=":", linewidth=1.2, label=label)


def log_axis(axis: Axis, low: float, high: float, ticks: int = 6) -> None:
    """A log scale with plain labels: mathtext is off, and slow."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
    steps = (1,) if high / low > 60 else (1, 2, 5) if high / low > 4 else range(1, 10)
    axis.set_major_locator(LogLocator(subs=steps, numticks=ticks if len(steps) == 1 else 99))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick))


def limits(values: Any, margin: float = 1.5) -> tuple[float, float]:
    """For a log axis: around the values that it can show."""
    values = np.asarray(values, float)
    shown = values[np.isfinite(values) & (values > 0)]
    shown = shown.clip(1e-30, 1e30)
    return (shown.min() / margin, shown.max() * margin) if shown.size else (0.1, 10)


def legend(figure: Figure, handles: Sequence[Any], columns: int = 0) -> None:
    """Outside the axes, where it covers no data: below them if given columns, else beside."""
    labels = [textwrap.shorten(printable(h.get_label()), 70, placeholder="…") for h in handles]
    place: Any = "outside lower center" if columns else "outside right center"
    figure.legend(handles, labels, loc=place, ncols=columns or 1)


def tick(value: float, _: Any = None) -> str:
    if 0.99e-3 <= value < 1.01e4:
        return f"{value:,.10g}"
    digit, exponent = f"{value:.0e}".split("e")
    return f"{'' if digit == '1' else digit + '×'}10{str(int(exponent)).translate(SUPERSCRIPTS)}"
