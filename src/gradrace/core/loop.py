"""The one training loop. It owns batches, schedules, scoring and stopping, and knows no rule."""

import math
from typing import NamedTuple

import numpy as np

from gradrace.compile.jit import Entry, call, jitable
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.evaluation import evaluate
from gradrace.core.inplace import clear, copy
from gradrace.core.objective import Objective, on_rows
from gradrace.core.sampling import Sampler, draw, restart
from gradrace.core.work import OPERATIONS
from gradrace.settings.keys import SCHEDULES

CONSTANT, INVERSE_SQRT = map(SCHEDULES.index, ("constant", "inverse_sqrt"))


class Plan(NamedTuple):
    """What the runs of one call share."""

    checkpoints: Vector  # where to score, in updates or in work; the last one is the budget
    snapshots: Integers  # the checkpoints, by index and in order, at which the weights are kept
    by_work: bool
    scored: bool  # off when the runs are timed
    stop_below: float
    patience: float  # a run ends once it has stayed below until this multiple of its arrival
    cap: float  # from this checkpoint on, a run ends as soon as it is above
    warmup: int  # updates, before the schedule starts
    schedule: int
    has_alpha: bool  # whether the rule has a step size, which is then its first setting
    scored_slab: int  # which of the rule's vectors a run is scored at, and ends at
    uncounted: bool  # whether an update is charged a gradient, whatever the rule asked for
    halt: Integers  # another thread sets its one element to end the call


class Runs(NamedTuple):
    """A row for each run."""

    seeds: Integers
    batch_sizes: Integers
    settings: Matrix


class Trace(NamedTuple):
    """A row for each run. `loss`, `updates` and `work` have a column for each checkpoint."""

    w: Matrix  # the starting weights going in, the final ones coming out
    path: Matrix  # the weights at each snapshot
    loss: Matrix
    updates: Matrix
    work: Matrix
    counts: Matrix
    points: Integers  # how many checkpoints were scored before the run ended
    raised: Integers  # 1 where the rule raised an error


class Workspace(NamedTuple):
    """Working memory. The loop allocates nothing, so it goes without reference counts."""

    state: Matrix  # a slab for the weights, then one for each of the rule's vectors and numbers
    spare: Matrix  # takes the rule's results, which may be views of its arguments
    arrays: Vector  # its state of other shapes, which is never copied
    settings: Vector
    counts: Vector


def new_halt() -> Integers:
    """For `Plan.halt`."""
    return np.zeros(1, np.int64)


def loop(
    step: Entry,
    f: Objective,
    plan: Plan,
    runs: Runs,
    trace: Trace,
    workspace: Workspace,
    sampler: Sampler,
) -> None:
    """Train each run. At a checkpoint, score the last weights that were complete by then."""
    unit = f.batch.size * f.costs.gradient  # of work: a gradient on all rows
    for run in range(runs.seeds.size):
        state, spare, counts = workspace.state, workspace.spare, workspace.counts
        w, batch_size = trace.w[run], min(runs.batch_sizes[run], f.batch.size)
        _start(workspace, w, runs.settings[run], plan.scored_slab)
        np.random.seed(runs.seeds[run])  # noqa: NPY002 (for rules that draw noise)
        restart(sampler, runs.seeds[run], batch_size < f.batch.size)
        t, spent, spent_warming, snapshot = 0, 0.0, 0.0, 0
        t_of_w = t_of_loss = -1  # the updates that `w` and `loss` date from
        loss, below_since = math.nan, math.inf

        for k in range(plan.checkpoints.size):
            checkpoint = plan.checkpoints[k]
            while True:
                # An update's work is known only afterwards, so any may be the last that counts.
                if spent == checkpoint or (plan.by_work and spent < checkpoint):
                    copy(state[plan.scored_slab], w)
                    copy(counts, trace.counts[run])
                    t_of_w = t
                if spent >= checkpoint:
                    break
                if plan.halt[0]:
                    return
                t += 1
                if plan.has_alpha:
                    factor = _step_factor(plan, t, spent, spent_warming)
                    workspace.settings[0] = runs.settings[run, 0] * factor
                batch = _batch(f, sampler, batch_size, counts)
                _update(step, batch, t, state, spare, workspace, plan)
                state, spare = spare, state
                spent = counts[OPERATIONS] / unit if plan.by_work else float(t)
                if t <= plan.warmup:
                    spent_warming = spent

            if plan.scored and t_of_loss != t_of_w:
                loss, t_of_loss = evaluate(f, w, w[:0], True), t_of_w
            trace.loss[run, k] = loss
            trace.updates[run, k] = t_of_w
            trace.work[run, k] = trace.counts[run, OPERATIONS] / unit
            trace.points[run] = k + 1
            if snapshot < plan.snapshots.size and plan.snapshots[snapshot] == k:
                copy(w, trace.path[run, snapshot])
                snapshot += 1
            below_since = min(below_since, checkpoint) if loss <= plan.stop_below else math.inf
            if plan.scored and _is_settled(plan, checkpoint, loss, below_since):
                break


@jitable(_nrt=False, forceinline=True)
def _update(
    step: Entry, f: Objective, t: int, old: Matrix, new: Matrix, workspace: Workspace, plan: Plan
) -> None:
    """Make one update, and charge for the rule's own arithmetic. The objective counts the rest."""
    before = f.counts[OPERATIONS]
    own = call(step, (f, t, old, new, workspace.arrays, workspace.settings))
    if plan.uncounted:
        one_gradient = f.batch.size * f.costs.gradient
        f.counts[OPERATIONS] = max(f.counts[OPERATIONS], before + one_gradient)
    f.counts[OPERATIONS] += own


@jitable(_nrt=False, forceinline=True)
def _is_settled(plan: Plan, checkpoint: float, loss: float, below_since: float) -> bool:
    """Whether going on would tell nothing more."""
    if loss <= plan.stop_below:
        return checkpoint >= plan.patience * below_since
    return checkpoint >= plan.cap or not math.isfinite(loss)


@jitable(_nrt=False, forceinline=True)
def _batch(f: Objective, sampler: Sampler, size: int, counts: Vector) -> Objective:
    """The objective for the next update. It has its own counters, so that scoring costs nothing."""
    rows = f.batch
    if size < rows.size:
        start, end = draw(sampler, f.data, size)
        rows = sampler.order[start:end]
    return on_rows(f, rows, counts)


@jitable(_nrt=False, forceinline=True)
def _step_factor(plan: Plan, t: int, spent: float, spent_warming: float) -> float:
    """The factor on α. The schedule runs over what the warm-up leaves of the budget."""
    if t <= plan.warmup:
        return t / plan.warmup
    if plan.schedule == CONSTANT:
        return 1.0
    if plan.schedule == INVERSE_SQRT:
        return 1 / math.sqrt(t - plan.warmup)
    progress = (spent - spent_warming) / (plan.checkpoints[-1] - spent_warming)
    return (1 + math.cos(math.pi * progress)) / 2


@jitable(_nrt=False)
def _start(workspace: Workspace, w: Vector, settings: Vector, scored_slab: int) -> None:
    for slab in range(len(workspace.state)):
        clear(workspace.state[slab])
    clear(workspace.arrays)
    clear(workspace.counts)
    copy(w, workspace.state[0])
    copy(w, workspace.state[scored_slab])
    copy(settings, workspace.settings)
