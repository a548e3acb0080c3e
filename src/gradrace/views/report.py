"""The report: one page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gradrace.errors import InputError
from gradrace.results.store import Results
from gradrace.results.summary import varying
from gradrace.views import text
from gradrace.views.figures import race as race_figures
from gradrace.views.figures import sweeps as sweep_figures
from gradrace.views.figures.plot import Plot

NAME = "report.html"
SIGNATURE = b'<meta name="generator" content="gradrace">'
LISTED = 200  # settings of a sweep

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.globals |= {"text": text, "zip": zip}
_templates.filters["base64"] = lambda data: base64.b64encode(data).decode()


def race_page(race: Results) -> str:
    return _render("race.html", race=race, plots=race_figures.all_plots(race))


def race_summary(race: Results) -> str:
    """The verdict and the ranking alone, for a notebook."""
    return _render("summary.html", race=race)


def pipeline_page(
    race: Results, sections: Mapping[str, Mapping[str, Plot]], claims: pd.DataFrame
) -> str:
    others = {heading: plots for heading, plots in sections.items() if heading != "race"}
    table = {heading.capitalize(): text.cells(claims[heading], str) for heading in claims.columns}
    return _render("pipeline.html", race=race, plots=sections["race"], others=others, claims=table)


def races_page(races: Mapping[str, Results], command: str) -> str:
    profile = race_figures.profile(list(races.values()))
    bars = {name: race_figures.arrival_bars(race) for name, race in races.items()}
    return _render("races.html", races=races, profile=profile, bars=bars, command=command)


def sweep_page(sweep: Results) -> str:
    keys = [key for key in varying(sweep) if key in sweep_figures.AXIS]
    plots: Sequence[Plot] = [sweep_figures.sensitivity([sweep], key) for key in keys]
    table = text.best_settings(sweep, LISTED)
    return _render(
        "sweep.html", sweep=sweep, best=table, plots=[sweep_figures.curves(sweep), *plots]
    )


def claims_page(claims: pd.DataFrame) -> str:
    return _render("claims.md", claims=claims)


def require_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() and SIGNATURE in path.read_bytes()):
        raise InputError(f"{path} exists and is not a gradrace report. Move it, or name another.")


def _render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
