"""The stages that train, and those that time. Times are kept apart, since they never repeat."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from gradrace.cli.common import find_optimizers, optimizer_of, task_of
from gradrace.cli.config import Config, configs, experiment
from gradrace.cli.stages.layout import POSTS, SWEEPS, Layout
from gradrace.datasets import restore
from gradrace.errors import unknown
from gradrace.files import write_csv, write_text
from gradrace.posts import experiments
from gradrace.race.pace import clock
from gradrace.race.race import Race
from gradrace.results.store import Results, read
from gradrace.results.summary import bands, by_setting
from gradrace.runs.clock import time_to_threshold
from gradrace.runs.grid import Grid
from gradrace.runs.runner import running
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.settings.keys import Training

MOST_SEEDS, FEWEST_SEEDS = 32, 3
FULL_SIZE = 2**14  # elements of X up to which a setting gets the most seeds


def train(config: Config, at: Layout, optimizer: str) -> None:
    results = _run(plan_training(config, _task(config, at), optimizer))
    results.write(at.outputs / "train" / optimizer)
    names = ["loss", "test_loss", "test_accuracy", "reached", "updates_to_threshold"]
    medians = by_setting(results.runs, ["alpha"]).iloc[0][["alpha", *names]].astype(float)
    metrics = medians[np.isfinite(medians)].to_dict()
    write_text(at.outputs / "metrics" / f"{optimizer}.json", json.dumps(metrics, indent=2) + "\n")
    curve = bands(results, results.runs, ["optimizer"], "update").rename(columns={"median": "loss"})
    write_csv(at.outputs / "plots" / f"{optimizer}.csv", curve[["update", "loss"]])


def post(_: Config, at: Layout, name: str) -> None:
    for study, plan in experiments.plan(experiment(name), at.raw).items():
        results, data = _run(plan), plan.task.dataset
        if data.name == "blobs":  # the figure shows the points themselves
            points = {"x1": data.X[:, 0], "x2": data.X[:, 1], "label": data.y}
            results.tables["points"] = pd.DataFrame(points)
        results.write(at.outputs / "posts" / name / study)


def sweep(config: Config, at: Layout, optimizer: str) -> None:
    """Each sweep over a key that this optimizer tunes."""
    folder, task = at.outputs / "sweeps" / optimizer, _task(config, at)
    folder.mkdir(parents=True, exist_ok=True)
    tuned = optimizer_of(config.choosing(optimizer=optimizer)).tune
    for key in SWEEPS:
        if key in tuned:
            _run(_plan_sweep(config, task, key, optimizer)).write(folder / key)


def noise(config: Config, at: Layout) -> None:
    _run(_plan_sweep(config, _task(config, at), "noise", "adam")).write(at.outputs / "noise")


def race(config: Config, at: Layout) -> None:
    plan = _plan_race(config, _task(config, at))
    print(plan.terms.describe())
    with running(plan.task) as runner:
        plan.run(runner).write(at.outputs / "race")


def time_posts(_: Config, at: Layout) -> None:
    plans, folder = experiments.plan(experiment(POSTS[0]), at.raw), at.outputs / "posts" / POSTS[0]
    studies = [(plans[name], read(folder / name)) for name in ("timed_adam", "timed_newton")]
    _write_times(at, "posts", {"bars": time_to_threshold(studies)})


def time_runs(config: Config, at: Layout) -> None:
    task = _task(config, at)
    studies = [
        (plan_training(config, task, name), read(at.outputs / "train" / name))
        for name in config.pipeline.optimizers
    ]
    paces = clock(_plan_race(config, task), read(at.outputs / "race"))
    _write_times(at, "runs", {"bars": time_to_threshold(studies), "clock": paces})


def plan_training(config: Config, task: Task, optimizer: str) -> Sweep:
    available = config.command.available("optimizer")
    if optimizer not in available:  # DVC would not see an edit to any other file
        raise unknown("optimizer for the pipeline", optimizer, available)
    chosen = config.choosing(optimizer=optimizer)
    seeds = {"seed": _seeds(config, task)}
    return Sweep.plan(task, [Grid(optimizer_of(chosen), chosen.training, seeds)])


def _plan_sweep(config: Config, task: Task, name: str, optimizer: str) -> Sweep:
    """What the sweep's file sets, on the pipeline's problem."""
    command = config.command.without(Training.declared()).choosing(sweep=name, optimizer=optimizer)
    ours, grids = config.training, []
    for file in configs(command):
        theirs = file.training
        training = replace(ours, steps=theirs.steps, sampling=theirs.sampling, stop=theirs.stop)
        training = replace(training, alpha=None, beta=None, batch_size=None, score_every=None)
        axes = {**file.composed.swept, "seed": _seeds(config, task)}
        grids.append(Grid(optimizer_of(file), training, axes))
    return Sweep.plan(task, grids)


def _plan_race(config: Config, task: Task) -> Race:
    return Race.plan(task, ["all"], config.racing, find_optimizers(config))


def _task(config: Config, at: Layout) -> Task:
    return task_of(config, restore(at.processed))


def _seeds(config: Config, task: Task) -> range:
    fitting = np.clip(MOST_SEEDS * FULL_SIZE // task.problem.X.size, FEWEST_SEEDS, MOST_SEEDS)
    first = config.training.seed
    return range(first, first + (config.pipeline.seeds or int(fitting)))


def _run(plan: Sweep) -> Results:
    with running(plan.task) as runner:
        return plan.run(runner)


def _write_times(at: Layout, name: str, tables: dict[str, pd.DataFrame]) -> None:
    Results({"kind": "times", "request": {}}, tables).write(at.outputs / "times" / name)
