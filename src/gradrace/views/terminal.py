"""What the commands print."""

import io
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from gradrace.results.manifest import Data
from gradrace.results.store import Results
from gradrace.results.summary import ADVICE, has_data
from gradrace.units import significant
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
        return [*_one_run(results), *notes]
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


def _one_run(results: Results) -> list[str]:
    run = results.runs.iloc[0].dropna()
    named = ("alpha", "beta", "batch_size", "seed") if has_data(results) else ("alpha", "beta")
    shown = {key: run[key] for key in named if key in run}
    lines = [
        f"{run.optimizer} ({text.settings(shown)}): {run.status} after {run.updates:,} updates",
        f"  Loss {run.get('loss', float('nan')):.6g}",
    ]
    if "test_loss" in run:
        lines.append(f"  Test loss {run.test_loss:.6g}")
    if "test_accuracy" in run:
        lines.append(f"  Test accuracy {run.test_accuracy:.1%}")
    if run.reached:
        when = f"{run.updates_to_threshold:,} updates ({significant(run.work_to_threshold)} work)"
        rose = ", but ended above it" if run.loss > run.threshold else ""
        return [*lines, f"  Threshold {run.threshold:.6g} reached after {when}{rose}"]
    why = "" if results.manifest["notes"] else f": {run.reason}. To try: {ADVICE[run.reason]}"
    return [*lines, f"  Threshold {run.threshold:.6g} not reached{why}"]


def _table(table: tables.Table) -> str:
    grid = rich.table.Table(*table.columns, box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in table.rows:
        grid.add_row(*(Text(text.printable(cell.shown)) for cell in row))
    page = io.StringIO()
    Console(file=page, width=200, force_jupyter=False, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
