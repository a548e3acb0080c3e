"""The stage that runs the posts' experiments, as conf/experiment/ pins them."""

import pandas as pd

from gradrace.cli.config import Config, experiment
from gradrace.cli.stages.layout import POSTS, Layout
from gradrace.cli.stages.training import run
from gradrace.datasets import Dataset, load, save
from gradrace.posts import experiments


def posts(_: Config, at: Layout) -> None:
    def cleveland(scale_on: str) -> Dataset:
        dataset = load(at.raw, scale_on=scale_on)
        save(dataset, at.posts_data(scale_on))
        return dataset

    for post in POSTS:
        for study, plan in experiments.plan(experiment(post), cleveland).items():
            results, data = run(plan), plan.task.dataset
            if data.name == "blobs":  # the figure shows the points themselves
                points = {"x1": data.X[:, 0], "x2": data.X[:, 1], "label": data.y}
                results.tables["points"] = pd.DataFrame(points)
            at.store(results, "posts", post, study)
