"""Every figure of the pipeline, by its file's stem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gradrace.posts import figures as posts
from gradrace.results.store import Results
from gradrace.views.figures import race, sweeps
from gradrace.views.figures.plot import Plot


@dataclass(frozen=True)
class Outputs:
    """What the stages before `plot` have stored."""

    trained: Sequence[Results]
    train_times: pd.DataFrame
    studies: Mapping[str, Results]
    post_times: pd.DataFrame
    sweeps: Mapping[str, Sequence[Results]]  # by the key that they sweep
    noise: Results
    race: Results


def all_plots(outputs: Outputs) -> dict[str, dict[str, Plot]]:
    """By the report's sections."""
    studies, data = outputs.studies, outputs.noise.manifest["data"]["name"]
    swept = {key: results for key, results in outputs.sweeps.items() if results}
    return {
        "race": race.all_plots(outputs.race),
        "Sweeps": {f"sensitivity_{key}": sweeps.sensitivity(swept[key], key) for key in swept}
        | {"noise_heatmap": sweeps.noise_heatmap(outputs.noise)},
        "Training at your settings": {
            "loss_curves": sweeps.loss_curves(outputs.trained),
            "threshold_bars": sweeps.time_bars(outputs.train_times, data),
        },
        "The posts' figures": {
            "newton_blobs_loss": posts.newton_blobs_loss(studies),
            "decision_boundary": posts.decision_boundary(studies),
            "newton_vs_gd": posts.newton_vs_gd(studies),
            "adam_vs_sgd": posts.adam_vs_sgd(studies),
            "adam_vs_minibatch_sgd": posts.adam_vs_sgd(studies, batch_size=16),
            "time_to_threshold": sweeps.time_bars(outputs.post_times, "Cleveland"),
            "xor_adam_vs_gd": posts.xor_adam_vs_gd(studies),
        },
    }
