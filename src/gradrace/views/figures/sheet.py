"""A chart laid out for paper: one panel fills a column, and several span two.

Places are worked out here, in points. Matplotlib's layout engines and tick objects would take
four fifths of the time of a figure of small panels.
"""

import functools
import math
import textwrap
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from gradrace.views.figures.chart import Chart, Panel

COLUMN, TWO_COLUMNS = 3.4 * 72, 7.0 * 72
SMALL_FROM, SMALL_ACROSS, SMALL_HEIGHT = 4, 4, 92.0  # for small panels
TEXT, TITLE = 7.5, 9.0  # font sizes
LINE, PAD, SWATCH = 10.0, 3.0, 20.0
GRID = "#e4e4e4"


class Piece(NamedTuple):
    """A part of the sheet that a page can show by itself."""

    gid: str
    box: Bbox  # in points, from the lower left


@dataclass(frozen=True)
class Sheet:
    figure: Figure
    heading: list[Text]
    body: Bbox  # all below the heading
    panels: list[Piece]
    swatches: list[Piece]


def has_small_panels(chart: Chart) -> bool:
    """They are too many to label each one's axes."""
    return len(chart.panels) >= SMALL_FROM


def lay_out(chart: Chart) -> Sheet:
    """From the bottom up: the legend, the panels, and the heading."""
    width = COLUMN if len(chart.panels) == 1 else TWO_COLUMNS
    figure = Figure()
    swatches = _legend(figure, chart, width)
    bottom = max((swatch.box.y1 for swatch in swatches), default=0) + PAD
    cells = _cells(chart, width, bottom)
    top = cells[0].y1
    heading, height = _heading(figure, chart, width, top)
    figure.set_size_inches(width / 72, height / 72)

    is_small = has_small_panels(chart)
    if is_small:
        first = chart.panels[0]
        _write(figure, width / 2, bottom + LINE / 2, first.x.label)
        _write(figure, LINE / 2 + 1, (bottom + top) / 2, first.y.label, rotation=90)
    panels = []
    for i, (panel, cell) in enumerate(zip(chart.panels, cells, strict=True)):
        ax = _add_panel(figure, panel, cell, labelled=not is_small)
        ax.set_gid(f"panel{i}")
        panels.append(Piece(f"panel{i}", cell))
    return Sheet(figure, heading, Bbox.from_bounds(0, 0, width, top), panels, swatches)


def _legend(figure: Figure, chart: Chart, width: float) -> list[Piece]:
    """Entries flow like words, below the panels, where they cover no data."""
    row, x, places = 0, PAD, []
    for label, _ in chart.legend:
        length = SWATCH + _width(label)
        if x + length > width and x > PAD:
            row, x = row + 1, PAD
        places.append((row, x))
        x += length + LINE
    pieces = []
    for i, ((label, style), (own_row, x)) in enumerate(zip(chart.legend, places, strict=True)):
        box = Bbox.from_bounds(x, PAD + (row - own_row) * LINE, SWATCH - PAD, LINE)
        y = box.y0 + LINE / 2
        line = style.line([box.x0 + 1, box.x0 + box.width / 2, box.x1 - 1], [y] * 3, marked=[1])
        line.set(transform=Affine2D().scale(1 / 72) + figure.dpi_scale_trans, gid=f"swatch{i}")
        figure.add_artist(line)
        _write(figure, x + SWATCH, y, label, align="left")
        pieces.append(Piece(f"swatch{i}", box))
    return pieces


def _cells(chart: Chart, width: float, bottom: float) -> list[Bbox]:
    count, left, height = len(chart.panels), 0.0, 72 * chart.height
    if has_small_panels(chart):
        left, bottom, height = LINE + PAD, bottom + LINE, SMALL_HEIGHT
    across = min(count, SMALL_ACROSS)
    rows, step = math.ceil(count / across), (width - left) / across
    return [
        Bbox.from_bounds(left + column * step, bottom + (rows - 1 - row) * height, step, height)
        for row, column in (divmod(i, across) for i in range(count))
    ]


