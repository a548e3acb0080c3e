"""Charts as files. One that fails is reported, and costs nothing else."""

import contextlib
import io
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager
from matplotlib.transforms import Affine2D
from PIL import Image

from gradrace.files import write_bytes, write_csv
from gradrace.views.figures.chart import Chart
from gradrace.views.figures.sheet import COLUMN, Piece, Sheet, lay_out

Charts = Mapping[str, Callable[[], Chart]]  # by their files' stems

FOLDER = "figures"
FILES, PAGE = ("png", "pdf"), ("svg",)  # the formats that each needs
EVERY_FORMAT = (*FILES, *PAGE)
STYLE = Path(__file__).with_name("paper.mplstyle")

log = logging.getLogger("gradrace")
_settings = threading.Lock()  # matplotlib's are global
fontManager.addfont(STYLE.with_name("font") / "figure_sans.ttf")


@dataclass(frozen=True)
class Picture:
    chart: Chart
    files: dict[str, bytes]  # by format
    height: float  # in points
    panels: list[Piece]
    swatches: list[Piece]


@dataclass(frozen=True)
class Failure:
    reason: str


Pictures = Mapping[str, Picture | Failure]


def render_all(charts: Charts, formats: Sequence[str]) -> Pictures:
    pictures: dict[str, Picture | Failure] = {}
    for stem, make in charts.items():
        try:
            pictures[stem] = render(make(), formats)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            log.warning("The figure %s could not be drawn (%s). No result is lost.", stem, reason)
            pictures[stem] = Failure(reason)
    return pictures


def render(chart: Chart, formats: Sequence[str]) -> Picture:
    with paper_style():
        sheet = lay_out(chart)
        files = {kind: WRITERS[kind](sheet) for kind in dict.fromkeys(formats)}
    return Picture(chart, files, 72 * sheet.figure.get_figheight(), sheet.panels, sheet.swatches)


def save_all(pictures: Pictures, folder: Path) -> None:
    """Each as those of `FILES` that it was rendered to, with its data as CSV."""
    for stem, picture in pictures.items():
        if isinstance(picture, Picture):
            for kind in picture.files.keys() & FILES:
                write_bytes(folder / FOLDER / f"{stem}.{kind}", picture.files[kind])
            write_csv(folder / FOLDER / f"{stem}.csv", picture.chart.data)
        else:
            remove(stem, folder)


def remove(stem: str, folder: Path) -> None:
    """A figure of earlier results must not pass for one of these."""
    for kind in (*FILES, "csv"):
        (folder / FOLDER / f"{stem}.{kind}").unlink(missing_ok=True)


@contextlib.contextmanager
def paper_style() -> Iterator[None]:
    """Whatever the user's settings are, and leaving them as they were."""
    with _settings, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        yield


def _png(sheet: Sheet) -> bytes:
    """Without the alpha channel that `savefig` writes, which takes a third of its time."""
    file, dots = io.BytesIO(), 300 if sheet.body.width <= COLUMN else 200
    sheet.figure.set_dpi(dots)
    pixels, size = FigureCanvasAgg(sheet.figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
    image.save(file, "png", compress_level=3, dpi=(dots, dots))
    return file.getvalue()


def _svg(sheet: Sheet) -> bytes:
    file = io.BytesIO()
    sheet.figure.savefig(file, format="svg", metadata={"Date": None})
    # A browser lacks the font under this name, and perhaps under any.
    return file.getvalue().replace(b"'FigureSans', 'DejaVu Sans'", b"'DejaVu Sans', sans-serif")


def _pdf(sheet: Sheet) -> bytes:
    """Without the heading, which a paper sets as the caption."""
    file, inches = io.BytesIO(), sheet.body.transformed(Affine2D().scale(1 / 72))
    for text in sheet.heading:
        text.set_visible(False)
    sheet.figure.savefig(file, format="pdf", bbox_inches=inches, metadata={"CreationDate": None})
    for text in sheet.heading:
        text.set_visible(True)
    return file.getvalue()


WRITERS = {"png": _png, "svg": _svg, "pdf": _pdf}
