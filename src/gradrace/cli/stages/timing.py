"""The stage that reads the clock. Times never repeat, so they are kept apart from the results."""

import pandas as pd

from gradrace.cli.config import Config, experiment
from gradrace.cli.stages.layout import POSTS, Layout, place_of
from gradrace.cli.stages.racing import plan_race
from gradrace.cli.stages.training import plan_training, prepared_task, suitable
from gradrace.datasets import restore
from gradrace.posts import experiments
from gradrace.race.pace import clock
from gradrace.results.store import Results, read
from gradrace.runs.clock import time_to_threshold

TIMED_STUDIES = ("timed_adam", "timed_newton")  # of the first post


def times(config: Config, at: Layout) -> None:
    _write(at, "posts", {"bars": _time_posts(at)})
    task = prepared_task(config, at)
    trained = [
        (plan_training(config, task, name), read(at.outputs / "train" / place_of(name)))
        for name in suitable(config, task)
    ]
    paces = clock(plan_race(config, task), read(at.outputs / "race"))
    _write(at, "runs", {"bars": time_to_threshold(trained), "clock": paces})


def _time_posts(at: Layout) -> pd.DataFrame:
    pinned = experiment(POSTS[0])
    pinned["studies"] = {name: pinned["studies"][name] for name in TIMED_STUDIES}
    plans = experiments.plan(pinned, lambda scale_on: restore(at.posts_data(scale_on)))
    folder = at.outputs / "posts" / POSTS[0]
    return time_to_threshold([(plan, read(folder / name)) for name, plan in plans.items()])


def _write(at: Layout, name: str, tables: dict[str, pd.DataFrame]) -> None:
    """With its provenance, even under DVC: the machine is part of a time."""
    Results({"kind": "times", "request": {}}, tables).write(at.outputs / "times" / name)
