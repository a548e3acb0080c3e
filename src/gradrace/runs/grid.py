"""From keys, each with one value or many, to the jobs that run every combination."""

import itertools
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gradrace.core.arrays import Integers, Vector
from gradrace.core.loop import Runs
from gradrace.core.problem import Problem
from gradrace.errors import InputError, require_memory, unknown
from gradrace.optimizers.optimizer import Optimizer, Value
from gradrace.runs.job import Job
from gradrace.runs.stack import LANES, Stack, can_stack
from gradrace.settings.keys import Conditions, Training, Tunable, check

Axes = Mapping[str, Sequence[Any]]  # each key's values, as the user gave them

EVERY_ROW = np.iinfo(np.int64).max
MOST_RUNS = 10**7
MOST_UPDATES = 10**12
SMALL = 2**16  # entries of X up to which every update is scored
MOST_POINTS = 10**6  # in one curve, unless score_every asks for more
CHUNK = 2e8  # operations in one job: some hundredths of a second
# Measured at a sweep's peak. Summing its curves up for a figure takes more than holding them.
RUN_BYTES, POINT_BYTES, DRAWN_POINT_BYTES = 1600, 48, 80
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Grid:
    """An optimizer's runs: `training`, with every combination of the axes' values put in."""

    optimizer: Optimizer
    training: Training = field(default_factory=Training)
    axes: Axes = field(default_factory=dict)

    @cached_property
    def defaults(self) -> dict[str, object]:
        """Each key that the runs have, in the order that they are swept in."""
        keys = ("steps", *(key for key in Training.declared() if key not in Tunable.declared()))
        usual = {key: getattr(Training, key) for key in keys}
        return {**usual, **self.optimizer.conditions, **self.optimizer.defaults}


