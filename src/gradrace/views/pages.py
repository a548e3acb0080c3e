"""Pages from templates. Each is one file that needs no other, no network and no script."""

import base64
import functools
from pathlib import Path

import jinja2

from gradrace.datasets.phrases import counted
from gradrace.files import without_formulas
from gradrace.results.summary import has_data, racers
from gradrace.views import latex, method, openings, tables, text

TEMPLATES = Path(__file__).with_name("templates")


def render(template: Path, **values: object) -> str:
    """The template may extend or import those of this package."""
    return _environment(template.parent).get_template(template.name).render(values)


def table_html(table: tables.Table, lines: list[str]) -> str:
    """For a notebook, which has its own styles."""
    return render(TEMPLATES / "notebook.html", table=table, lines=lines)


@functools.cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        latex=latex, method=method, openings=openings, racers=racers, tables=tables, text=text
    )
    environment.globals.update(counted=counted, has_data=has_data)
    environment.filters.update(base64=_base64, csv=_csv)
    return environment


def _base64(content: str | bytes) -> str:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    return base64.b64encode(data).decode()


def _csv(table: tables.Table) -> str:
    return without_formulas(table.source).to_csv(index=False, lineterminator="\n")
