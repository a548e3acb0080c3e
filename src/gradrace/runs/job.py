"""Runs of one rule on one problem, in one call of the loop."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numba import typeof, types

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients
from gradrace.compile.jit import INT, Entry, compile_entry
from gradrace.core.arrays import Integers, Matrix, Vector, aligned
from gradrace.core.loop import Plan, Runs, Trace, Workspace, loop, new_halt
from gradrace.core.objective import OBJECTIVE
from gradrace.core.problem import Problem
from gradrace.core.sampling import new_sampler
from gradrace.core.work import COUNTERS
from gradrace.errors import require_memory
from gradrace.optimizers.step import Step
from gradrace.settings.keys import SCHEDULES

_loop: list[Entry] = []  # once compiled. Typing its arguments again would outlast a short job
_one_at_a_time = threading.Lock()  # for uncompiled runs


@dataclass(frozen=True, eq=False)
class Job:
    """`Plan` says what the fields that it shares mean."""

    step: Step
    runs: Runs
    checkpoints: Vector
    snapshots: tuple[int, ...] = ()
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
    warmup: int = 0
    clip: float | None = None
    l2: float = 0.0
    result: ClassVar = Trace

    def __len__(self) -> int:
        return len(self.runs.seeds)

    @property
    def key(self) -> str:
        """Changes whenever the result would."""
        settings = [getattr(self, field.name) for field in fields(self) if field.name != "step"]
        return digest(self.step.fingerprint, *ingredients(settings))

    def prepare(self, problem: Problem, halt: Integers) -> Callable[[], Trace]:
        """Compile and allocate. Calling the result trains, and does nothing else."""
        return _prepare(problem, self, halt)

    def run(self, problem: Problem) -> Trace:
        """In the caller's thread, so it is for brief jobs: nothing can halt it."""
        return self.prepare(problem, new_halt())()

    def only(self, run: int) -> "Job":
        return replace(self, runs=Runs._make(column[run : run + 1] for column in self.runs))


def _prepare(problem: Problem, job: Job, halt: Integers) -> Callable[[], Trace]:
    f = problem.objective(job.l2, solves="solve" in job.step.needs)
    if job.clip:
        f = f._replace(clip=float(job.clip))
    workspace = _workspace(problem, job)
    rows = len(problem.y)
    sampler = new_sampler(job.sampling, rows if job.runs.batch_sizes.min() < rows else 0)
    trace = _new_trace(problem, job)
    arguments = (_plan(job, halt), job.runs, trace, workspace, sampler)
    train: Callable[..., None] = partial(_uncompiled_loop, job.step)
    if job.compiled and problem.kernel.is_compiled:
        step: Callable[..., float] = job.step.compiled()
        if not _loop:
            signature = types.void(INT, OBJECTIVE, *map(typeof, arguments))
            _loop.append(compile_entry(loop, signature, _nrt=False))
        train = _loop[0]
    else:
        step = job.step.plain()

    def run() -> Trace:
        try:
            train(step, f, *arguments)
        except Exception:
            if not job.forgiving:
                raise
            return _one_by_one(problem, job, halt) if len(job) > 1 else _failed(trace)
        return trace

    return run


def _workspace(problem: Problem, job: Job) -> Workspace:
    step, settings = job.step, job.runs.settings
    largest = dict(zip(step.settings, settings.max(axis=0), strict=True))
    if size := step.array_size(len(problem.y), problem.shapes, largest):
        require_memory(8.0 * size, "The rule's state", "Choose another optimizer, or less memory.")
    state, spare = aligned(2 * step.slabs * problem.size).reshape(2, step.slabs, -1)
    return Workspace(state, spare, *map(aligned, (size, settings.shape[1], len(COUNTERS))))


def _plan(job: Job, halt: Integers) -> Plan:
    """In just these types, since the compiled loop checks none."""
    return Plan(
        checkpoints=np.ascontiguousarray(job.checkpoints, np.float64),
        snapshots=np.array(job.snapshots, np.int64),
        by_work=job.by_work,
        scored=job.scored,
        stop_below=float(job.stop_below),
        patience=float(job.patience),
        cap=float(job.cap),
        warmup=int(job.warmup),
        schedule=SCHEDULES.index(job.schedule),
        has_alpha="alpha" in job.step.settings,
        scored_slab=job.step.scored_slab,
        uncounted=job.uncounted,
        halt=halt,
    )


def _one_by_one(problem: Problem, job: Job, halt: Integers) -> Trace:
    traces = [job.only(run).prepare(problem, halt)() for run in range(len(job))]
    return Trace(*map(np.concatenate, zip(*traces, strict=True)))


def _failed(trace: Trace) -> Trace:
    """A single run that raised an error has no loss at the checkpoint that it was heading for."""
    point = trace.points[0]
    for counted in (trace.updates, trace.work):
        counted[0, point] = counted[0, point - 1] if point else 0
    trace.points[0], trace.raised[0] = point + 1, 1
    return trace


def _uncompiled_loop(step: Step, *arguments: Any) -> None:
    """It seeds NumPy's global generator, which is put back afterwards."""
    with _one_at_a_time, step.running():
        users_state = np.random.get_state()  # noqa: NPY002
        try:
            loop(*arguments)
        finally:
            np.random.set_state(users_state)  # noqa: NPY002


def starting_weights(problem: Problem, job: Job) -> Matrix:
    """A row for each run."""
    seeds = job.runs.seeds.tolist()
    starts = {
        seed: problem.start(job.init, seed) if isinstance(job.init, str) else job.init
        for seed in set(seeds)
    }
    return np.array([starts[seed] for seed in seeds], np.float64)


def _new_trace(problem: Problem, job: Job) -> Trace:
    scores = (len(job), len(job.checkpoints))
    return Trace(
        w=starting_weights(problem, job),
        path=np.full((len(job), len(job.snapshots), problem.size), np.nan),
        loss=np.full(scores, np.nan),
        updates=np.full(scores, np.nan),
        work=np.full(scores, np.nan),
        counts=np.zeros((len(job), len(COUNTERS))),
        points=np.zeros(len(job), np.int64),
        raised=np.zeros(len(job), np.int64),
    )
