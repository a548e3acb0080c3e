"""The stage that races the default field."""

from gradrace.cli.common import find_optimizers
from gradrace.cli.config import Config
from gradrace.cli.stages.layout import Layout
from gradrace.cli.stages.training import prepared_task
from gradrace.race.race import Race
from gradrace.runs.runner import running
from gradrace.runs.task import Task


def race(config: Config, at: Layout) -> None:
    plan = plan_race(config, prepared_task(config, at))
    print(plan.terms.describe())
    with running(plan.task) as runner:
        at.store(plan.run(runner), "race")


def plan_race(config: Config, task: Task) -> Race:
    return Race.plan(task, ["default"], config.racing, find_optimizers(config))