@dataclass(frozen=True)
class Group:
    """The runs of one optimizer that differ only in the rule's settings and the seed."""

    optimizer: Optimizer
    training: Training
    sizes: Mapping[str, Value]  # the settings that size a job's arrays: batch_size, and any memory
    varied: dict[str, Sequence[float]]

    def __len__(self) -> int:
        return math.prod(map(len, self.varied.values()))

    @property
    def shared(self) -> dict[str, object]:
        """The value of each key that the runs share, for tables and the manifest."""
        keys = ("steps", *Conditions.declared(), "score_every", "stop")
        return {k: getattr(self.training, k) for k in keys if k != "seed"} | dict(self.sizes)

    @property
    def score_every(self) -> int:
        return self.training.score_every or 1

    @property
    def points(self) -> int:
        return -(-self.training.steps // self.score_every) + 1

    def jobs(self, problem: Problem, stop_below: float) -> Iterator[Job]:
        steps, every = self.training.steps, self.score_every
        checkpoints = np.minimum(np.arange(self.points, dtype=float) * every, steps)
        axes = [np.asarray(values) for values in self.varied.values()]

        def job(start: int, end: int) -> Job:
            places = np.unravel_index(np.arange(start, end), [len(axis) for axis in axes])
            values = {k: axis[at] for k, axis, at in zip(self.varied, axes, places, strict=True)}
            made = make_job(
                self.optimizer, self.training, checkpoints, values["seed"], {**self.sizes, **values}
            )
            return replace(made, stop_below=stop_below)

        stacks = len(self.varied["seed"]) >= LANES and can_stack(problem, job(0, 1))
        size = LANES if stacks else max(1, int(CHUNK // self.operations(problem)))
        for start in range(0, len(self), size):
            chunk = job(start, min(start + size, len(self)))
            yield Stack(**vars(chunk)) if stacks else chunk

    def operations(self, problem: Problem) -> float:
        """A rough cost of one run, with the overheads of an update and of a run."""
        n, d, costs = len(problem.y), problem.size, problem.costs
        rows = min(n, rows_in(self.sizes["batch_size"]))
        update = rows * (costs.gradient + ("hessian" in self.optimizer.step.needs) * costs.hessian)
        scoring = self.points * problem.gradient_cost / 2
        return float(self.training.steps * (update + 3000) + scoring + 100 * d + 50_000)


def rows_in(batch_size: Value) -> int:
    return int(EVERY_ROW if batch_size == "full" else batch_size)


def make_job(
    optimizer: Optimizer,
    conditions: Conditions,
    checkpoints: Vector,
    seeds: Integers,
    setting: Mapping[str, Value | Vector] | None = None,
) -> Job:
    """A run for each seed. A setting of the rule has one value, or one for each run."""
    values: dict[str, Any] = {**optimizer.defaults, **(setting or {})}
    settings = np.empty((len(seeds), len(optimizer.step.settings)))
    for column, key in enumerate(optimizer.step.settings):
        settings[:, column] = values[key]
    sizes = np.full(len(seeds), rows_in(values["batch_size"]))
    return Job(
        optimizer.step,
        Runs(np.array(seeds, np.int64), sizes, settings),
        checkpoints,
        compiled=optimizer.compiled,
        init=conditions.init,
        sampling=conditions.sampling,
        schedule=conditions.schedule,
        warmup=conditions.warmup,
        clip=conditions.clip,
        l2=conditions.l2,
    )


def expand(problem: Problem, grids: Sequence[Grid], drawn: bool = False) -> list[Group]:
    """Check the keys and the limits, and group the runs. None stands for a key's default."""
    known = {key: None for grid in grids for key in grid.optimizer.defaults}
    plans = [(grid.optimizer, _checked(grid, {**Training.declared(), **known})) for grid in grids]
    for note in dict.fromkeys(filter(None, map(_ignored, grids))):
        log.warning(note)
    _limit_runs(sum(math.prod(map(len, axes.values())) for _, axes in plans))
    groups = [group for optimizer, axes in plans for group in _groups(problem, optimizer, axes)]
    if sum(len(group) * group.training.steps for group in groups) > MOST_UPDATES:
        raise InputError(f"Runs × steps may be at most {MOST_UPDATES:,}. Ask for fewer of either.")
    point = DRAWN_POINT_BYTES if drawn else POINT_BYTES
    peak = sum(len(g) * (point * g.points + 8 * problem.size + RUN_BYTES) for g in groups)
    peak += POINT_BYTES * max(group.points for group in groups)  # a curve while it is copied
    require_memory(peak, "The runs", "Raise score_every, or ask for fewer runs or steps.")
    return groups


def _checked(grid: Grid, known: Collection[str]) -> Axes:
    """The distinct values of each key that the runs have."""
    defaults, given = grid.defaults, grid.training.changes()
    axes = {key: [given.get(key, default)] for key, default in defaults.items()}
    for key, values in grid.axes.items():
        if key not in known:
            raise unknown("key", key, known)
        if not len(values):
            raise InputError(f"{key} has no values, so there is nothing to run.")
        _limit_runs(len(values))
        default = defaults.get(key)
        checked = [default if value is None else check(key, value, default) for value in values]
        if key in axes:
            axes[key] = list(dict.fromkeys(checked))
    return axes


def _ignored(grid: Grid) -> str | None:
    given = {key: [value] for key, value in grid.training.changes().items()} | dict(grid.axes)
    defaults = grid.defaults
    if idle := [key for key in given if key not in defaults and list(given[key]) != [None]]:
        return f"{grid.optimizer.name} has no {' or '.join(idle)}, so that is ignored."
    return None


def _limit_runs(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"That makes {runs:,} runs or more, and the limit is {MOST_RUNS:,}.")


def _groups(problem: Problem, optimizer: Optimizer, axes: Axes) -> Iterator[Group]:
    varied = {key: axes[key] for key in (*optimizer.step.settings, "seed") if key != "memory"}
    others = {key: values for key, values in axes.items() if key not in varied}
    for values in itertools.product(*others.values()):
        shared = dict(zip(others, values, strict=True))
        sizes = {key: shared.pop(key) for key in others if key in optimizer.defaults}
        check_start(problem, shared["init"])
        if shared["score_every"] is None:
            shared["score_every"] = _score_every(problem, shared["steps"], sizes["batch_size"])
        optimizer.require_step_size(training := Training(**shared))
        yield Group(optimizer, training, sizes, varied)


def check_start(problem: Problem, init: str | tuple[float, ...]) -> None:
    if not isinstance(init, str) and len(init) != problem.size:
        raise InputError(f"init has {len(init)} weights, and the model has {problem.size}.")


def _score_every(problem: Problem, steps: int, batch_size: Value) -> int:
    """Every update on small data. Otherwise twice an epoch, or ten times in a shorter run."""
    half_epoch = -(-len(problem.y) // (2 * rows_in(batch_size)))
    every = 1 if problem.entries.size <= SMALL else min(half_epoch, steps // 10)
    return max(1, every, -(-steps // MOST_POINTS))
