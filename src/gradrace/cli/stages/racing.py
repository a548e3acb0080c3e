"""The stage that races the optimizers."""

from gradrace.cli.arguments import Override
from gradrace.cli.common import find_optimizers
from gradrace.cli.config import Config
from gradrace.cli.stages.layout import Layout
from gradrace.cli.stages.training import prepared_task
from gradrace.race.field import Field
from gradrace.race.race import Race
from gradrace.runs.runner import running
from gradrace.runs.task import Task


def race(config: Config, at: Layout) -> None:
    plan = plan_race(config, prepared_task(config, at))
    print(plan.terms.describe())
    with running(plan.task) as runner:
        at.store(plan.run(runner), "race")


def plan_race(config: Config, task: Task) -> Race:
    return Race.plan(task, pipeline_field(config), config.racing)


def pipeline_field(config: Config) -> Field:
    """The default field, and any other optimizer that the pipeline trains."""
    usual = config.command.options(Override("optimizer", "default"))
    others = [name for name in config.pipeline.optimizers if name not in usual]
    field = Field.of(["default", *others], find_optimizers(config))
    return field.pinned(config.given_conditions | (config.pipeline.pins or {}))