def _heading(figure: Figure, chart: Chart, width: float, y: float) -> tuple[list[Text], float]:
    """The caption with the title above it, and the height of the whole sheet."""
    texts = []
    for words, size in ((chart.caption, TEXT), (chart.title, TITLE)):
        for line in reversed(_wrap(words, size, width - 2 * PAD)):
            y += 1.35 * size
            texts.append(_write(figure, PAD, y - 0.4 * size, line, align="left", size=size))
        y += PAD
    return texts, y + PAD


def _add_panel(figure: Figure, panel: Panel, cell: Bbox, labelled: bool) -> Axes:
    x_lines = max((text.count("\n") + 1 for text in panel.x.ticks.values()), default=1)
    y_width = max(map(_width, panel.y.ticks.values()), default=0)
    frame = Bbox.from_extents(
        cell.x0 + 3 * PAD + y_width + LINE * bool(labelled and panel.y.label),
        cell.y0 + 2 * PAD + LINE * (x_lines + bool(labelled and panel.x.label)),
        cell.x1 - 1.3 * LINE,
        cell.y1 - 1.5 * PAD - LINE * bool(panel.title),
    )
    page_width, page_height = 72 * figure.get_size_inches()
    ax = figure.add_axes(
        frame.transformed(Affine2D().scale(1 / page_width, 1 / page_height)).bounds
    )
    ax.xaxis.set_visible(False)
    ax.yaxis.set_visible(False)
    panel.draw(ax)
    _draw_ticks(ax, panel, frame)
    if panel.title:
        _write(ax, frame.x0, frame.y1 + 0.7 * LINE, panel.title, align="left", size=8)
    if labelled:
        _write(ax, frame.x0 + frame.width / 2, cell.y0 + 0.7 * LINE, panel.x.label)
        _write(ax, cell.x0 + 0.7 * LINE, frame.y0 + frame.height / 2, panel.y.label, rotation=90)
    return ax


def _draw_ticks(ax: Axes, panel: Panel, frame: Bbox) -> None:
    to_share = ax.transScale + ax.transLimits
    grid = []
    for value, text in panel.x.ticks.items():
        share = to_share.transform((value, panel.y.low))[0]
        for row, line in enumerate(text.split("\n")):
            _write(ax, frame.x0 + share * frame.width, frame.y0 - (row + 0.7) * LINE, line)
        if panel.x.kind != "names":
            grid.append([(share, 0), (share, 1)])
    for value, text in panel.y.ticks.items():
        share = to_share.transform((panel.x.low, value))[1]
        _write(ax, frame.x0 - PAD, frame.y0 + share * frame.height, text, align="right")
        if "\n" not in text:  # it names more than a line
            grid.append([(0, share), (1, share)])
    lines = LineCollection(grid, colors=GRID, linewidths=0.5, transform=ax.transAxes, zorder=0.5)
    ax.add_collection(lines, autolim=False)


def _write(
    owner: Figure | Axes,
    x: float,
    y: float,
    words: str,
    align: Literal["left", "center", "right"] = "center",
    size: float = TEXT,
    rotation: float = 0,
) -> Text:
    figure = owner.get_figure(root=True)
    assert figure is not None
    text = Text(
        x / 72,
        y / 72,
        words,
        horizontalalignment=align,
        verticalalignment="center" if "\n" in words else "center_baseline",
        fontproperties=_font(size),
        rotation=rotation,
        rotation_mode="anchor",
    )
    text.set_transform(figure.dpi_scale_trans)
    text.set_clip_on(False)
    owner.add_artist(text)
    return text


def _wrap(words: str, size: float, room: float) -> list[str]:
    """The longest lines that fit, with a margin for the rounding of glyphs to pixels."""
    letters = len(words)
    while letters:
        lines = textwrap.wrap(words, letters)
        excess = max(_width(line, size) for line in lines) / (0.98 * room)
        if excess <= 1:
            return lines
        letters = int(max(map(len, lines)) / excess)
    return []


@functools.lru_cache(1024)
def _width(words: str, size: float = TEXT) -> float:
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, _font(size), False)[0] for line in words.split("\n"))


@functools.cache
def _font(size: float) -> FontProperties:
    return FontProperties(size=size)
