"""From a config to the data, the task, the optimizer and the folder that it names."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from gradrace.cli.arguments import Override
from gradrace.cli.config import Config
from gradrace.datasets import Dataset, load
from gradrace.errors import InputError
from gradrace.models.catalog import resolve as resolve_model
from gradrace.models.catalog import setting_names
from gradrace.models.model import Model
from gradrace.optimizers.catalog import from_config, resolve
from gradrace.optimizers.optimizer import Optimizer
from gradrace.paths import CONF, ROOT
from gradrace.results.folder import RUNS, fresh
from gradrace.runs.grid import Grid
from gradrace.runs.task import Task
from gradrace.settings.keys import Source, Table

# DVC empties these without asking.
OWNED = [ROOT / "data" / name for name in ("raw", "processed", "sources")] + [
    ROOT / "outputs" / name
    for name in ("train", "sweeps", "noise", "posts", "race", "times", "figures")
]


def model_keys(config: Config) -> list[str]:
    return [*setting_names(), *(config.composed.values.get("model") or {})]


def task_keys(config: Config) -> list[str]:
    return [*Source.declared(), *Table.declared(), "model", *model_keys(config)]


def model_of(config: Config) -> Model | None:
    node = config.composed.values.get("model")
    return None if node is None else resolve_model(node)


def takes_data(config: Config, model: Model | None) -> bool:
    """If not, none may be named. A model that is typed sets aside the data in params.yaml."""
    if model is None or model.takes_data:
        return True
    typed = {each.name for each in config.command.overrides.values()}
    named = [key for key in (*Source.declared(), *Table.declared()) if key in typed]
    if config.data != Source.data and "model" not in typed:
        named.append(f"data: {config.data}")
    if named := [*config.command.files, *named]:
        raise model.refusal_of(named[0])
    return False


def load_data(config: Config, data: str | None = None) -> Dataset:
    return load(data or config.data, **asdict(config.table))


def tasks_of(config: Config, datasets: Callable[[], Sequence[Dataset]]) -> list[Task]:
    """One for each data set. Those are not even loaded for a model that takes none."""
    model = model_of(config)
    settings = {key: value for key, value in config.further.items() if key in model_keys(config)}
    init = None if "init" in config.composed.swept else config.training.init
    chosen = datasets() if takes_data(config, model) else [None]
    return [Task(dataset, model, init, **settings) for dataset in chosen]


def task_of(config: Config, data: Callable[[Config], Dataset] = load_data) -> Task:
    return tasks_of(config, lambda: [data(config)])[0]


def model_used(task: Task) -> dict[str, object]:
    """As a file in conf/model/ would have it."""
    return task.model.source | task.identity["model"]["settings"]


def settings_of(optimizers: Iterable[Optimizer]) -> list[str]:
    return [key for optimizer in optimizers for key in optimizer.defaults]


def optimizer_of(config: Config) -> Optimizer:
    """The composed `optimizer`, with any of its further keys that stand at the top."""
    node, own = config.composed.values["optimizer"], config.composed.own
    if own:
        composed = replace(own, tune={}).changed(node)  # mostly the file's own values
        return _with_further(config, replace(composed, given=own.given))
    folder = (config.command.config_dir or CONF) / "optimizer"
    return _with_further(config, from_config(config.composed.groups.optimizer, node, folder))


def optimizer_named(config: Config, name: str) -> Optimizer:
    """As if it had been chosen. Composing takes 0.1 s, so it is skipped where it adds nothing."""
    command, file = config.command, CONF / "optimizer" / f"{name}.yaml"
    uses_hydra = file.is_file() and re.search(rb"\$\{|defaults:", file.read_bytes())
    changes_it = any(key.startswith("optimizer.") for key in command.overrides)
    if uses_hydra or changes_it or command.config_dir or config.composed.referenced:
        return optimizer_of(config.choosing(optimizer=name))
    return _with_further(config, resolve(name))


def _with_further(config: Config, optimizer: Optimizer) -> Optimizer:
    return optimizer.changed({k: v for k, v in config.further.items() if optimizer.has(k)})


def find_optimizers(config: Config) -> Callable[[object], list[Optimizer]]:
    """For a race: what a name, a file, `default` or `all` stands for."""

    def find(choice: object) -> list[Optimizer]:
        names = config.command.options(Override("optimizer", str(choice)))
        return [optimizer_named(config, name) for name in names]

    return find


def grid_of(config: Config) -> Grid:
    """A further key that is only another optimizer's is kept, for the note that it is ignored."""
    optimizer, composed = optimizer_of(config), config.composed
    used = (*optimizer.defaults, *model_keys(config), *composed.referenced)
    idle = {key: [value] for key, value in config.further.items() if key not in used}
    given = {key: [value] for key, value in config.given_conditions.items()}
    return Grid(optimizer, config.training, {**idle, **given, **composed.swept})


def out_folder(config: Config, label: str) -> Path:
    if config.place.out is None:
        return fresh(label)
    out = Path(config.place.out).expanduser()
    if any(map(out.resolve().is_relative_to, OWNED)):
        raise InputError(f"out={out} belongs to the pipeline. Name a folder in {RUNS}.")
    return out
