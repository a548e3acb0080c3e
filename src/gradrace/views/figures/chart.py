"""What a figure shows, apart from where it is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from gradrace.errors import InputError
from gradrace.views.figures.marks import STRIP, Style
from gradrace.views.figures.scales import Scale


@dataclass(frozen=True)
class Panel:
    x: Scale
    y: Scale
    marks: Callable[[Axes], None]
    title: str = ""
    optimizer: str | None = None  # if it shows just one, so that a reader can hide it

    def draw(self, ax: Axes) -> None:
        """All but the ticks and the labels."""
        ax.set_xlim(self.x.low, self.x.high)
        ax.set_ylim(self.y.low, self.y.high)
        for scale, set_scale, shade in (
            (self.x, ax.set_xscale, ax.axvspan),
            (self.y, ax.set_yscale, ax.axhspan),
        ):
            if scale.kind == "log":
                set_scale("log")
            elif scale.kind == "symlog":
                set_scale("symlog", linthresh=1, linscale=0.4)
            if scale.strip is not None:
                shade(scale.strip, scale.high, color=STRIP, linewidth=0, zorder=0.6)
        self.marks(ax)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[tuple[str, Style]]
    data: pd.DataFrame
    height: float = 2.2  # inches, of a panel with its labels. Small panels have their own.

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the first panel on the user's axes, in the user's style."""
        if not isinstance(ax, Axes | None):
            raise InputError('ax must be matplotlib axes. Choose a plot as in plot(kind="paths").')
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        panel = self.panels[0]
        panel.draw(ax)
        for axis, scale in ((ax.xaxis, panel.x), (ax.yaxis, panel.y)):
            axis.set_label_text(scale.label)
            if scale.kind == "names" or scale.strip is not None:
                axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), parse_math=False)
                axis.minorticks_off()
        ax.set_title(self.title, parse_math=False)
        lines = [style.line([], []) for _, style in self.legend]
        for text in ax.legend(lines, [label for label, _ in self.legend]).get_texts():
            text.set_parse_math(False)
        return ax
