"""`gradrace compare`: the fair race, on one data set or on several."""

import os
import re
import shlex
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from gradrace.api.comparing import run_race
from gradrace.cli.arguments import Command, parse
from gradrace.cli.common import (
    find_optimizers,
    load_data,
    model_used,
    out_folder,
    settings_of,
    task_keys,
    tasks_of,
)
from gradrace.cli.config import Config, as_yaml, single
from gradrace.cli.report import redraw
from gradrace.datasets import Dataset
from gradrace.race.race import Race
from gradrace.race.terms import refuse_tuned
from gradrace.results.folder import claim
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import DECIDING, Results
from gradrace.settings.keys import Place, Racing, Tunable
from gradrace.views import terminal
from gradrace.views.report import NAME


def main(arguments: list[str]) -> None:
    command = parse(arguments, takes_files=True)
    given = [override.name for override in command.overrides.values()]
    refuse_tuned(given, Tunable.declared())
    config, choices = single(command.without(["optimizer"])), _choices(command)
    find = find_optimizers(config)
    racers = [racer for choice in choices for racer in find(choice)]
    refuse_tuned(given, [key for racer in racers for key in racer.tune])
    keys = ["optimizer", *Racing.declared(), *task_keys(config), *Place.declared()]
    config.allow(keys, settings_of(racers))
    sources = [*command.files, *([config.data] if "data" in given else [])] or [config.data]
    tasks = tasks_of(config, lambda: _told_apart([load_data(config, s) for s in sources], sources))
    plans = [Race.plan(task, choices, config.racing, find) for task in tasks]
    if command.show:
        shown = (_shown(config, *pair) for pair in zip(plans, sources, strict=True))
        print("---\n".join(shown), end="")
        return
    out = out_folder(config, "compare")
    if len(plans) == 1:
        named = sources if tasks[0].model.takes_data else []
        _race(plans[0], out, config, _repeat(command, config, named))
    else:
        _races(plans, sources, out, config, command)
    terminal.show([f"Report: {out / NAME}"])


def _told_apart(datasets: list[Dataset], sources: list[str]) -> list[Dataset]:
    """Files of the same name are called by their paths from the folder that they share."""
    named = []
    for dataset, source in zip(datasets, sources, strict=True):
        twins = {
            Path(other).expanduser().resolve()
            for each, other in zip(datasets, sources, strict=True)
            if each.name == dataset.name
        }
        if len(twins) > 1:
            path = Path(source).expanduser().resolve().relative_to(os.path.commonpath(twins))
            dataset = replace(dataset, name=path.as_posix())
        named.append(dataset)
    return named


def _choices(command: Command) -> list[str]:
    if "optimizer" not in command.chosen:
        return ["default"]
    return command.overrides["optimizer"].names(command.available("optimizer"))


def _shown(config: Config, plan: Race, source: str) -> str:
    used = asdict(plan.terms) | {"threshold": plan.targets()[0][DECIDING]}
    racers = {racer.name: racer.config for racer in plan.racers}
    terms = {key: value for key, value in used.items() if key in Racing.declared()}
    return as_yaml(
        config, terms | {"data": source, "model": model_used(plan.task), "optimizer": racers}
    )


def _race(plan: Race, out: Path, config: Config, command: str, draw: bool = True) -> Results:
    terminal.show(terminal.audit(plan.task.describe(plan.conditions.l2)["data"]))
    estimate = f"Roughly {max(1, round(plan.estimate()))} s of training, into {out}"
    terminal.show([plan.terms.describe(), estimate, ""])
    results = run_race(plan, out, config.place.cluster, command, draw)
    terminal.show([*terminal.race(results), ""])
    return results


def _races(
    plans: list[Race], sources: list[str], out: Path, config: Config, command: Command
) -> None:
    """A folder for each race, and one report over all."""
    stems = (re.sub(r"[^\w-]+", "_", Path(plan.task.dataset.name).stem) for plan in plans)
    folders = [f"{i + 1}_{stem[:60]}" for i, stem in enumerate(stems)]
    request: Request = {"kind": "races", "races": [plan.request() for plan in plans]}

    def extends(earlier: Request) -> bool:
        races = earlier.get("races", [])
        return 0 < len(races) <= len(plans) and all(map(Race.extends, plans, races))

    with claim(out, request, extends) as folder:
        races = [
            _race(plan, out / name, config, _repeat(command, config, [source]), draw=False)
            for plan, name, source in zip(plans, folders, sources, strict=True)
        ]
        if not folder.finished:
            tables = [r.tables["ranking"].assign(data=r.manifest["data"]["name"]) for r in races]
            manifest: Manifest = {"kind": "races", "request": request, "folders": folders}
            manifest["command"] = _repeat(command, config, sources)
            folder.write(Results(manifest, {"rankings": pd.concat(tables, ignore_index=True)}))
        redraw(out, out)


def _repeat(command: Command, config: Config, sources: list[str]) -> str:
    """A command for the same race, with what params.yaml added spelled out."""
    further = sorted(config.further.keys() - config.composed.referenced)
    keys = (*config.table.changes(), *config.racing.changes(), *further)
    stored = {key: config.composed.values[key] for key in keys} | config.composed.groups.changes()
    typed = {"optimizer", *(override.name for override in command.overrides.values())}
    words = [f"{key}={value}" for key, value in stored.items() if key not in typed]
    kept = command.without(["data", *Place.declared()])
    return shlex.join(["gradrace", "compare", *sources, *kept.words(), *words])
