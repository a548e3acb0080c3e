"""Runs of one rule on one problem, in one call of the loop."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
from numba import typeof, types

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients
from gradrace.compile.jit import INT, Entry, compile_entry
from gradrace.core.arrays import Integers, Vector
from gradrace.core.loop import Plan, Runs, Trace, Workspace, loop
from gradrace.core.objective import COUNTERS, OBJECTIVE
from gradrace.core.problem import Problem
from gradrace.core.sampling import new_sampler
from gradrace.optimizers.step import Step
from gradrace.settings.keys import SCHEDULES

_loop: list[Entry] = []
_one_at_a_time = threading.Lock()


@dataclass(frozen=True, eq=False)
class Job:
    step: Step
    runs: Runs
    checkpoints: Vector
    by_work: bool = False
    scored: bool = True
    compiled: bool = True
    stop_below: float = -math.inf
    patience: float = 1.0
    cap: float = math.inf
    uncounted: bool = False
    forgiving: bool = False  # whether an error in the rule ends only that run
    init: str | tuple[float, ...] = "normal"
    sampling: str = "shuffle"
    schedule: str = "constant"
    l2: float = 0.0
    memory: int = 1
    result: ClassVar = Trace

    def __len__(self) -> int:
        return len(self.runs.seeds)

    @property
    def key(self) -> str:
        """Changes whenever the result would."""
        settings = [getattr(self, field.name) for field in fields(self) if field.name != "step"]
        return digest(self.step.fingerprint, *ingredients(settings, set()))

    def prepare(self, problem: Problem, halt: Integers) -> Callable[[], Trace]:
        """Compile and allocate. Calling the result trains, and does nothing else."""
        return _prepare(problem, self, halt)

    def only(self, run: int) -> "Job":
        return replace(self, runs=Runs._make(column[run : run + 1] for column in self.runs))


def _prepare(problem: Problem, job: Job, halt: Integers) -> Callable[[], Trace]:
    f = problem.objective(job.l2, solves=job.step.checked or "solve" in job.step.needs)
    state = job.step.new_state(problem.size, job.memory)
    state_size = job.step.state_size(problem.size, job.memory)
    schedule = SCHEDULES.index(job.schedule)
    plan = Plan(
        checkpoints=np.ascontiguousarray(job.checkpoints, np.float64),  # entries check no types
        by_work=job.by_work,
        scored=job.scored,
        stop_below=job.stop_below,
        patience=job.patience,
        cap=job.cap,
        schedule=schedule,
        state_size=state_size,
        uncounted=job.uncounted,
        halt=halt,
    )
    workspace = Workspace(state, state.copy(), job.runs.settings[0].copy(), f.counts.copy())
    sizes = job.runs.batch_sizes
    most = int(sizes[sizes < len(problem.y)].max(initial=0))
    trace = _new_trace(problem, job)
    arguments = (plan, job.runs, trace, workspace, new_sampler(job.sampling, problem.X.shape, most))
    is_compiled = job.compiled and problem.kernel.is_compiled
    if is_compiled and not _loop:
        signature = types.void(INT, OBJECTIVE, *map(typeof, arguments))
        _loop.append(compile_entry(loop, signature, _nrt=False))
    train, step = (_loop[0], job.step.compiled()) if is_compiled else (_plain, job.step.plain())

    def run() -> Trace:
        try:
            train(step, f, *arguments)
        except Exception:
            if not job.forgiving:
                raise
            return _one_by_one(problem, job, halt) if len(trace.w) > 1 else _failed(trace)
        return trace

    return run


def _one_by_one(problem: Problem, job: Job, halt: Integers) -> Trace:
    return joined([job.only(run).prepare(problem, halt)() for run in range(len(job.runs.seeds))])


def joined(traces: Sequence[Trace]) -> Trace:
    return Trace(*map(np.concatenate, zip(*traces, strict=True)))


def _failed(trace: Trace) -> Trace:
    """A single run that raised an error has no loss at the checkpoint that it was heading for."""
    point = trace.points[0]
    for counted in (trace.updates, trace.work):
        counted[0, point] = counted[0, point - 1] if point else 0
    trace.points[0], trace.raised[0] = point + 1, 1
    return trace


def _plain(*arguments: Any) -> None:
    """The loop, uncompiled. It seeds NumPy's global generator, which is put back afterwards."""
    with _one_at_a_time:
        users_state = np.random.get_state()  # noqa: NPY002
        try:
            loop(*arguments)
        finally:
            np.random.set_state(users_state)  # noqa: NPY002


def _new_trace(problem: Problem, job: Job) -> Trace:
    which = job.runs.seeds.tolist()
    starts = {
        seed: problem.start(job.init, seed) if isinstance(job.init, str) else job.init
        for seed in set(which)
    }
    w = np.array([starts[seed] for seed in which], np.float64)
    loss, updates, work = np.full((3, len(which), len(job.checkpoints)), np.nan)
    counts, points = np.zeros((len(which), len(COUNTERS))), np.zeros(len(which), np.int64)
    return Trace(w, loss, updates, work, counts, points, points.copy())
