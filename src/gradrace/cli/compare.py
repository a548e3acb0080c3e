"""`gradrace compare`: the fair race, on one data set or on several."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from gradrace.api.comparing import run_race
from gradrace.cli.arguments import Command, Override, parse
from gradrace.cli.common import (
    find_optimizers,
    load_data,
    model_used,
    out_folder,
    task_keys,
    tasks_of,
)
from gradrace.cli.config import Config, as_yaml, single
from gradrace.cli.report import redraw
from gradrace.datasets import Dataset
from gradrace.race.field import Field
from gradrace.race.race import Race
from gradrace.results.folder import claim
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import DECIDING, Results
from gradrace.settings.keys import FURTHER, Place, Racing, Training
from gradrace.views import terminal
from gradrace.views.report import NAME


def main(arguments: list[str]) -> None:
    command = parse(arguments, takes_files=True)
    plain = map(_for_all_racers, command.without(["optimizer"]).overrides.values())
    config = single(replace(command, overrides={each.key: each for each in plain}))
    field = _pinned(Field.of(_choices(command), find_optimizers(config)), config)
    has_data = "data" in command.overrides
    sources = [*command.files, *([config.data] if has_data else [])] or [config.data]
    tasks = tasks_of(config, lambda: _told_apart([load_data(config, s) for s in sources], sources))
    plans = [Race.plan(task, field, config.racing) for task in tasks]
    if command.show:
        shown = (_shown(config, *pair) for pair in zip(plans, sources, strict=True))
        print("---\n".join(shown), end="")
        return
    out = out_folder(config, "compare")
    if len(plans) == 1:
        plan = plans[0].continuing(out, config.racing)
        named = sources if plan.task.model.takes_data else []
        _race(plan, out, config, _repeat(command, config, named, plan.kept_terms))
    else:
        _races(plans, sources, out, config, command)
    terminal.show([f"Report: {out / NAME}"])


def _for_all_racers(override: Override) -> Override:
    """`optimizer.tune.alpha` is `tune.alpha`, and to remove a range is to set it to null."""
    key = override.key.removeprefix("optimizer.")
    if "tune" in key.split("."):
        return Override(key, "null" if override.prefix == "~" else override.text)
    return replace(override, key=key)


def _pinned(field: Field, config: Config) -> Field:
    """In params.yaml, alpha, beta and batch_size are for training alone. Only typed ones pin."""
    typed, referenced = config.command.overrides, config.composed.referenced
    ours = [*Racing.declared(), *task_keys(config), *Place.declared()]
    settings = [*field.settings, *FURTHER, *(k for k in Training.declared() if k not in ours)]
    dotted = [key for key in typed if key.partition(".")[0] in ("tune", *field.names)]
    config.allow([*ours, "tune", *field.names, *dotted], settings)
    keys = [key for key in typed if key in settings]
    keys += [key for key in config.further if key not in (*ours, *referenced)]
    pins = {key: config.composed.values.get(key) for key in keys}
    return field.pinned(pins | config.given_conditions)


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
    plans = [
        plan.continuing(out / name, config.racing)
        for plan, name in zip(plans, folders, strict=True)
    ]
    request: Request = {"kind": "races", "races": [plan.request() for plan in plans]}

    repeats = [
        _repeat(command, config, [source], plan.kept_terms)
        for plan, source in zip(plans, sources, strict=True)
    ]

    def extends(earlier: Request) -> bool:
        races = earlier.get("races", [])
        return 0 < len(races) <= len(plans) and all(map(Race.extends, plans, races))

    with claim(out, request, extends) as folder:
        races = [
            _race(plan, out / name, config, repeat, draw=False)
            for plan, name, repeat in zip(plans, folders, repeats, strict=True)
        ]
        if not folder.finished:
            tables = [r.tables["ranking"].assign(data=r.manifest["data"]["name"]) for r in races]
            manifest: Manifest = {"kind": "races", "request": request, "folders": folders}
            apart = any(plan.kept_terms for plan in plans)  # each race's terms are its own
            together = _repeat(command, config, sources, {})
            manifest["command"] = " && ".join(repeats) if apart else together
            folder.write(Results(manifest, {"rankings": pd.concat(tables, ignore_index=True)}))
        redraw(out, out)


def _repeat(
    command: Command, config: Config, sources: list[str], terms: Mapping[str, object]
) -> str:
    """A command for the same race, with what params.yaml or a stored race added spelled out."""
    further = sorted(config.further.keys() - config.composed.referenced)
    keys = (*config.table.changes(), *config.racing.changes(), *further)
    stored = {key: config.composed.values[key] for key in keys} | config.composed.groups.changes()
    typed = {"optimizer", *(each.name.partition(".")[0] for each in command.overrides.values())}
    words = [f"{key}={value}" for key, value in {**stored, **terms}.items() if key not in typed]
    kept = command.without(["data", *Place.declared()])
    return shlex.join(["gradrace", "compare", *sources, *kept.words(), *words])
