"""The stages that train, and those that time. Times are kept apart, since they never repeat."""

import json

import numpy as np
import pandas as pd

from gradrace.cli.config import Config, configure, experiment
from gradrace.cli.stages.layout import POSTS, SWEEPS, Layout
from gradrace.datasets import restore
from gradrace.errors import unknown
from gradrace.files import write_csv, write_text
from gradrace.optimizers.optimizer import built_in, resolve, resolve_all
from gradrace.posts import experiments
from gradrace.race.pace import clock
from gradrace.race.race import Race
from gradrace.race.terms import COUNTS, SHARED
from gradrace.results.store import Results, read
from gradrace.results.summary import bands, by_setting
from gradrace.runs.clock import time_to_threshold
from gradrace.runs.runner import running
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.settings.keys import RUN_KEYS, check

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
    for key in SWEEPS:
        if key in resolve(optimizer).tune:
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
        for name in config["pipeline.optimizers"]
    ]
    paces = clock(_plan_race(config, task), read(at.outputs / "race"))
    _write_times(at, "runs", {"bars": time_to_threshold(studies), "clock": paces})


def plan_training(config: Config, task: Task, optimizer: str) -> Sweep:
    if optimizer not in built_in():  # DVC would not see an edit to any other file
        raise unknown("optimizer for the pipeline", optimizer, built_in())
    axes = {key: [value] for key, value in config.pick(RUN_KEYS).items()}
    return Sweep.plan(task, [resolve(optimizer)], axes | {"seed": _seeds(config, task)})


def _plan_sweep(config: Config, task: Task, name: str, optimizer: str) -> Sweep:
    """What the sweep's file sets, on the pipeline's problem."""
    file = configure([f"sweep={name}"])
    axes = {key: [config[key]] for key in ("init", "schedule", "l2", "threshold")}
    axes |= {key: file.values(key) for key in ("steps", "sampling", "stop", *file.given)}
    optimizers = resolve_all(axes.pop("optimizer", [optimizer]))
    return Sweep.plan(task, optimizers, axes | {"seed": _seeds(config, task)})


def _plan_race(config: Config, task: Task) -> Race:
    return Race.plan(task, ["all"], config.pick([*COUNTS, *SHARED]))


def _task(config: Config, at: Layout) -> Task:
    return Task(restore(at.processed), hidden=config["hidden"])


def _seeds(config: Config, task: Task) -> range:
    fitting = np.clip(MOST_SEEDS * FULL_SIZE // task.problem.X.size, FEWEST_SEEDS, MOST_SEEDS)
    first, count = check("seed", config["seed"]), config["pipeline.seeds"]
    return range(first, first + check("seeds", fitting if count is None else count))


def _run(plan: Sweep) -> Results:
    with running(plan.task) as runner:
        return plan.run(runner)


def _write_times(at: Layout, name: str, tables: dict[str, pd.DataFrame]) -> None:
    Results({"kind": "times", "request": {}}, tables).write(at.outputs / "times" / name)
