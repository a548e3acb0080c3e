"""What the commands print."""

import io
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from gradrace.results.manifest import Data
from gradrace.results.store import Results
from gradrace.views import tables, text

Block = str | tables.Table
SHOWN = 10  # settings of a sweep


def show(blocks: Iterable[Block]) -> None:
    print(as_text(blocks), flush=True)


def as_text(blocks: Iterable[Block]) -> str:
    return "\n".join(text.printable(b) if isinstance(b, str) else _table(b) for b in blocks)


def audit(data: Data) -> list[Block]:
    lines = data["audit"]["lines"]
    heading = f"Data: {data['name']}" if data["columns"] else "No data"
    return [heading, *(f"  {line}" for line in lines), ""]


def sweep(results: Results) -> list[Block]:
    runs, notes = results.runs, results.manifest["notes"]
    if len(runs) == 1:
        return [*text.one_run(results), *notes]
    diverged = (runs.status == "diverged").sum()
    return [
        f"{len(runs):,} runs: {runs.reached.sum():,} reached the threshold, {diverged:,} diverged.",
        "The cheapest settings, by their medians over seeds (one work is one full gradient):",
        tables.settings(results, SHOWN),
        *notes,
    ]


def race(results: Results) -> list[Block]:
    manifest = results.manifest
    return [
        *manifest["notes"],
        *(f"Left out: {reason}" for reason in manifest.get("left_out", {}).values()),
        f"To fall below a loss of {manifest['settings']['threshold']:.6g} and stay there "
        "(medians; one work is one full gradient):",
        tables.ranking(results),
        *text.advice(results),
        "",
        *manifest["verdict"].values(),
    ]


def _table(table: tables.Table) -> str:
    grid = rich.table.Table(*table.columns, box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in table.rows:
        grid.add_row(*(Text(text.printable(cell.shown)) for cell in row))
    page = io.StringIO()
    Console(file=page, width=200, force_jupyter=False, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
