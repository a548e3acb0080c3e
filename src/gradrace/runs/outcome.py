"""What a finished job says about each of its runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.loop import Trace
from gradrace.core.problem import Problem
from gradrace.core.work import GRADIENTS, HESSIANS, LOSSES, SOLVES
from gradrace.runs.job import Job
from gradrace.runs.task import Task

Columns = dict[str, object]  # for each, one value or one for each run
Words = NDArray[np.str_]

MARGIN = 0.15  # of the problem's scale of losses: a rise from near 0 that is not yet diverging


class When(NamedTuple):
    """Whether each run got to the threshold, and at what cost."""

    reached: Flags
    updates: Vector
    work: Vector


def at_end(trace: Trace, values: Matrix) -> Vector:
    return values[np.arange(len(values)), trace.points - 1]


def diverged(problem: Problem, trace: Trace) -> Flags:
    """Whether the loss has risen by more than its own size at the start, and a margin."""
    start, loss = trace.loss[:, 0], at_end(trace, trace.loss)
    with np.errstate(invalid="ignore"):
        excess = loss - start - np.abs(start)
    if (excess > 0).any():  # the trivial loss takes passes over the data
        fall = start - np.fmin.reduce(trace.loss, axis=1)
        excess -= MARGIN * np.maximum(abs(problem.trivial_loss(0.0)), fall)
    return ~np.isfinite(loss) | (excess > 0)


def status(problem: Problem, job: Job, trace: Trace) -> Words:
    ended = np.where(at_end(trace, trace.loss) <= job.stop_below, "stopped", "finished")
    return np.select([trace.raised > 0, diverged(problem, trace)], ["failed", "diverged"], ended)


def first_crossing(problem: Problem, trace: Trace, threshold: float) -> When:
    """A run that went on to diverge has not reached the threshold."""
    below = trace.loss <= threshold
    at = np.arange(len(below)), below.argmax(axis=1)
    return When(below.any(axis=1) & ~diverged(problem, trace), trace.updates[at], trace.work[at])


def describe(task: Task, job: Job, trace: Trace, threshold: float, when: When) -> Columns:
    """How each run ended, and what it cost. Evaluations are counted in passes over the rows."""
    rows = len(task.problem.y)
    reached, updates, work = when
    reasons = _why_missed(task.problem, job, trace, threshold).astype(object)
    reasons[reached] = None
    return {
        "status": status(task.problem, job, trace),
        "updates": at_end(trace, trace.updates).astype(np.int64),
        "loss": at_end(trace, trace.loss),
        **task.test(trace.w),
        "threshold": threshold,
        "reached": reached,
        "updates_to_threshold": np.where(reached, updates, np.nan),
        "work_to_threshold": np.where(reached, work, np.nan),
        "reason": reasons,
        "work": at_end(trace, trace.work),
        "gradients": trace.counts[:, GRADIENTS] / rows,
        "losses": trace.counts[:, LOSSES] / rows,
        "hessians": trace.counts[:, HESSIANS] / rows,
        "solves": trace.counts[:, SOLVES].astype(np.int64),
    }


def _why_missed(problem: Problem, job: Job, trace: Trace, threshold: float) -> Words:
    """For each run, a key of `summary.ADVICE`, from its losses in the budget's second half."""
    end = len(job.checkpoints) - 1
    middle = int(np.searchsorted(job.checkpoints, job.checkpoints[end] / 2))
    start = max(0, min(middle, end - 1))
    tail = trace.loss[:, np.linspace(start, end, 33).astype(int)]
    last, sampled = tail[:, -1], job.runs.batch_sizes < len(problem.y)
    with np.errstate(all="ignore"):
        fall, rises = tail[:, 0] - last, np.diff(tail).clip(min=0).sum(axis=1)
        at_its_best = last - trace.loss.min(axis=1) <= fall / 10
        descending = (fall > np.maximum(rises, 1e-9 * np.abs(last))) & at_its_best
    too_late = (last <= threshold) & (descending | ~sampled)
    reasons = {
        "raised an error": trace.raised > 0,
        "diverged": diverged(problem, trace),
        "out of budget": (at_end(trace, trace.updates) < 2) | too_late,
        "still descending": descending,
        "stuck on gradient noise": sampled,
    }
    return np.select(list(reasons.values()), list(reasons), "stalled")
