"""What is drawn and written for people beside a folder's tables: figures, LaTeX and the page."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from gradrace.errors import InputError
from gradrace.files import write_bytes, write_text
from gradrace.results.store import Results
from gradrace.views import aside, latex
from gradrace.views.figures import pictures, scales, sweeps
from gradrace.views.figures import race as race_figures
from gradrace.views.figures.pictures import EVERY_FORMAT, PAGE, Charts, Picture, Pictures

NAME = "report.html"
SIGNATURE = '<meta name="generator" content="gradrace">'
TEMPLATES = Path(__file__).with_name("templates")
LISTED = 200  # settings of a sweep
OCCASIONAL = [
    *(f"{kind}_{key}" for kind in ("race_tuning", "sensitivity") for key in scales.KEYS),
    *("test_curves", "paths", "race_test", "race_paths"),
]


def write_race(race: Results, folder: Path, is_one_of_several: bool = False) -> Pictures:
    write_ranking(race, folder)
    drawn = draw(race_figures.charts(race), folder)
    write_page(folder / NAME, TEMPLATES / "race.html", drawn, race=race, back=is_one_of_several)
    return drawn


def write_race_page(race: Results, path: Path) -> None:
    """The page alone. It offers no PDFs, which would take a third of its time."""
    require_ours(path)
    drawn = pictures.render_all(race_figures.charts(race), PAGE)
    write_page(path, TEMPLATES / "race.html", drawn, race=race, back=False)


def write_races(races: Mapping[str, Results], command: str, folder: Path) -> None:
    """Each race into the subfolder of its key, and a page over all."""
    names = Counter(race.manifest["data"]["name"] for race in races.values())
    labels, leading = {}, {}
    for key, race in races.items():
        name = race.manifest["data"]["name"]
        labels[key] = name if names[name] == 1 else f"{name} ({key})"
        leading[key] = write_race(race, folder / key, is_one_of_several=True)["race_work"]
    drawn = draw({"race_profile": partial(race_figures.profile, list(races.values()))}, folder)
    values = {"races": races, "labels": labels, "command": command}
    write_page(folder / NAME, TEMPLATES / "races.html", {**drawn, **leading}, **values)


def write_sweep(sweep: Results, folder: Path) -> None:
    drawn = draw(sweeps.charts(sweep), folder)
    _copy_curves(drawn, folder)
    values = {"sweep": sweep, "listed": LISTED, "most_together": sweeps.MOST_TOGETHER}
    write_page(folder / NAME, TEMPLATES / "sweep.html", drawn, **values)


def write_sweep_figures(sweep: Results, folder: Path) -> None:
    """`train` leaves the page to `gradrace report`, and the PDFs, which are half of the drawing."""
    drawn = pictures.render_all(sweeps.charts(sweep), ["png"])
    pictures.save_all(drawn, folder)
    _copy_curves(drawn, folder)


def write_ranking(race: Results, folder: Path) -> None:
    require_ours(folder / NAME)
    require_ours(folder / latex.NAME, latex.SIGNATURE)
    write_text(folder / latex.NAME, latex.ranking(race))


def draw(charts: Charts, folder: Path) -> Pictures:
    """Into the folder's figures/, and ready for its page."""
    require_ours(folder / NAME)
    halves = [dict(list(charts.items())[first::2]) for first in (0, 1)]
    others = aside.start(partial(pictures.render_all, halves[1], EVERY_FORMAT))
    drawn = {**pictures.render_all(halves[0], EVERY_FORMAT), **others()}
    return save({stem: drawn[stem] for stem in charts}, folder)


def save(drawn: Pictures, folder: Path) -> Pictures:
    for stem in OCCASIONAL:
        pictures.remove(stem, folder)
    pictures.save_all(drawn, folder)
    return drawn


def write_page(path: Path, template: Path, drawn: Pictures, **values: object) -> None:
    from gradrace.views.figures.inline import cut  # a single run writes no page, and is brief
    from gradrace.views.pages import render

    write_text(path, render(template, pictures=drawn, cut=cut, **values))


def require_ours(path: Path, signature: str = SIGNATURE) -> None:
    if path.exists() and not (path.is_file() and signature.encode() in path.read_bytes()):
        raise InputError(f"{path} exists and is not a gradrace report. Move it, or name another.")


def _copy_curves(drawn: Pictures, folder: Path) -> None:
    if isinstance(curves := drawn["curves"], Picture):
        write_bytes(folder / "curves.png", curves.files["png"])
