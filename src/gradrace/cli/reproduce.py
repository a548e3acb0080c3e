"""`gradrace reproduce`: the pipeline's stages in order, with no git and no DVC."""

import shlex
from typing import Any

from gradrace.cli.common import (
    find_optimizers,
    load_data,
    out_folder,
    settings_of,
    task_keys,
    task_of,
)
from gradrace.cli.config import as_yaml, configure
from gradrace.cli.stages import data, drawing, training
from gradrace.cli.stages.layout import POSTS, Layout
from gradrace.compile.cache import digest
from gradrace.errors import InputError
from gradrace.paths import CONF, PACKAGE
from gradrace.results.folder import claim
from gradrace.settings.keys import Pipeline, Racing, Training
from gradrace.views import terminal


def main(arguments: list[str]) -> None:
    config = configure(arguments)
    command, optimizers = config.command, config.pipeline.optimizers
    if chosen := [group for group in ("optimizer", "sweep") if group in command.chosen]:
        raise InputError(f"reproduce takes no {chosen[0]}. Set pipeline.optimizers=[gd,adam], say.")
    racers = find_optimizers(config)("all")
    keys = [*Training.declared(), *Racing.declared(), *task_keys(config), "out"]
    keys += [f"pipeline.{key}" for key in Pipeline.declared()]
    config.allow(keys, settings_of(racers))
    if command.show:
        print(
            as_yaml(config, {"optimizer": {racer.name: racer.config for racer in racers}}), end=""
        )
        return
    task = task_of(config, load_data(config))
    for optimizer in optimizers:  # so that a bad value is refused before anything is written
        training.plan_training(config, task, optimizer)
    sources = sorted([*CONF.rglob("*.yaml"), *PACKAGE.rglob("*.py")])
    sources += sorted(command.config_dir.glob("sweep/*.yaml")) if command.config_dir else []
    request = {
        "kind": "pipeline",
        "data": task.identity,
        "settings": digest(
            config.composed.values | {"out": None}, [racer.config for racer in racers]
        ),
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
        kept = command.without(["out"]).words()
        drawing.finish(out, optimizers, shlex.join(["gradrace", "reproduce", *kept]), request)
    terminal.show([f"Figures: {out / 'figures'}", f"Report: {out / 'report.html'}"])
