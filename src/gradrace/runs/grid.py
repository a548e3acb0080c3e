"""From keys, each with one value or many, to the jobs that run every combination."""

import itertools
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradrace.core.arrays import Integers, Vector
from gradrace.core.loop import Runs
from gradrace.core.problem import Problem
from gradrace.errors import InputError, require_memory, unknown
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.job import Job
from gradrace.settings.keys import DEFAULTS, RUN_KEYS, check

Axes = Mapping[str, Sequence[Any]]

EVERY_ROW = np.iinfo(np.int64).max
MOST_RUNS = 10**7
MOST_UPDATES = 10**12
SMALL = 2**16  # elements of X up to which every update is scored
MOST_POINTS = 10**6  # in one curve, unless score_every asks for more
CHUNK = 2e8  # operations in one job: some hundredths of a second
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Group:
    """The runs of one optimizer that differ only in the rule's settings and the seed."""

    optimizer: Optimizer
    shared: dict[str, Any]
    varied: dict[str, Sequence[Any]]

    def __len__(self) -> int:
        return math.prod(map(len, self.varied.values()))

    @property
    def points(self) -> int:
        return int(-(-self.shared["steps"] // self.shared["score_every"]) + 1)

    def jobs(self, problem: Problem, stop_below: float) -> Iterator[Job]:
        steps, every = self.shared["steps"], self.shared["score_every"]
        checkpoints = np.minimum(np.arange(self.points, dtype=float) * every, steps)
        axes = [np.asarray(values) for values in self.varied.values()]
        size = max(1, int(CHUNK // self.operations(problem)))
        for start in range(0, len(self), size):
            runs = np.arange(start, min(start + size, len(self)))
            places = np.unravel_index(runs, [len(axis) for axis in axes])
            values = {k: axis[at] for k, axis, at in zip(self.varied, axes, places, strict=True)}
            job = make_job(self.optimizer, self.shared | values, checkpoints, values["seed"])
            yield replace(job, stop_below=stop_below)

    def operations(self, problem: Problem) -> float:
        """A rough cost of one run, with the overheads of an update and of a run."""
        n, d, costs = len(problem.y), problem.size, problem.costs
        rows = min(n, rows_in(self.shared["batch_size"]))
        update = rows * (costs.gradient + ("hessian" in self.optimizer.step.needs) * costs.hessian)
        scoring = self.points * problem.gradient_cost / 2
        return float(self.shared["steps"] * (update + 3000) + scoring + 100 * d + 50_000)


def rows_in(batch_size: int | str) -> int:
    return int(EVERY_ROW if batch_size == "full" else batch_size)


def make_job(
    optimizer: Optimizer, keys: Mapping[str, Any], checkpoints: Vector, seeds: Integers
) -> Job:
    """A run for each seed. A setting of the rule has one value, or one for each run."""
    keys = DEFAULTS | dict(optimizer.defaults) | dict(keys)
    settings = np.empty((len(seeds), len(optimizer.step.settings)))
    for column, key in enumerate(optimizer.step.settings):
        settings[:, column] = keys[key]
    sizes = np.full(len(seeds), rows_in(keys["batch_size"]))
    shared = {key: keys[key] for key in ("init", "sampling", "schedule", "l2")}
    return Job(
        optimizer.step,
        Runs(np.array(seeds, np.int64), sizes, settings),
        checkpoints,
        compiled=optimizer.compiled,
        memory=keys.get("memory", 1),
        **shared,
    )


def expand(problem: Problem, optimizers: Sequence[Optimizer], axes: Axes) -> list[Group]:
    """Check the keys and the limits, and group the runs. None stands for a key's default."""
    axes = _checked(optimizers, axes)
    plans = []
    for optimizer in optimizers:
        if idle := [k for k in axes if k not in DEFAULTS and k not in optimizer.defaults]:
            log.warning("%s has no %s, so that is ignored.", optimizer.name, " or ".join(idle))
        defaults = DEFAULTS | dict(optimizer.defaults)
        own = {
            key: list(dict.fromkeys(default if v is None else v for v in axes.get(key, [None])))
            for key, default in defaults.items()
        }
        plans.append((optimizer, own))
    _limit_runs(sum(math.prod(map(len, own.values())) for _, own in plans))
    groups = [group for optimizer, own in plans for group in _groups(problem, optimizer, own)]
    if sum(len(group) * group.shared["steps"] for group in groups) > MOST_UPDATES:
        raise InputError(f"Runs × steps may be at most {MOST_UPDATES:,}. Ask for fewer of either.")
    kept = sum(len(group) * (48 * group.points + 8 * problem.size + 400) for group in groups)
    require_memory(kept, "The curves", "Raise score_every, or ask for fewer runs or steps.")
    return groups


def _checked(optimizers: Sequence[Optimizer], axes: Axes) -> Axes:
    known = dict.fromkeys([*RUN_KEYS, *(key for o in optimizers for key in o.defaults)])
    for key, values in axes.items():
        if key not in known:
            raise unknown("key", key, known)
        if not len(values):
            raise InputError(f"{key} has no values, so there is nothing to run.")
        _limit_runs(len(values))
    usual = {key: default for o in optimizers for key, default in o.defaults.items()}
    checked = {
        key: [value if value is None else check(key, value, usual.get(key)) for value in values]
        for key, values in axes.items()
    }
    return {key: values for key, values in checked.items() if values != [None]}


def _limit_runs(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"That makes {runs:,} runs or more, and the limit is {MOST_RUNS:,}.")


def _groups(problem: Problem, optimizer: Optimizer, own: dict[str, Any]) -> Iterator[Group]:
    varied = {key: own[key] for key in (*optimizer.step.settings, "seed") if key != "memory"}
    others = {key: values for key, values in own.items() if key not in varied}
    for values in itertools.product(*others.values()):
        shared = dict(zip(others, values, strict=True))
        check_start(problem, shared["init"])
        shared["score_every"] = shared["score_every"] or _score_every(problem, shared)
        yield Group(optimizer, shared, varied)


def check_start(problem: Problem, init: str | tuple[float, ...]) -> None:
    if not isinstance(init, str) and len(init) != problem.size:
        raise InputError(f"init has {len(init)} weights, and the model has {problem.size}.")


def _score_every(problem: Problem, shared: dict[str, Any]) -> int:
    """Every update on small data. Otherwise twice an epoch, or ten times in a shorter run."""
    half_epoch = -(-len(problem.y) // (2 * rows_in(shared["batch_size"])))
    every = 1 if problem.X.size <= SMALL else min(half_epoch, shared["steps"] // 10)
    return int(max(1, every, -(-shared["steps"] // MOST_POINTS)))
