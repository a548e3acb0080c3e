"""With two weights: the paths of a few runs, and the losses around them for contours.

The runs are repeated for it, since a race's checkpoints, and those on large data, skip updates.
"""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.loop import Trace
from gradrace.core.problem import Problem
from gradrace.results.store import AXES, stack
from gradrace.runs.job import Job
from gradrace.runs.losses import losses_at
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task

WEIGHTS = len(AXES)
EARLY, LATE = 1000, 200  # checkpoints: one for each update, and then in equal ratios
SIDES = (25, 121)  # of the grid of losses: on the largest data, and on small data
UNCOMPILED = 6e5  # operations that a call into Python is taken to cost
OPERATIONS = 1e9  # for the grid
REACH = 1.25  # of the way from the start to the end: how far from its middle a path is shown
MARGIN = 0.12


class Replay(NamedTuple):
    run: int
    job: Job  # of that run alone
    updates: int
    diverged: bool

    @classmethod
    def of(cls, row: pd.Series, job: Job) -> "Replay":
        """Given its row in the table of runs."""
        return cls(int(row.run), job, int(row.updates), row.status == "diverged")


def tables(runner: Runner, replays: Iterable[Replay]) -> dict[str, pd.DataFrame]:
    """`paths`, `contours` and `lowest`. The last two are at the first run's penalty."""
    task, ordered = runner.task, list(replays)
    l2, side = ordered[0].job.l2, _side(task.problem)
    ordered.sort(key=lambda replay: replay.run)
    jobs = [_closely(task.problem, replay, min(EARLY, side**2 // 4)) for replay in ordered]
    traces = runner.run(jobs, "Tracing", len(jobs))
    parts = [_path(replay.run, trace) for replay, trace in zip(ordered, traces, strict=True)]
    paths = stack(parts, "update")
    has_l2 = paths.run.isin([replay.run for replay in ordered if replay.job.l2 == l2])
    seen = paths[has_l2].sort_values("loss", kind="stable")[AXES].to_numpy()[0]
    lowest, is_optimum = _lowest(task, seen, l2)

    is_tame = paths.run.isin([replay.run for replay in ordered if not replay.diverged])
    starts, points = (paths.loc[rows, AXES].to_numpy() for rows in (paths["update"] == 0, is_tame))
    edges = np.linspace(*_limits(task.problem, l2, starts, lowest, points), side)
    grid = np.stack(np.meshgrid(*edges.T), axis=-1).reshape(-1, WEIGHTS)
    return {
        "paths": paths,
        "contours": pd.DataFrame(grid, columns=AXES).assign(loss=_losses(task.problem, grid, l2)),
        "lowest": pd.DataFrame([lowest], columns=AXES).assign(l2=l2, is_optimum=is_optimum),
    }


def _side(problem: Problem) -> int:
    cost = len(problem.y) * problem.costs.loss + UNCOMPILED * (not problem.kernel.is_compiled)
    return int(np.clip(math.sqrt(OPERATIONS / cost), *SIDES))


def _closely(problem: Problem, replay: Replay, early: int) -> Job:
    """The same run, with a snapshot after each early update. One costs a gradient, or more."""
    job, rows = replay.job, len(problem.y)
    budget = job.checkpoints[-1]
    end = budget if job.by_work else replay.updates
    step = min(job.runs.batch_sizes[0], rows) / rows if job.by_work else 1
    late = np.round(np.geomspace(early, max(early, end / step), LATE))
    # The budget stays last, because a schedule depends on it.
    checkpoints = np.unique(np.r_[(step * np.r_[:early, late]).clip(max=end), end, budget])
    every = tuple(range(len(checkpoints)))
    return replace(job, checkpoints=checkpoints, snapshots=every, stop_below=-math.inf, cap=end)


def _path(run: int, trace: Trace) -> dict[str, object]:
    updates, points = np.unique(trace.updates[0, : trace.points[0]], return_index=True)
    weights = dict(zip(AXES, trace.path[0, points].T, strict=True))
    return {"run": run, "update": updates.astype(int), **weights, "loss": trace.loss[0, points]}


def _lowest(task: Task, seen: Vector, l2: float) -> tuple[Vector, bool]:
    """Where the optimum lies, if one is known and can be found. Otherwise the lowest point seen."""
    from scipy.optimize import minimize  # slow to import

    optimum = task.optimum(l2)
    if optimum.kind not in ("finite", "known"):
        return seen, False
    gap = abs(task.problem.trivial_loss(l2) - optimum.loss)
    with np.errstate(all="ignore"):
        found = minimize(
            lambda w: np.nan_to_num(_losses(task.problem, w[None], l2)[0], nan=np.inf),
            seen,
            method="Nelder-Mead",
            options={"xatol": np.inf, "fatol": 1e-13 * gap, "maxfev": 1000},
        )
    return (found.x, True) if abs(found.fun - optimum.loss) <= 1e-8 * gap else (seen, False)


def _limits(
    problem: Problem, l2: float, starts: Matrix, lowest: Vector, points: Matrix
) -> tuple[Vector, Vector]:
    """Around the starts, the lowest point with the slopes beside it, and what paths stay near."""
    way = float(np.linalg.norm(starts - lowest, axis=1).max()) or 1.0
    middle = (starts[0] + lowest) / 2
    is_near = np.linalg.norm(points - middle, axis=1) <= REACH * way
    # Weights may differ in scale. Along each, take in some of what lies lower than the start.
    steps = np.kron(way * 0.5 ** np.arange(2, 32)[:, None], np.r_[np.eye(2), -np.eye(2)])
    probes = np.r_[lowest + steps, middle + 2 * steps]
    is_low = _losses(problem, probes, l2) <= _losses(problem, starts[:1], l2)
    shown = np.vstack([starts, lowest, points[is_near], probes[is_low]])
    margin = MARGIN * np.where(np.ptp(shown, axis=0) > 0, np.ptp(shown, axis=0), way)
    return shown.min(axis=0) - margin, shown.max(axis=0) + margin


def _losses(problem: Problem, weights: Matrix, l2: float) -> Vector:
    """NaN where a user's function is not defined."""
    with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError, ValueError):
        return losses_at(problem, weights, l2)
    if len(weights) == 1:
        return np.array([np.nan])
    return np.concatenate([_losses(problem, half, l2) for half in np.array_split(weights, 2)])
