"""The one training loop. It owns batches, schedules, scoring and stopping, and knows no rule."""

import math
from typing import NamedTuple

import numpy as np

from gradrace.compile.jit import Entry, call, jitable
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.objective import OPERATIONS, Objective, evaluate, gradient_cost
from gradrace.core.sampling import Sampler, draw, restart

SCHEDULES = ("constant", "inverse_sqrt", "cosine")
PER_NUMBER = 4  # operations charged to an update for each number in the weights and the state


class Course(NamedTuple):
    """What the runs of one call share."""

    marks: Vector  # where to score, in updates or in work; the last one is the budget
    by_work: bool
    scored: bool  # off when the runs are timed
    stop_below: float
    patience: float  # a run ends once it has stayed below until this multiple of its arrival
    cap: float  # from this mark on, a run ends as soon as it is above
    schedule: int
    held: int  # how many numbers the weights and the state hold
    uncounted: bool  # whether an update is charged a gradient, whatever the rule asked for
    halt: Integers  # another thread sets its one element to end the call


class Runs(NamedTuple):
    """A row for each run."""

    seeds: Integers
    batch_sizes: Integers
    settings: Matrix  # α first


class Trace(NamedTuple):
    """A row for each run. `loss`, `updates` and `work` have a column for each mark."""

    w: Matrix  # the starting weights going in, the final ones coming out
    loss: Matrix
    updates: Matrix
    work: Matrix
    counts: Matrix
    points: Integers  # how many marks were scored before the run ended
    raised: Integers  # 1 where the rule raised an error


class Space(NamedTuple):
    """Working memory. The loop allocates nothing, so it goes without reference counts."""

    state: Matrix  # a slab for the weights, then one for each of the rule's variables
    spare: Matrix  # takes the rule's results, which may be views of its arguments
    settings: Vector
    counts: Vector


def loop(
    step: Entry,
    f: Objective,
    course: Course,
    runs: Runs,
    trace: Trace,
    space: Space,
    sampler: Sampler,
) -> None:
    """Train each run. At a mark, score the last weights that were complete by then."""
    n, unit = f.y.size, gradient_cost(f.y.size, f.size)
    for run in range(runs.seeds.size):
        state, spare, counts, w = space.state, space.spare, space.counts, trace.w[run]
        _start(space, w, runs.settings[run])
        np.random.seed(runs.seeds[run])  # noqa: NPY002 (for rules that draw noise)
        size = min(runs.batch_sizes[run], n)
        restart(sampler, runs.seeds[run], size < n)
        t, spent, loss, below_since = 0, 0.0, math.nan, math.inf
        done = scored = -1  # the update that `w` holds, and the one that `loss` belongs to
        for k in range(course.marks.size):
            mark = course.marks[k]
            while True:
                # An update's work is known only afterwards, so any may be the last before the mark.
                if spent == mark or (course.by_work and spent < mark):
                    _copy(state[0, 0], w)
                    _copy(counts, trace.counts[run])
                    done = t
                if spent >= mark:
                    break
                if course.halt[0]:
                    return
                t += 1
                factor = _schedule(course.schedule, t, spent / course.marks[-1])
                space.settings[0] = runs.settings[run, 0] * factor
                batch = _batch(f, sampler, size, counts)
                least = counts[OPERATIONS] + course.uncounted * gradient_cost(batch.y.size, f.size)
                call(step, (batch, t, state, spare, space.settings))
                state, spare = spare, state
                counts[OPERATIONS] = max(counts[OPERATIONS], least)
                counts[OPERATIONS] += PER_NUMBER * course.held
                spent = counts[OPERATIONS] / unit if course.by_work else float(t)
            if course.scored and scored != done:
                loss, scored = evaluate(f, w, w[:0], f.X[:0], True), done
            trace.loss[run, k], trace.updates[run, k] = loss, done
            trace.work[run, k] = trace.counts[run, OPERATIONS] / unit
            trace.points[run] = k + 1
            below_since = min(below_since, mark) if loss <= course.stop_below else math.inf
            if course.scored and _is_settled(course, mark, loss, below_since):
                break


@jitable(_nrt=False, forceinline=True)
def _is_settled(course: Course, mark: float, loss: float, below_since: float) -> bool:
    """Whether going on would tell nothing more."""
    if loss <= course.stop_below:
        return mark >= course.patience * below_since
    return mark >= course.cap or not math.isfinite(loss)


@jitable(_nrt=False, forceinline=True)
def _batch(f: Objective, sampler: Sampler, size: int, counts: Vector) -> Objective:
    """The objective for the next update. It has its own counters, so that scoring costs nothing."""
    sampled = size < f.y.size
    X, panels, y = f.X, f.panels, f.y
    if sampled:
        rows = draw(sampler, X, y, size)
        X, panels, y = sampler.X[:rows], panels[:0], sampler.y[:rows]
    return Objective(
        f.model,
        f.threaded_model,
        f.solver,
        X,
        panels,
        y,
        f.scratch,
        f.penalty,
        counts,
        f.gradient,
        f.size,
        sampled,
    )


@jitable()
def _schedule(schedule: int, t: int, progress: float) -> float:
    if schedule == 0:
        return 1.0
    return 1 / math.sqrt(t) if schedule == 1 else (1 + math.cos(math.pi * progress)) / 2


@jitable(_nrt=False)
def _start(space: Space, w: Vector, settings: Vector) -> None:
    for i in range(space.state.size):
        space.state.flat[i] = 0.0
    for i in range(space.counts.size):
        space.counts[i] = 0.0
    _copy(w, space.state[0, 0])
    _copy(settings, space.settings)


@jitable(_nrt=False, forceinline=True)
def _copy(source: Vector, target: Vector) -> None:
    # Slice assignment would take seconds to compile.
    for i in range(source.size):
        target[i] = source[i]
