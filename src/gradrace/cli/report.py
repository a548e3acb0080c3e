"""`gradrace report`: the figures and the report again, from stored results."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gradrace.cli.stages import drawing
from gradrace.errors import InputError, unknown
from gradrace.race.selection import select
from gradrace.results.folder import fresh, occupy
from gradrace.results.store import MANIFEST, Results, read, read_manifest
from gradrace.settings.field import FILES
from gradrace.views import report, terminal

KEYS = ("optimizer", "out")
NAME = re.compile(r'"([^"]+)"|([^,\s][^,]*)')  # one with a comma stands in double quotes


def main(arguments: list[str]) -> None:
    folders = [word for word in arguments if "=" not in word or Path(word).is_dir()]
    keys = dict(word.split("=", 1) for word in arguments if word not in folders)
    for key, value in keys.items():
        if key not in KEYS:
            raise unknown("key for a report", key, KEYS)
        if not value.strip("[], "):
            raise InputError(f"{key} has no value.")
    if len(folders) != 1:
        raise InputError("Name one result folder: gradrace report DIR [optimizer=a,b] [out=OTHER]")
    folder = Path(folders[0]).expanduser()
    listed = NAME.findall(keys.get("optimizer", "").removeprefix("[").removesuffix("]"))
    names = _stored_names([quoted or bare.strip() for quoted, bare in listed], folder)
    with _place(folder, keys.get("out"), is_whole=not names) as out:
        redraw(folder, out, names)
    terminal.show([f"Report: {out / report.NAME}"])


def redraw(folder: Path, out: Path, names: Sequence[str] = ()) -> None:
    """Of the named optimizers, or of all."""
    results = read(folder)
    match results.manifest:
        case {"kind": "pipeline", "command": command} if names:
            report.write_race(_chosen(drawing.read_race(folder, command), names), out)
        case {"kind": "pipeline", "optimizers": optimizers, "command": command}:
            drawing.draw(folder, list(optimizers), command, out)
        case {"kind": "races", "folders": parts, "command": command}:
            races = {part: _chosen(read(folder / part), names) for part in parts}
            report.write_races(races, command, out)
        case {"kind": "race", "verdict": _}:
            is_part = out == folder and _is_one_of_several(folder)
            report.write_race(_chosen(results, names), out, is_one_of_several=is_part)
        case {"kind": "sweep"}:
            report.write_sweep(results.only(names) if names else results, out)
        case _:
            raise InputError(f"{folder} is one stage's part. Name the pipeline's whole folder.")


def _chosen(race: Results, names: Sequence[str]) -> Results:
    return select(race, names) if names else race


def _stored_names(typed: list[str], folder: Path) -> list[str]:
    """As in `compare`, an optimizer also goes by its file, or by that file's stem."""
    manifest = read_manifest(folder)
    if manifest["kind"] in ("races", "pipeline"):  # each race must have them all
        first, *_ = (_stored_names(typed, folder / p) for p in manifest.get("folders", ["race"]))
        return first
    stored = manifest.get("optimizers") or manifest.get("settings", {})
    known, names = manifest.get("stems", {}) | {name: name for name in stored}, []
    for word in typed:
        key = Path(word).stem if word.endswith(FILES) and word not in known else word
        if key not in known:
            raise unknown("optimizer for this report", word, stored)
        names.append(known[key])
    return list(dict.fromkeys(names))


@contextlib.contextmanager
def _place(folder: Path, given: str | None, is_whole: bool) -> Iterator[Path]:
    """A report of a chosen few never replaces that of all, nor does any replace another's."""
    out = None if given is None else Path(given).expanduser()
    if is_whole and (out is None or out.resolve() == folder.resolve()):
        yield folder
        return
    out = out or fresh("report")
    if (out / MANIFEST).exists():
        raise InputError(f"out={out} holds results, with a report of their own. Name a new folder.")
    with occupy(out):
        yield out


def _is_one_of_several(folder: Path) -> bool:
    try:
        return folder.resolve().name in read_manifest(folder.resolve().parent).get("folders", [])
    except InputError:
        return False
