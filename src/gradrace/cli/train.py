"""`gradrace train`: one run or, with -m, a sweep."""

from copy import deepcopy
from dataclasses import replace

from gradrace.api.sweeping import run_sweep
from gradrace.cli.arguments import parse
from gradrace.cli.common import grid_of, model_used, out_folder, settings_of, task_keys, task_of
from gradrace.cli.config import Config, as_yaml, configs, not_swept, varying
from gradrace.errors import InputError
from gradrace.optimizers.catalog import resolve_all
from gradrace.runs.grid import Grid
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.settings.keys import Groups, Place, Training
from gradrace.views import terminal


def main(arguments: list[str]) -> None:
    command = parse(arguments)
    choices = configs(command)
    config, grids = choices[0], _grids(choices)
    fixed = [*task_keys(config), *Place.declared()]
    settings = settings_of(grid.optimizer for grid in grids)
    for choice in choices:
        choice.allow([*Groups.declared(), *Training.declared(), *fixed], settings)
    for key in varying(choices):
        if not command.multirun:
            raise InputError(f"{key} has several values. Add -m to sweep them.")
        if key in fixed:
            raise not_swept(key)
    task = task_of(config)
    plan = Sweep.plan(task, grids, drawn=True)
    if command.show:
        shown = (_shown(task, *pair) for pair in zip(choices, grids, strict=True))
        print("---\n".join(shown), end="")
        return
    out = out_folder(config, "train" if len(plan) == 1 else "sweep")
    terminal.show(terminal.audit(plan.describe()["data"]))
    if len(plan) > 1:
        terminal.show([f"Running {len(plan):,} runs into {out}"])
    terminal.show([*terminal.sweep(run_sweep(plan, out, config.place.cluster)), f"Results: {out}"])


def _grids(choices: list[Config]) -> list[Grid]:
    """Two files whose rules share a name are told apart."""
    grids, files = list(map(grid_of, choices)), [c.composed.groups.optimizer for c in choices]
    optimizers = {file: grid.optimizer for file, grid in zip(files, grids, strict=True)}
    names = dict(zip(optimizers, (o.name for o in resolve_all(optimizers.values())), strict=True))
    return [
        replace(grid, optimizer=replace(grid.optimizer, name=names[file]))
        for file, grid in zip(files, grids, strict=True)
    ]


def _shown(task: Task, config: Config, grid: Grid) -> str:
    own = {key: grid.axes[key] for key in grid.axes if key in grid.defaults}
    (settings,) = Sweep.plan(task, [replace(grid, axes=own)]).settings().values()
    lists = {key: values for key, values in settings.items() if isinstance(values, list)}
    used = {key: values if len(values) > 1 else values[0] for key, values in lists.items()}
    node = config.composed.values["optimizer"] | {key: used[key] for key in grid.optimizer.defaults}
    top = {key: value for key, value in used.items() if key in config.composed.values}
    return as_yaml(config, top | {"model": model_used(task), "optimizer": deepcopy(node)})
