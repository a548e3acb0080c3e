"""`gradrace report`: the report again, from stored results."""

from pathlib import Path

from gradrace.cli.stages.drawing import draw
from gradrace.errors import InputError
from gradrace.files import write_text
from gradrace.results.store import read
from gradrace.views import report, terminal


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise InputError("Name one result folder: gradrace report DIR")
    folder = Path(arguments[0]).expanduser()
    redraw(folder)
    terminal.show([f"Report: {folder / report.NAME}"])


def redraw(folder: Path) -> None:
    results = read(folder)
    report.require_replaceable(folder / report.NAME)
    match results.manifest:
        case {"kind": "pipeline", "optimizers": optimizers, "command": command}:
            draw(folder, list(optimizers), command)
            return
        case {"kind": "races", "folders": names, "command": command}:
            page = report.races_page({name: read(folder / name) for name in names}, command)
        case {"kind": "race", "verdict": _}:
            page = report.race_page(results)
        case {"kind": "sweep"}:
            page = report.sweep_page(results)
        case _:
            raise InputError(f"{folder} is one stage's part. Name the pipeline's whole folder.")
    write_text(folder / report.NAME, page)
