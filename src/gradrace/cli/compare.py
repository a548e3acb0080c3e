"""`gradrace compare`: the fair race, on one data set or on several."""

import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from gradrace.api.comparing import run_race
from gradrace.cli.common import PLACE_KEYS, TASK_KEYS, load_data, out_folder
from gradrace.cli.config import DATA_KEYS, Config, configure
from gradrace.cli.report import redraw
from gradrace.datasets.options import Options
from gradrace.race.race import Race
from gradrace.race.terms import COUNTS, SHARED, TUNED
from gradrace.results.folder import claim
from gradrace.results.store import Results
from gradrace.runs.task import Task
from gradrace.settings.keys import DEFAULTS
from gradrace.views import terminal
from gradrace.views.report import NAME

RACE_KEYS = (*COUNTS, *SHARED)


def main(arguments: list[str]) -> None:
    files = [a for a in arguments if Path(a).is_file() or not ("=" in a or a.startswith("-"))]
    config = configure([argument for argument in arguments if argument not in files])
    misplaced = [key for key in (*TUNED, "steps") if key in config.given]  # `Race` says why
    config.allow(["optimizer", *RACE_KEYS, *TASK_KEYS, *PLACE_KEYS, *misplaced])
    sources = files + config.given.get("data", []) or [config["data"]]
    keys, choices = config.pick([*RACE_KEYS, *misplaced]), config.given.get("optimizer", ["all"])
    tasks = [Task(load_data(config, data), hidden=config["hidden"]) for data in sources]
    plans = [Race.plan(task, choices, keys) for task in tasks]
    out = out_folder(config, "compare")
    if len(plans) == 1:
        _race(plans[0], out, config, _command(sources, config))
    else:
        _races(plans, sources, out, config)
    terminal.show([f"Report: {out / NAME}"])


def _race(plan: Race, out: Path, config: Config, command: str) -> Results:
    terminal.show(terminal.audit(plan.task.describe(plan.shared["l2"])["data"]))
    estimate = f"Roughly {max(1, round(plan.estimate()))} s of training, into {out}"
    terminal.show([plan.terms.describe(), estimate, ""])
    results = run_race(plan, out, config["cluster"], command)
    terminal.show([*terminal.race(results), ""])
    return results


def _races(plans: list[Race], sources: list[str], out: Path, config: Config) -> None:
    """A folder for each race, and one report over all."""
    stems = (re.sub(r"[^\w-]+", "_", Path(plan.task.dataset.name).stem) for plan in plans)
    folders = [f"{i + 1}_{stem[:60]}" for i, stem in enumerate(stems)]
    request: dict[str, Any] = {"kind": "races", "races": [plan.request() for plan in plans]}

    def extends(earlier: dict[str, Any]) -> bool:
        races = earlier.get("races", [])
        return 0 < len(races) <= len(plans) and all(map(Race.extends, plans, races))

    with claim(out, request, extends) as folder:
        races = [
            _race(plan, out / name, config, _command([source], config))
            for plan, name, source in zip(plans, folders, sources, strict=True)
        ]
        if not folder.finished:
            tables = [r.tables["ranking"].assign(data=r.manifest["data"]["name"]) for r in races]
            manifest = {"kind": "races", "request": request, "folders": folders}
            manifest["command"] = _command(sources, config)
            folder.write(Results(manifest, {"rankings": pd.concat(tables, ignore_index=True)}))
        redraw(out)


def _command(sources: list[str], config: Config) -> str:
    """A command for the same race, with what params.yaml added spelled out."""
    usual: dict[str, Any] = DEFAULTS | asdict(Options()) | {"drop": []}
    keys = config.pick([*DATA_KEYS, "hidden", *RACE_KEYS])
    changed = {key: value for key, value in keys.items() if value != usual.get(key)}
    if "optimizer" in config.given:
        changed["optimizer"] = ",".join(config.given["optimizer"])
    words = [f"{key}={value}" for key, value in changed.items()]
    return shlex.join(["gradrace", "compare", *sources, *words])
