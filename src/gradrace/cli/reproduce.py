"""`gradrace reproduce`: the pipeline's stages in order, with no git and no DVC."""

import shlex
from typing import Any

from gradrace.cli.common import TASK_KEYS, load_data, out_folder
from gradrace.cli.config import configure
from gradrace.cli.stages import data, drawing, training
from gradrace.cli.stages.layout import POSTS, Layout
from gradrace.compile.cache import digest
from gradrace.paths import CONF, PACKAGE
from gradrace.race.terms import COUNTS
from gradrace.results.folder import claim
from gradrace.runs.task import Task
from gradrace.settings.keys import RUN_KEYS
from gradrace.views import terminal


def main(arguments: list[str]) -> None:
    config = configure(arguments)
    keys = [*RUN_KEYS, *COUNTS, *TASK_KEYS, "pipeline.url", "pipeline.optimizers", "pipeline.seeds"]
    config.allow(["out", *keys])
    task, optimizers = (
        Task(load_data(config), hidden=config["hidden"]),
        config["pipeline.optimizers"],
    )
    for optimizer in optimizers:  # so that a bad value is refused before anything is written
        training.plan_training(config, task, optimizer)
    sources = sorted([*CONF.rglob("*.yaml"), *PACKAGE.rglob("*.py")])
    request = {
        "kind": "pipeline",
        "data": task.identity,
        "settings": digest(config.pick(keys)),
        "code": digest([path.read_bytes() for path in sources]),
    }
    out = out_folder(config, "reproduce")
    at = Layout(out / "data", out)
    stages: list[tuple[Any, ...]] = [
        (data.download,),
        (data.preprocess,),
        *((training.train, optimizer) for optimizer in optimizers),
        *((training.post, name) for name in POSTS),
        *((training.sweep, optimizer) for optimizer in optimizers),
        *[(training.noise,), (training.race,), (training.time_posts,), (training.time_runs,)],
    ]
    with claim(out, request) as folder:
        for stage, *names in [] if folder.finished else stages:
            terminal.show([f"Stage {'@'.join([stage.__name__, *names])}"])
            stage(config, at, *names)
        kept = [argument for argument in arguments if not argument.startswith("out=")]
        drawing.finish(out, optimizers, shlex.join(["gradrace", "reproduce", *kept]), request)
    terminal.show([f"Figures: {out / 'figures'}", f"Report: {out / 'report.html'}"])
