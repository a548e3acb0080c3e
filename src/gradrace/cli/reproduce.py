"""`gradrace reproduce`: the pipeline's stages in order, with no git and no DVC."""

import shlex
from collections.abc import Callable
from functools import partial

from gradrace.cli.common import out_folder, settings_of, task_keys, task_of
from gradrace.cli.config import Config, as_yaml, configure
from gradrace.cli.stages import data, drawing, racing, studies, timing, training
from gradrace.cli.stages.layout import Layout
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
    racers = racing.pipeline_field(config).racers
    keys = [*Training.declared(), *Racing.declared(), *task_keys(config), "out"]
    keys += [f"pipeline.{key}" for key in Pipeline.declared()]
    config.allow(keys, settings_of(racers))
    if command.show:
        shown = {racer.name: racer.config for racer in racers}
        print(as_yaml(config, {"optimizer": shown}), end="")
        return
    task = task_of(config)
    for optimizer in training.suitable(config, task):  # refuses a bad value before any is written
        training.plan_training(config, task, optimizer)
    sources = sorted([*CONF.rglob("*.yaml"), *PACKAGE.rglob("*.py")])
    sources += sorted(command.config_dir.glob("sweep/*.yaml")) if command.config_dir else []
    request = {
        "kind": "pipeline",
        "data": task.identity,
        "settings": digest(
            config.composed.values | {"out": None},
            [(racer.config, racer.step.fingerprint) for racer in racers],
        ),
        "code": digest([path.read_bytes() for path in sources]),
    }
    out = out_folder(config, "reproduce")
    at = Layout(out / "data", out)
    with claim(out, request) as folder:
        if not folder.finished:
            _run_stages(config, at)
        kept = command.without(["out"]).words()
        drawing.finish(at, optimizers, shlex.join(["gradrace", "reproduce", *kept]), request)
    terminal.show([f"Figures: {out / 'figures'}", f"Report: {out / 'report.html'}"])


def _run_stages(config: Config, at: Layout) -> None:
    """All but the last, which draws."""
    stages: dict[str, Callable[[Config, Layout], None]] = {
        "download": data.download,
        "preprocess": data.preprocess,
        **{
            f"train@{name}": partial(training.train, optimizer=name)
            for name in config.pipeline.optimizers
        },
        "posts": studies.posts,
        "sweeps": training.sweeps,
        "race": racing.race,
        "times": timing.times,
    }
    for name, stage in stages.items():
        terminal.show([f"Stage {name}"])
        stage(config, at)
