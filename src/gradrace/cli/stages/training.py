"""The stages that train at the settings in params.yaml, and that sweep around them."""

import json
from dataclasses import replace

import numpy as np

from gradrace.cli.common import optimizer_named, optimizer_of, task_of
from gradrace.cli.config import Config, configs
from gradrace.cli.stages.layout import SKIPPED, SWEEPS, Layout, place_of
from gradrace.datasets import restore
from gradrace.errors import InputError
from gradrace.files import write_csv, write_text
from gradrace.optimizers.optimizer import Optimizer
from gradrace.results.store import Results
from gradrace.results.summary import bands, by_setting
from gradrace.runs.grid import Grid
from gradrace.runs.runner import running
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.settings.keys import Training

MOST_SEEDS, FEWEST_SEEDS = 32, 3
FULL_SIZE = 2**14  # elements of X up to which a setting gets the most seeds
ONE_SEED = 2**22  # elements from which one run on the full batch takes seconds
METRICS = {"loss": "loss", "test_accuracy": "accuracy", "updates_to_threshold": "updates"}


def train(config: Config, at: Layout, optimizer: str) -> None:
    task, place = prepared_task(config, at), place_of(optimizer)
    if obstacle := task.obstacle(optimizer_named(config, optimizer)):
        print(f"Skipped: {obstacle}")
        write_text(at.outputs / "train" / place / SKIPPED, obstacle + "\n")
        write_text(at.outputs / "metrics" / f"{place}.json", "{}\n")  # DVC wants every output
        write_text(at.outputs / "plots" / f"{place}.csv", "update,loss\n")
        return
    results = run(plan_training(config, task, optimizer))
    at.store(results, "train", place)
    medians = by_setting(results.runs, ["alpha"]).iloc[0][list(METRICS)].astype(float)
    # Under the optimizer's name, or `dvc exp show` would head each column with the file's path.
    metrics = {optimizer: medians[np.isfinite(medians)].rename(METRICS).to_dict()}
    write_text(at.outputs / "metrics" / f"{place}.json", json.dumps(metrics, indent=2) + "\n")
    curve = bands(results, results.runs, ["optimizer"], "update").rename(columns={"median": "loss"})
    write_csv(at.outputs / "plots" / f"{place}.csv", curve[["update", "loss"]])


def sweeps(config: Config, at: Layout) -> None:
    """For each optimizer, the sweeps over the keys that it tunes. Then that of Adam's noise."""
    task = prepared_task(config, at)
    for optimizer in suitable(config, task):
        place = place_of(optimizer)
        (at.outputs / "sweeps" / place).mkdir(parents=True, exist_ok=True)
        tuned = optimizer_named(config, optimizer).tune
        for key in SWEEPS:
            if key in tuned:
                at.store(run(_plan_sweep(config, task, key, optimizer)), "sweeps", place, key)
    at.store(run(_plan_sweep(config, task, "noise", "adam")), "noise")


def prepared_task(config: Config, at: Layout) -> Task:
    return task_of(config, lambda _: restore(at.processed))


def suitable(config: Config, task: Task) -> list[str]:
    """Those of the pipeline's optimizers that can train this model."""
    listed = {choice: optimizer_named(config, choice) for choice in config.pipeline.optimizers}
    names = [optimizer.name for optimizer in listed.values()]
    if twins := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of pipeline.optimizers are called {twins[0]}. Rename one.")
    obstacles = {choice: task.obstacle(optimizer) for choice, optimizer in listed.items()}
    if all(obstacles.values()):
        raise InputError(f"{obstacles.popitem()[1]} Add another optimizer to pipeline.optimizers.")
    return [name for name, obstacle in obstacles.items() if not obstacle]


def plan_training(config: Config, task: Task, optimizer: str) -> Sweep:
    chosen = config.choosing(optimizer=optimizer) if config.composed.referenced else config
    axes = {key: [value] for key, value in chosen.given_conditions.items()}
    named = optimizer_named(config, optimizer)
    axes |= {"seed": list(_seeds(config, task, named))}
    return Sweep.plan(task, [Grid(named, chosen.training, axes)])


def run(plan: Sweep) -> Results:
    with running(plan.task) as runner:
        return plan.run(runner)


def _plan_sweep(config: Config, task: Task, name: str, optimizer: str) -> Sweep:
    """What the sweep's file sets, on the pipeline's problem."""
    command = config.command.without(Training.declared()).choosing(sweep=name, optimizer=optimizer)
    ours, grids = config.training, []
    for file in configs(command):
        theirs = file.training
        training = replace(ours, steps=theirs.steps, sampling=theirs.sampling, stop=theirs.stop)
        training = replace(training, alpha=None, beta=None, batch_size=None, score_every=None)
        listed = {
            key: [value] for key, value in vars(theirs).items() if key in file.composed.listed
        }
        named = optimizer_of(file)
        axes = {**listed, **file.composed.swept, "seed": _seeds(config, task, named)}
        grids.append(Grid(named, training, axes))
    return Sweep.plan(task, grids)


def _seeds(config: Config, task: Task, optimizer: Optimizer) -> range:
    fitting = np.clip(MOST_SEEDS * FULL_SIZE // task.problem.X.size, FEWEST_SEEDS, MOST_SEEDS)
    if not (optimizer.compiled and task.problem.kernel.is_compiled):
        fitting = FEWEST_SEEDS
    if task.problem.X.size > ONE_SEED:
        fitting = 1
    first = config.training.seed
    return range(first, first + (config.pipeline.seeds or int(fitting)))
