"""`gradrace train`: one run or, with -m, a sweep."""

from omegaconf import OmegaConf

from gradrace.api.sweeping import run_sweep
from gradrace.cli.common import PLACE_KEYS, TASK_KEYS, load_data, out_folder
from gradrace.cli.config import configure
from gradrace.errors import InputError
from gradrace.optimizers.optimizer import resolve_all
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.settings.keys import RUN_KEYS
from gradrace.views import terminal

MANY = ("-m", "--multirun")
SHOW = ("--cfg", "-c", "--cfg=job", "job")


def main(arguments: list[str]) -> None:
    config = configure([argument for argument in arguments if argument not in MANY + SHOW])
    several = [key for key, values in config.given.items() if len(values) != 1]
    if several and not set(MANY) & set(arguments):
        raise InputError(f"{several[0]} has several values. Add -m to sweep them.")
    optimizers = resolve_all(config.values("optimizer"))
    further = [key for optimizer in optimizers for key in optimizer.defaults]
    config.allow(["optimizer", *RUN_KEYS, *further, *TASK_KEYS, *PLACE_KEYS, "sweep"])
    axes = {key: config.values(key) for key in (*RUN_KEYS, *config.given.keys() & further)}
    plan = Sweep.plan(Task(load_data(config), hidden=config["hidden"]), optimizers, axes)
    if set(SHOW) & set(arguments):
        print(OmegaConf.to_yaml(config.pick(TASK_KEYS) | plan.settings()), end="")
        return
    cluster, out = config["cluster"], out_folder(config, "train" if len(plan) == 1 else "sweep")
    terminal.show(terminal.audit(plan.describe()["data"]))
    if len(plan) > 1:
        terminal.show([f"Running {len(plan):,} runs into {out}"])
    terminal.show([*terminal.sweep(run_sweep(plan, out, cluster)), f"Results: {out}"])
